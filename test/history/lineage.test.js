import { describe, expect, test } from 'vitest';
import {
  abandonedTurns,
  branchesAfter,
  families,
  inBranch,
  inFamily,
  successorOf,
  undoable,
} from '../../src/history/lineage.ts';
import { idsOf, ledgerOf, restore, snapshots } from '../support/history.js';

const on = (thread, words) => snapshots(words, { thread });
const move = (from, thread, beforeTurn) => (ledger, time) => {
  const record = restore(`${from}>${thread}`, { time, from, thread });
  return [record, ...branchesAfter(ledger, record, beforeTurn)];
};

const REWOUND = ['t1 t2 t3', move('A', 'B', '2'), on('B', 't4')];
const REDONE = [...REWOUND, move('B', 'A'), 't5'];
const SIBLINGS = [...REDONE, move('A', 'C', '3'), on('C', 't6')];

test.each([
  ['never rewound', ['t1 t2'], ''],
  ['rewound', REWOUND, '2 3'],
  ['rewound and redone', REDONE, '4'],
  ['rewound elsewhere after that', SIBLINGS, '3 5 4'],
  ['rewound twice, into inherited turns', [...REWOUND, move('B', 'C', '1')], '1 2 3 4'],
  ['rewound to a turn that has no snapshot', ['t1 t3', move('A', 'B', '2')], '3'],
  ['a branch that was left and then used again', [...REWOUND, 't5'], '2 3 5'],
  ['beside another conversation', [...REWOUND, on('X', 't9')], '2 3'],
])('abandoned turns: %s', (_, records, turns) => {
  expect(idsOf(abandonedTurns(ledgerOf(...records)))).toBe(turns);
});

describe.each([
  ['the current branch', REWOUND, { thread: 'B' }, 't1 t2 t3 t4', 't1 t2 t3 t4'],
  ['the branch that was left', REWOUND, { thread: 'A' }, 't1 t2 t3', 't1 t2 t3 t4'],
  ['a branch whose parent was used again', [...REWOUND, 't5'], { thread: 'B' }, 't1 t2 t3 t4', 't1 t2 t3 t4 t5'],
  ['a branch that came back', REDONE, { thread: 'A' }, 't1 t2 t3 t4 t5', 't1 t2 t3 t4 t5'],
  ['a sibling that was left', SIBLINGS, { thread: 'B' }, 't1 t2 t3 t4', 't1 t2 t3 t4 t5 t6'],
  ["a fork of the user's", ['t1 t2', on('F', 't3')], { thread: 'F', turns: ['1', '3'] }, 't1 t3', 't1 t3'],
  ['a stranger', REWOUND, { thread: 'X' }, '', ''],
])('the snapshots of %s', (_, records, conversation, branch, family) => {
  const ledger = ledgerOf(...records, 'm1');
  const among = belongs => idsOf([...ledger.snapshots.values()].filter(belongs(ledger, conversation)));
  test('as one author', () => expect(among(inBranch)).toBe(branch));
  test('as a family', () => expect(among(inFamily)).toBe(family));
});

test('a family is named for its first thread, even when its restores and snapshots are dropped', () => {
  const drops = ['A>B', 'B>C', 't1', 't2'].map(id => ({ type: 'drop', id }));
  const familyOf = families(ledgerOf(...REWOUND, move('B', 'C', '1'), drops));
  expect(['A', 'B', 'C', 'X'].map(familyOf)).toEqual(['A', 'A', 'A', 'X']);
});

test.each([
  ['A', 0, REWOUND, 'B'],
  ['A', 0, REDONE, 'A'],
  ['B', 0, SIBLINGS, 'C'],
  ['A', Infinity, REWOUND, 'A'],
])('the successor of %s since %d', (thread, since, records, successor) => {
  expect(successorOf(ledgerOf(...records), thread, since)).toBe(successor);
});

const files = (id, fields) => [snapshots(`r${id}`), restore(id, { safety: `r${id}`, ...fields })];
const both = { from: 'A', thread: 'B' };

test.each([
  ['latest first', [files('1'), files('2')], '2 1', '2 1'],
  ['a redo takes its restore off, and is not on it', [files('1'), files('2'), files('3', { undoes: '2' })], '1', '1'],
  ['a redo of the files alone leaves the conversation', [files('1', both), files('2', { undoes: '1' })], '', '1'],
  ['a redo of both', [files('1', both), files('2', { undoes: '1', from: 'B', thread: 'A' })], '', ''],
  ['a move that involved no file', [restore('1', both)], '1', '1'],
  ['a deleted snapshot', [files('1'), snapshots('r1', { deleted: true })], '', ''],
  ['a lost snapshot', [restore('1', { safety: 'r1' })], '', ''],
])('the redo stack: %s', (_, records, ofFiles, ofBoth) => {
  const ledger = ledgerOf(...records);
  expect(['files', 'both'].map(half => idsOf(undoable(ledger, half)))).toEqual([ofFiles, ofBoth]);
});
