import { expect, test } from 'vitest';
import { familiesIn, recordsOfFamilies, recordsOlderThan, spentRecords } from '../../src/history/retention.ts';
import { idsOf, ledgerOf, restore, snapshots } from '../support/history.js';

const saved = (thread, words, fields) => snapshots(words, { thread, keptBy: thread, ...fields });
const deleted = words => snapshots(words, { deleted: true });
const REWOUND = [
  saved('A', 't1 e1'),
  snapshots('r1', { thread: 'B' }),
  restore('R', { safety: 'r1', from: 'A', thread: 'B' }),
  { type: 'branch', id: 'A', left: { time: 0 } },
  { type: 'branch', id: 'B', parent: 'A' },
];

test.each([
  ['snapshots by hand belong to none', ['m1'], []],
  ['a saved conversation', [saved('A', 't1')], [{ id: 'A', threads: ['A'], left: [], wasSaved: true }]],
  ['an ephemeral one', ['t1'], [{ id: 'A', threads: ['A'], left: [], wasSaved: false }]],
  [
    'a sub-agent goes with its parent',
    [saved('S', 't1', { keptBy: 'A' })],
    [{ id: 'A', threads: ['A'], left: [], wasSaved: true }],
  ],
  ['branches are one', REWOUND, [{ id: 'A', threads: ['A', 'B'], left: ['A'], wasSaved: true }]],
])('families: %s', (_, records, families) => {
  expect(familiesIn(ledgerOf(...records))).toEqual(families);
});

test.each([
  ['A', 't1 e1 r1 R A B missing A'],
  ['X', 't2'],
  ['B', ''],
])('the records of family %s', (family, ids) => {
  const ledger = ledgerOf(...REWOUND, 'm1', saved('X', 't2'), { type: 'missing', id: 'missing A' });
  expect(idsOf(recordsOfFamilies(ledger, new Set([family])))).toBe(ids);
});

test.each([
  ['whole turns', ['t1 s1 e1 t2 e2'], 3500, 't1 s1 e1'],
  ['not one that went on', ['t1 s1 e1'], 2500, ''],
  ['never one by hand', ['m1 t1 e1'], 9000, 't1 e1'],
  ['restores, but no branch', REWOUND, 9000, 't1 e1 r1 R'],
])('older than: %s', (_, records, time, ids) => {
  expect(idsOf(recordsOlderThan(ledgerOf(...records), time))).toBe(ids);
});

const survey = { type: 'survey', id: 'S' };

test.each([
  ['a deleted turn with none before it', [deleted('t1 e1'), 't2 e2'], '', 't1 e1'],
  ['not one behind a turn', ['t1 e1', deleted('t2 e2')], '', ''],
  ['until that is dropped', ['t1 e1', deleted('t2 e2'), 't3'], 't1 e1', 't2 e2'],
  ['a snapshot by hand needs no authors', ['m1', deleted('t1 e1')], '', 't1 e1'],
  ['a restore goes with its snapshot', [deleted('r1'), restore('R', { safety: 'r1' }), 't1'], '', 'r1 R'],
  ['a move of the conversation stays', [deleted('r1'), restore('R', { safety: 'r1', from: 'X' }), 't1'], '', 'r1'],
  ['the last snapshot takes the survey along', ['t1', survey], 't1', 'S'],
  ['a launch alone keeps it', [survey], '', ''],
])('spent: %s', (_, records, dropped, ids) => {
  expect(idsOf(spentRecords(ledgerOf(...records), new Set(dropped.split(' ').filter(Boolean))))).toBe(ids);
});
