import { expect, test } from 'vitest';
import { toBytePath } from '../../src/base/paths.ts';
import { setUp } from '../support/engine.js';

test("the user's own files are kept, unless everything is asked for", async () => {
  const { files, turn, restore, redo } = setUp();
  files.write({ mine: '1', 'gen/.keep': '' });
  const first = await turn('mkdir out; echo a > out/a');
  files.sh('echo rows > out/in.csv; echo 2 > mine');
  await turn('echo b > b');
  expect(await restore(first)).toEqual({
    b: 'remove',
    mine: 'keep: outside',
    'out/a': 'remove',
    'out/in.csv': 'keep: outside',
  });
  expect([files.read('out/in.csv'), files.read('mine')]).toEqual(['rows\n', '2\n']);
  await redo();
  await restore(first, { all: true });
  expect([files.read('out'), files.read('mine')]).toEqual([undefined, '1']);
});

test("a file that both changed is restored and named, and redo returns the user's bytes", async () => {
  const { files, turn, restore, redo } = setUp();
  files.write({ a: 'base\n' });
  const id = await turn('echo agent >> a');
  files.sh('echo user >> a');
  expect(await restore(id)).toEqual({ a: 'restore: both' });
  await redo();
  expect(files.read('a')).toBe('base\nagent\nuser\n');
});

test("a turn that was rewound no longer counts against the user's edit", async () => {
  const { files, turn, restore } = setUp();
  files.write({ a: 'base' });
  const first = await turn('echo b > b');
  files.write({ a: 'user' });
  await restore(await turn('echo agent > a'));
  expect(await restore(first)).toEqual({ a: 'keep: outside', b: 'remove' });
});

test('a hidden file that the user edits is left alone, silently unless it is tracked', async () => {
  const { files, turn, restore } = setUp();
  files.write({ '.env': '1', '.named': '1' });
  const id = await turn('echo a > a', { named: ['.named'] });
  files.write({ '.env': '2', '.named': '2', '.new': '2' });
  expect(await restore(id)).toEqual({ a: 'remove', '.named': 'keep: outside' });
  expect(['.env', '.named', '.new'].map(files.read)).toEqual(['2', '2', '2']);
});

test('what a turn does out of scope is named', async () => {
  const { files, turn, restore } = setUp();
  files.sh('git init -q; echo 1 > .gone; echo 1 > .edited; echo 1 > .twice');
  const id = await turn('rm -r .git .gone; echo 22 > .edited; echo 22 > .twice; mkdir __pycache__');
  await turn('echo 333 > .twice', { named: ['.twice'] });
  expect(await restore(id)).toEqual({
    '.git': 'gap: git',
    '.gone': 'gap: hidden',
    '.edited': 'gap: hidden',
    '.twice': 'gap: hidden',
  });
  expect(files.read('.twice')).toBe('22\n');
});

test("another conversation's file is left, and where turns overlapped the user is asked", async () => {
  const bench = setUp();
  const other = { thread: 'B', engine: bench.open() };
  const first = await bench.turn('echo a > a');
  await bench.turn('echo b > b', other);
  await bench.turn(() => bench.turn('echo > ours; echo > theirs; echo > unclear', { ...other, named: ['theirs'] }), {
    named: ['ours'],
  });
  expect(await bench.restore(first)).toEqual({
    a: 'remove',
    b: 'keep: outside',
    ours: 'remove',
    theirs: 'keep: outside',
    unclear: 'keep: overlap',
  });
});

test('after a crash in mid-turn, or a turn without snapshots, changes are restored and named', async () => {
  const { files, record, turn, restore } = setUp();
  const crashed = await record('turn', 'crashed');
  files.write({ a: '' });
  expect(await restore(crashed)).toEqual({ a: 'remove: both' });

  const id = await turn(':');
  files.sh('sleep 0.01; echo > b');
  const blind = [Date.now()];
  files.sh('sleep 0.01');
  expect(await restore(id, { blind })).toEqual({ b: 'remove: both' });
});

test('ticks and paths narrow a restore', async () => {
  const { files, turn, restore, redo } = setUp();
  files.write({ 'd/a': '1', 'd/b': '1', c: '1' });
  const id = await turn('rm -r d c');
  expect(await restore(id, { only: [toBytePath(files.path('d/a'))] })).toEqual({ 'd/a': 'restore' });
  await redo();
  expect(await restore(id, { ticks: { [toBytePath(files.path('c'))]: false } })).toEqual({
    c: 'keep',
    'd/a': 'restore',
    'd/b': 'restore',
  });
  expect(files.read('c')).toBeUndefined();
});

test('a commit is noticed, and left where it is', async () => {
  const { files, turn, engine, roots } = setUp();
  files.sh('git init -q; echo v1 > a; git add a; git commit -qm one; echo v2 > a; git add a; echo v3 > a');
  expect((await engine.preview({ snapshot: await turn('echo x > b') })).movedHeads).toEqual([]);
  const id = await turn('echo v4 > a; git commit -qam two');
  const git = files.state('.git');
  expect((await engine.restore({ snapshot: id })).movedHeads).toEqual(roots);
  expect([files.read('a'), files.state('.git')]).toEqual(['v3\n', git]);
});
