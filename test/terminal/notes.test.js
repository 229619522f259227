import { expect, test } from 'vitest';
import { Notes } from '../../src/terminal/notes.js';
import { paint } from '../../src/terminal/text.js';

const ROWS = ['question', 'answer', 'its last line', '', '› ', '', 'footer'];
const COMPOSER = { top: 4, bottom: 4, text: '' };

function place(notes, room = {}) {
  const placed = notes.place({ rows: ROWS, columns: 30, first: 0, composer: COMPOSER, ...room });
  return placed && [placed.y, ...placed.lines.map(line => paint(line, false))];
}

test('notes that arrive together erase no warning', () => {
  const notes = new Notes();
  notes.add('Disk full', 'warning');
  notes.add('Rewinding…', 'busy');
  notes.add('Disk full', 'warning');
  notes.add('Rewound');
  notes.add('1 file changed', 'quiet');
  expect(place(notes)).toEqual([1, '■ Disk full', '• Rewound', '• 1 file changed']);
  notes.dismiss();
  expect(place(notes)).toBeUndefined();
});

test.each(['quiet', 'caution'])('a %s note covers neither the answer nor a dialog', tone => {
  const notes = new Notes();
  notes.add('1 file changed', tone);
  expect([place(notes)[0], place(notes, { composer: undefined })]).toEqual([3, undefined]);
  expect(place(notes, { columns: 14 })).toEqual([5, expect.stringContaining('1 file'), '  changed']);
  expect(place(notes, { columns: 14, rows: ROWS.with(4, '────────'), composer: { top: 4, bottom: 5 } })[0]).toBe(3);
});

test('a note that comes during typing lasts until the draft is gone', () => {
  const notes = new Notes();
  notes.add('Deleted .env', 'caution', true);
  notes.dismiss();
  expect(place(notes, { composer: { ...COMPOSER, text: 'next' } })).toEqual([3, '■ Deleted .env']);
  expect(place(notes)).toBeUndefined();
});
