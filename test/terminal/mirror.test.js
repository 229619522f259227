import { expect, test } from 'vitest';
import { Mirror } from '../../src/terminal/mirror.ts';

test('what a narrowing cut off is not read as part of a row', async () => {
  const mirror = new Mirror({ columns: 90, rows: 30 });
  await new Promise(parsed => mirror.write(Buffer.from(`\x1b[?1049h${'x'.repeat(90)}`), parsed));
  mirror.resize({ columns: 60, rows: 20 });
  expect(mirror.screen.rows[0]).toBe('x'.repeat(60));
});
