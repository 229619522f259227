import { expect, test } from 'vitest';
import { isMilestone } from '../../src/history/ledger.ts';
import { idsOf, ledgerOf, restore, snapshots } from '../support/history.js';

const drop = id => ({ type: 'drop', id });
const outline = ({ before, steps, after }) => `${before.id} [${idsOf(steps)}] ${after?.id ?? 'running'}`;

test.each([
  ['steps and an end', ['t1 s1a p1 s1b e1'], ['t1 [s1a s1b] e1']],
  ['no end yet', ['t1 s1'], ['t1 [s1] running']],
  ['two at once', ['t1 t2 s1 s2 e2 e1'], ['t1 [s1] e1', 't2 [s2] e2']],
  ['a later end counts', ['t1 e1a e1b'], ['t1 [] e1b']],
  ['snapshots by hand and restores are in none', ['m1 t1 r1 e1'], ['t1 [] e1']],
  ['a draft stands for itself', ['d1'], ['d1 [] running']],
  [
    'a draft becomes a turn in its place',
    ['d1 t2', snapshots('t1', { id: 'd1' }), 's1'],
    ['d1 [s1] running', 't2 [] running'],
  ],
  ['steps without their beginning are none', ['t1 s1 e1', drop('t1')], []],
  ['a dropped step leaves the rest', ['t1 s1a s1b e1', drop('s1a')], ['t1 [s1b] e1']],
])('turns: %s', (_, records, turns) => {
  expect(
    ledgerOf(...records)
      .turns()
      .map(outline),
  ).toEqual(turns);
});

const by = (writer, words, fields) => snapshots(words, { writer, ...fields });

test.each([
  ['an ended turn', [by('w', 't1 s1 e1')], ''],
  ['a tool that runs', [by('w', 't1 s1')], 's1'],
  ['a turn between tools', [by('w', 't1 s1 p1')], 'p1'],
  ['a command that outlives its turn', [by('w', 't1 e1', { next: 'turn' })], 'e1'],
  ['that command once it has ended', [by('w', 't1 e1', { next: 'turn' }), by('w', 'p1')], ''],
  ['a draft', [by('w', 'd1')], ''],
  ['a draft behind a running turn', [by('w', 't1 d2')], 't1'],
  ['one for each process', [by('w', 't1'), by('x', 't2')], 't1 t2'],
  ['one for each thread', [by('w', 't1'), by('w', 't2', { thread: 'B' })], 't1 t2'],
  ['an earlier snapshot that is written again', [by('w', 't1 e1'), by('w', 't1')], ''],
  ['a turn from format 1, which has no writer', ['t1 s1'], ''],
])('unfinished: %s', (_, records, ids) => {
  expect(idsOf(ledgerOf(...records).unfinished())).toBe(ids);
});

test.each([
  ['a finished restore', [restore('R', { safety: 'r1' })], "r1'"],
  ['one that never finished', [], 'r1'],
  ['one that was dropped', [restore('R', { safety: 'r1' }), drop('R')], 'r1'],
])('the tree after the snapshot of %s', (_, records, tree) => {
  const ledger = ledgerOf('r1', ...records);
  expect(ledger.treeAfter(ledger.snapshots.get('r1'))).toBe(tree);
});

test('the user chooses among prompts, restores and snapshots by hand that are not deleted', () => {
  const all = [...snapshots('m1 d1 t2 s2 p2 e2 r1'), ...snapshots('t3', { deleted: true })];
  expect(idsOf(all.filter(isMilestone))).toBe('m1 d1 t2 r1');
});

test('a restart forgets everything', () => {
  const ledger = ledgerOf(by('w', 't1 r1'), restore('R', { safety: 'r1' }), { type: 'missing', id: 'missing A' });
  ledger.restart();
  expect(ledger).toEqual(ledgerOf());
});
