import { expect, test } from 'vitest';
import { filesMovedUnder } from '../../src/session/tell-model.ts';
import { setUp } from '../support/engine.js';

const siteOf = ({ roots }, thread = 'A') => ({
  thread,
  place: { roots, conversation: { thread: 'A', turns: ['turn-1'] } },
});

test('a long list is capped, and neither a side chat nor a restart uses it up', async () => {
  const bench = setUp();
  await bench.undo(await bench.turn('for n in $(seq 500); do echo $n > file-$n; done'));
  expect(await filesMovedUnder(bench.engine, siteOf(bench, 'side'))).toBeUndefined();
  await bench.restart();
  const told = await filesMovedUnder(bench.engine, siteOf(bench));
  expect(told.match(/^removed: /gm)).toHaveLength(40);
  expect(told).toMatch(/and 460 more$/);
  await bench.restart();
  expect(await filesMovedUnder(bench.engine, siteOf(bench))).toBeUndefined();
});

test('the restore of a snapshot that was taken by hand is told to the conversation that worked there', async () => {
  const bench = setUp();
  bench.files.write({ kept: 'old' });
  const snapshot = await bench.capture();
  await bench.turn('echo new > kept');
  await bench.restore(snapshot);
  expect(await filesMovedUnder(bench.engine, siteOf(bench))).toMatch(/^changed: "kept"$/m);
});
