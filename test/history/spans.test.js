import { expect, test } from 'vitest';
import { spansOf } from '../../src/history/spans.ts';
import { ledgerOf, restore, snapshots } from '../support/history.js';

function authors(records, { at = 30_000, unrecorded } = {}) {
  const ledger = ledgerOf(...records);
  const spans = spansOf(ledger, [...ledger.snapshots.values()], { tree: 'now', time: at }, unrecorded);
  return `${spans.map(({ from, by }) => `${from} -${by}-`).join(' ')} ${spans.at(-1).to}`;
}

const outliving = ['t1', snapshots('e1', { next: 'turn' })];

test.each([
  ['a turn, then the user', ['t1 s1 e1'], 't1 -turn- s1 -turn- e1 -user- now'],
  ["a pause is the user's", ['t1 p1 s1 e1'], 't1 -turn- p1 -user- s1 -turn- e1 -user- now'],
  ['between two turns', ['t1 e1 t2 e2'], 't1 -turn- e1 -user- t2 -turn- e2 -user- now'],
  ['a snapshot by hand', ['m1'], 'm1 -user- now'],
  ['a turn that still runs', [snapshots('t1 s1', { writer: 'w' })], 't1 -turn- s1 -turn- now'],
  ['a turn of format 1 that never ended', ['t1 s1'], 't1 -turn- s1 -unsure- now'],
  ['a turn whose end is missing', [snapshots('t1 t2 e2', { writer: 'w' })], 't1 -unsure- t2 -turn- e2 -user- now'],
  ['a correction by the next snapshot', ['t1', snapshots('e1', { previous: 'unsure' })], 't1 -unsure- e1 -user- now'],
  ['a command that outlives its turn', outliving, 't1 -turn- e1 -turn- now'],
  ['the same, long after', outliving, 't1 -turn- e1 -unsure- now', { at: 120_000 }],
  ['a turn without snapshots', ['t1 e1'], 't1 -turn- e1 -unsure- now', { unrecorded: [5000] }],
  ['one from before', ['t1 e1'], 't1 -turn- e1 -user- now', { unrecorded: [500] }],
  ['a restore', ['t1 e1 r1', restore('R', { safety: 'r1' })], "t1 -turn- e1 -user- r1 -restore- r1' -user- now"],
  ['a restore that was rolled back', ['t1 e1 r1'], 't1 -turn- e1 -user- r1 -user- now'],
  ['a deleted turn still tells', [snapshots('t1 e1', { deleted: true })], 't1 -turn- e1 -user- now'],
])('%s', (_, records, expected, options) => {
  expect(authors(records, options)).toBe(expected);
});

test("saving what a tool named is no part of the span before it, and the names are the next one's", () => {
  const ledger = ledgerOf('t1', snapshots('s1', { unpinned: 'bare', named: ['/p/x'] }), 'e1');
  expect(spansOf(ledger, [...ledger.snapshots.values()])).toMatchObject([
    { from: 't1', to: 'bare', revealed: 's1', turn: '1', named: undefined },
    { from: 's1', to: 'e1', revealed: undefined, turn: '1', named: ['/p/x'] },
  ]);
});
