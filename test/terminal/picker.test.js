import { expect, test } from 'vitest';
import { picker } from '../../src/terminal/picker.js';
import { diffSource, hunk, KEYS, open } from '../support/views.js';

const { up, down, end, enter, escape } = KEYS;
const TURNS = [
  { text: 'yes', files: ['parser.js'] },
  { text: 'continue', files: [], reply: 'Shall I split the parser?' },
  { text: 'add a command line to the little program', files: ['cli.js'] },
];

async function show(turns = TURNS, more = {}) {
  const asked = [];
  const source = {
    prompts: turns.map(({ text, reply }, i) => ({ text, reply, time: 0, snapshot: String(i), steps: [] })),
    age: () => '1m ago',
    explain: error => error.message,
    async stats(indexes) {
      asked.push(...indexes);
      return indexes.map(index => ({ stats: ['stats'], files: turns[index].files.slice(0, 3) }));
    },
    async preview(snapshot, ticks) {
      const names = turns.slice(0, Number(snapshot) + 1).flatMap(turn => turn.files);
      const rows = names.map(name => ({ path: name, name, verb: 'restore', style: 'added', ticked: true }));
      return { summary: `${names.filter(name => ticks[name] ?? true).length} to restore`, rows };
    },
    diff: snapshot => diffSource([{ name: `since ${snapshot}` }]),
    changes: index => diffSource(turns[index].files.map(name => ({ name, hunks: [hunk(1, [`+by ${index}`])] }))),
    promptsTouching: async text => [...turns.keys()].filter(i => turns[i].files.some(name => name.includes(text))),
    ...more,
  };
  return Object.assign(await open(picker(source, 'both')), { asked });
}

test('tells short prompts apart by their files or the reply', async () => {
  expect((await show()).text).toMatch(/yes · parser\.js .* continue · “Shall I split the parser\?” .* program stats/);
});

test('the filter matches file names too', async () => {
  const view = await show();
  await view.press('/CLI.');
  expect(view.text).toMatch(/Filter: CLI\.▏ › 3\. add a command/);
  await view.press(enter);
  expect(view.results).toEqual([{ index: 2, halves: 'both', ticks: {} }]);
});

test('ticks survive moving between rows', async () => {
  const view = await show();
  await view.press('f ', escape, end);
  expect(view.text).toContain('1 to restore [ ] restore parser.js [x] restore cli.js');
  await view.press(enter);
  expect(view.results[0].ticks).toEqual({ 'parser.js': false });
});

test('unticking all holds for rows not yet seen, and can be taken back', async () => {
  const view = await show();
  await view.press('fa ', escape, end, enter);
  expect(view.results).toEqual([]);
  await view.press(enter, 'a', enter);
  expect(view.results.map(result => result.ticks)).toEqual([{ 'parser.js': true, 'cli.js': false }, {}]);
});

test('"d" and "c" come back to the picker, and "u" undoes that prompt alone', async () => {
  const view = await show();
  await view.press(end, 'd');
  expect(view.text).toContain('since 2');
  await view.press(escape, 'c');
  expect(view.text).toContain('+by 2');
  await view.press(escape, up, up, 'u');
  await view.press(enter);
  expect(view.results).toEqual([{ action: 'undo', index: 0, ticks: {} }]);
});

test('asks only about the visible ones of 1,000 prompts, and lists 100,000 files', async () => {
  const many = Array.from({ length: 100_000 }, (_, i) => `f${i}`);
  const view = await show(Array.from({ length: 1000 }, (_, i) => ({ text: `prompt ${i}`, files: i ? [] : many })));
  expect([view.asked.length, view.text]).toEqual([8, expect.stringMatching(/and 99,99\d more/)]);
  await view.press('fa', end, ' ');
  expect(view.text).toMatch(/ 1 to restore .*\[x\] restore f99999/);
});

test('says why a row cannot be read', async () => {
  const fail = () => Promise.reject(new Error('The store is damaged'));
  const view = await show(TURNS, { stats: fail, preview: fail });
  await view.press(down);
  expect(view.text).toMatch(/continue.* unreadable .*The store is damaged/);
});
