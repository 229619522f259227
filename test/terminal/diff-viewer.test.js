import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffViewer } from '../../src/terminal/diff-viewer.js';
import { diffSource, hunk, KEYS, open } from '../support/views.js';

const { up, down, right, end, enter, escape } = KEYS;
const utf8 = text => Buffer.from(text).toString('latin1');
const show = (files, mode = 'read', size) => open(diffViewer(diffSource(files), mode), size);
const showLines = (lines, size) => show([{ name: 'a', hunks: [hunk(1, lines)] }], 'read', size);
const THREE_HUNKS = { name: 'a.js', hunks: [1, 20, 40].map(line => hunk(line, [`-old ${line}`, `+new ${line}`])) };

test('loads only the selected diff and the visible counts among 100,000 files', async () => {
  const source = diffSource(
    Array.from({ length: 100_000 }, (_, i) => ({ name: `f${i}`, hunks: [hunk(1, [`+in ${i}`])] })),
  );
  const view = await open(diffViewer(source, 'read'));
  await view.press(down.repeat(50), end);
  expect(view.text).toMatch(/file 100,000 of 100,000.*› changed f99999 .*\+in 99999/);
  expect(source.asked.diffs).toEqual(['f0', 'f1', 'f99999']);
  expect(source.asked.counts.length).toBeLessThan(20);
  await view.press('/F54321');
  expect(view.text).toContain('+in 54321');
});

test('marks the words that changed, also when a line was added above', async () => {
  const view = await showLines(['-const size = grow(width, 10);', '+// Twice.', '+const size = growTwice(width, 20);']);
  expect([view.styled('removedWords'), view.styled('addedWords')]).toEqual([
    ['grow', '10'],
    ['growTwice', '20'],
  ]);
});

test('shows other encodings, escapes and a changed line end as text', async () => {
  const view = await showLines([' kept\r', utf8(' 漢字'), ' caf\xe9', ' \x1b[2J', '-end', '+end\r']);
  expect(view.text).toContain('1 kept 2 漢字 3 café 4 ␛[2J 5 -end 5 +end␍');
});

test('wraps a long line, and finds the change in a 7 MB one', async () => {
  const sentence = Array.from({ length: 40 }, (_, i) => `word${i}`).join(',');
  const wrapped = await showLines([`+${sentence}`], { columns: 40, rows: 24 });
  expect(wrapped.text.replace(/[ ↳]/g, '')).toContain(sentence);
  const half = 'a=1;'.repeat(875_000);
  const huge = await showLines([`-${half}old;${half}`, `+${half}new;${half}`]);
  expect(['removedWords', 'addedWords'].map(style => huge.styled(style).join(''))).toEqual(['old', 'new']);
});

test('scrolls to the end of a million lines, and pages on into the next file', async () => {
  const view = await show([
    { name: 'long', hunks: [hunk(1, [...Array(999_999).fill('+x'), '+last'])] },
    { name: 'next', hunks: [hunk(1, ['+second'])] },
  ]);
  await view.press(right, end);
  expect(view.text).toContain('1000000 +last');
  await view.press(' ');
  expect(view.text).toContain('+second');
});

test('shows moves, notes and failures', async () => {
  const view = await show([
    { name: 'src/new.js', from: 'src/old.js', change: 'moved' },
    { name: 'logo.png', detail: 'binary', notes: ['Binary file.'] },
    { name: 'broken', error: 'Its content is damaged' },
  ]);
  expect(view.text).toMatch(/moved src\/\{old\.js → new\.js\}.*No lines changed/);
  await view.press(down);
  expect(view.text).toContain('Binary file.');
  await view.press(down);
  expect(view.text).toContain('Its content is damaged');
  const failed = await open(diffViewer(diffSource([], { files: () => Promise.reject(new Error('No store')) }), 'undo'));
  await failed.press(enter);
  expect([failed.text.includes('No store'), failed.results]).toEqual([true, []]);
});

test('gives the ticks of files and of single hunks', async () => {
  const view = await show([THREE_HUNKS, { name: 'b' }, { name: 'c' }, { name: 'big', lost: true }], 'undo');
  await view.press(right, down, ' ', escape, down, ' ', end, ' ');
  expect(view.text).toMatch(
    /2 of 3 files ! 1 file cannot be undone.*\[~\] changed a\.js.*\[ \] changed b.*\[x\] changed c.* ! changed big/,
  );
  await view.press(enter);
  expect(view.results).toEqual([{ 'a.js': [0, 2], b: false }]);
});

test('undoes nothing while nothing is ticked, and then one hunk alone', async () => {
  const view = await show([THREE_HUNKS], 'undo');
  await view.press('a', enter, down, down, ' ', enter);
  expect(view.results).toEqual([{ 'a.js': [2] }]);
});

test('a tall hunk scrolls by before the next is chosen, and keeps its tick in view', async () => {
  const tall = hunk(
    1,
    Array.from({ length: 40 }, (_, i) => `+line ${i}`),
  );
  const view = await show([{ name: 'a', hunks: [tall, hunk(90, ['+other'])] }], 'undo');
  await view.press(down.repeat(10));
  expect(view.text).toContain('› [x] change 1 of 2');
  await view.press(down.repeat(30));
  expect(view.text).toContain('› [x] change 2 of 2 90 +other');
});

test('undoes only after "u", and only where that is offered', async () => {
  const [reading, offering] = [await show([THREE_HUNKS]), await show([THREE_HUNKS], 'offer-undo')];
  await reading.press('u', enter, escape);
  await offering.press(enter, 'u', escape, enter, 'u', enter);
  expect([reading.results, offering.results]).toEqual([[undefined], [{}]]);
});

test('fits any screen after any keys', () =>
  fc.assert(
    fc.property(
      fc.record({ columns: fc.integer({ min: 24, max: 100 }), rows: fc.integer({ min: 12, max: 40 }) }),
      fc.array(fc.constantFrom(up, down, right, end, escape, ...' anpu/\t'), { maxLength: 12 }),
      async (size, keys) => {
        const wide = { name: '名'.repeat(60), notes: ['A note.'], hunks: [hunk(1, [utf8(`+${'😀漢'.repeat(90)}`)])] };
        const view = await show([wide, THREE_HUNKS], 'offer-undo', size);
        for (const key of keys) await view.press(key);
        expect(view.rows.at(-1)).toContain('esc');
      },
    ),
    { seed: 11, numRuns: 40 },
  ));
