import { expect, test } from 'vitest';
import { branchesView } from '../../src/terminal/branches.js';
import { diffSource, KEYS, open } from '../support/views.js';

const { end, enter, escape } = KEYS;

function show(branches) {
  return open(
    branchesView({
      branches: branches.map(branch => ({ current: false, shared: 1, prompts: [`try ${branch.id}`], ...branch })),
      age: time => `at ${time}`,
      stats: async ids => ids.map(id => ({ stats: ['1 file'], files: [`${id}.js`] })),
      compare: id => diffSource([{ name: `towards ${id}` }]),
      explain: error => error.message,
    }),
  );
}

const ATTEMPTS = [
  { id: 'd', parent: 'a', time: 4, current: true },
  { id: 'c', parent: 'b', time: 3, prompts: ['try c', 'polish c'] },
  { id: 'b', parent: 'a', time: 2 },
  { id: 'a', parent: 'deleted', time: 1 },
];

test('draws the tree, with the latest attempt that is not current selected', async () => {
  const view = await show(ATTEMPTS);
  expect(view.rows.slice(3, 7).map(row => row.slice(0, 20).trimEnd())).toEqual([
    '  ○ try a',
    '  ├─○ try b',
    '› │ └─○ try c',
    '  └─● try d',
  ]);
  expect(view.text).toMatch(/current .*2\. try c 3\. polish c 1 file: c\.js/);
});

test('compares and switches, but not to the current attempt', async () => {
  const view = await show(ATTEMPTS);
  await view.press('d');
  expect(view.text).toContain('towards c');
  await view.press(escape, enter, end, 'd', enter);
  expect(view.results).toEqual(['c', undefined]);
});

test('a chain of 20,000 attempts stays readable', async () => {
  const prompts = Array.from({ length: 1000 }, (_, i) => `step ${i}`);
  const view = await show(
    Array.from({ length: 20_000 }, (_, i) => ({ id: `${i}`, parent: `${i - 1}`, time: i, prompts })),
  );
  expect(view.text).toMatch(/› └─○ step 0 1,000 prompts · 1 file · at 19999 .* more .*1001\. step 999/);
});
