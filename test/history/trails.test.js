import { expect, test } from 'vitest';
import { trailsOf } from '../../src/history/trails.ts';
import { Objects } from '../../src/store/objects.ts';
import { Trees } from '../../src/store/trees.ts';

// Nothing is committed, so the objects stay in memory.
const trees = new Trees(new Objects('unused'));

/** An object is a folder, `?reason stamp` is unknown, and any other text is told apart as a link's target. */
function treeOf(folder) {
  const specOf = value => {
    if (typeof value === 'object') return `d 755 ${treeOf(value)}`;
    return value.startsWith('?') ? `u ${value.slice(1)}` : `l ${value}`;
  };
  return trees.write('a', Object.keys(folder), name => specOf(folder[name]));
}

const show = entry => entry.target ?? entry.reason ?? entry.kind;

/** States and authors in turn. A pair of states is one moment, before and after more of it was saved. */
function trails(story, neighbours) {
  const spans = [];
  for (let at = 1; at < story.length; at += 2) {
    const [to, revealed] = [story[at + 1]].flat().map(treeOf);
    spans.push({ from: treeOf([story[at - 1]].flat().at(-1)), by: story[at], to, revealed });
  }
  const tell = edits => edits.map(({ before, after, by }) => `${by}: ${show(before)}>${show(after)}`).join(', ');
  return Object.fromEntries(
    [...trailsOf(trees, spans, neighbours)].map(([path, edits]) => [path.slice(1), tell(edits)]),
  );
}

const [a1, a2, a3] = [{ a: '1' }, { a: '2' }, { a: '3' }];

test.each([
  ['each edit has its author', [a1, 'turn', a2, 'user', a3], { a: 'turn: 1>2, user: 2>3' }],
  ['what did not change has no trail', [{ ...a1, b: '1' }, 'turn', { ...a2, b: '1' }], { a: 'turn: 1>2' }],
  ['a folder and what it holds', [{}, 'turn', { d: a1 }], { d: 'turn: absent>folder', 'd/a': 'turn: absent>1' }],
  ['a change inside is none of the folder', [{ d: a1 }, 'turn', { d: a2 }], { 'd/a': 'turn: 1>2' }],
  ['.git changes as one thing', [{ '.git': a1 }, 'turn', { '.git': a2 }], { '.git': 'turn: folder>folder' }],
  ['a restore takes back the edits since', [a1, 'turn', a2, 'user', a3, 'restore', a2], { a: 'turn: 1>2' }],
  ['or all of them', [a1, 'turn', a2, 'restore', a1], {}],
  ['a redo takes them up again', [a1, 'user', a2, 'restore', a1, 'restore', a2], { a: 'user: 1>2' }],
  ['a restore to a new state is an edit', [a1, 'restore', a2], { a: 'restore: 1>2' }],
  [
    'an unsaved file changes by its stamp',
    [{ a: '?pending 1' }, 'turn', { a: '?pending 2' }],
    { a: 'turn: pending>pending' },
  ],
  ['not by its reason', [{ a: '?too-large 1' }, 'user', { a: '?pending 1' }], {}],
  ['saving what was left out is no change', [{ a: '?hidden', d: '?git' }, 'user', { a: '1', d: a1 }], {}],
  [
    'it tells what an edit led to',
    [{}, 'turn', { a: '?pending 1' }, 'user', [{ a: '?pending 1' }, a1]],
    { a: 'turn: absent>1' },
  ],
  ['or that there was none', [a1, 'turn', { a: '?pending 1' }, 'user', [{ a: '?pending 1' }, a1]], {}],
  ['a root that comes into sight is no change', [{ d: '?outside' }, 'turn', { d: a1 }], {}],
  [
    "what changed out of sight is the user's",
    [{ d: a1 }, 'turn', { d: '?outside' }, 'turn', { d: a2 }],
    { 'd/a': 'user: 1>2' },
  ],
])('%s', (_, story, expected) => {
  expect(trails(story)).toEqual(expected);
});

test("another conversation shares a turn's time, but not the user's", () => {
  const neighbours = { restoresIn: () => [], authorIn: span => path => (path === '/a' ? 'overlap' : span.by) };
  expect(trails([{}, 'turn', { a: '1', b: '1' }, 'user', { a: '2', b: '1' }], neighbours)).toEqual({
    a: 'overlap: absent>1, user: 1>2',
    b: 'turn: absent>1',
  });
});
