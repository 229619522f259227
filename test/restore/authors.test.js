import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { toBytePath } from '../../src/base/paths.ts';
import { setUp } from '../support/engine.js';

const LINES = Array.from({ length: 20 }, (_, i) => `line ${i + 1}\n`).join('');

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

test("the user's lines stay in a file that the turns changed too, before, between and after them", async () => {
  const { files, turn, restore, redo } = setUp();
  files.write({ a: LINES });
  const id = await turn("sed -i 's/line 2$/agent/' a");
  files.sh("sed -i 's/line 10$/mine/' a");
  await turn("sed -i 's/line 15$/agent/' a; chmod +x a");
  files.sh('echo mine too >> a');
  const later = files.state();
  expect(await restore(id)).toEqual({ a: 'merge' });
  expect([files.read('a'), fs.statSync(files.path('a')).mode & 0o100]).toEqual([
    `${LINES.replace('line 10', 'mine')}mine too\n`,
    0,
  ]);
  await redo();
  expect(files.state()).toEqual(later);
});

test.each([
  [undefined, 'keep: conflict', /^mine\n$/],
  [true, 'restore: both', /^base\n$/],
  ['markers', 'merge', /^<<<<<<< .*\nmine\n=======\nbase\n>>>>>>> .*\n$/],
])('where both changed the same line, the choice %s gives %s', async (tick, word, content) => {
  const { files, turn, restore } = setUp();
  files.write({ a: 'base\n' });
  const id = await turn('echo agent > a');
  files.write({ a: 'mine\n' });
  expect(await restore(id, { ticks: { [toBytePath(files.path('a'))]: tick } })).toEqual({ a: word });
  expect(files.read('a')).toMatch(content);
});

test('a file that a turn made and the user filled is kept, and one that a later turn deleted comes back as the user left it', async () => {
  const { files, turn, restore } = setUp();
  const id = await turn('echo draft > a; echo draft > b');
  files.write({ a: 'my own words', b: 'my own words' });
  await turn('rm b');
  await restore(id);
  expect(['a', 'b'].map(files.read)).toEqual(['my own words', 'my own words']);
});

test("a turn that was rewound no longer counts against the user's edit", async () => {
  const { files, turn, restore } = setUp();
  files.write({ a: 'base' });
  const first = await turn('echo b > b');
  files.write({ a: 'user' });
  await restore(await turn('echo agent > a'));
  expect(await restore(first)).toEqual({ a: 'keep: outside', b: 'remove' });
});

test("what the user writes while the model thinks is the user's", async () => {
  const { files, record, restore } = setUp();
  const id = await record('turn', 't', { next: 'user' });
  files.write({ 'before.md': 'mine' });
  await record('step', 't');
  files.write({ made: 'agent' });
  await record('pause', 't');
  files.write({ 'DESIGN.md': 'mine' });
  await record('end', 't');
  expect(await restore(id)).toEqual({ 'before.md': 'keep: outside', 'DESIGN.md': 'keep: outside', made: 'remove' });
});

test("hidden files and build products that the user's tools change are left alone, silently unless git tracks them", async () => {
  const { files, turn, restore } = setUp();
  files.write({ '.idea/workspace.xml': '1', '.tracked': '1', '.gitignore': 'dist', 'dist/a': '1' });
  files.sh('git init -q; git add .tracked');
  const id = await turn('echo a > a');
  files.write({ '.idea/workspace.xml': '2', '.tracked': '2', '.new': '2', 'dist/a': '2' });
  expect(await restore(id)).toEqual({ a: 'remove', '.tracked': 'keep: outside' });
  expect(['.idea/workspace.xml', '.tracked', '.new', 'dist/a'].map(files.read)).toEqual(['2', '2', '2', '2']);
});

test('what a turn does out of scope is named, also where it was saved too late', async () => {
  const { files, turn, restore } = setUp({ trackHidden: false });
  files.sh('echo 1 > .gone; echo 1 > .edited; echo 1 > .twice');
  const id = await turn('rm .gone; echo 22 > .edited; echo 22 > .twice; mkdir __pycache__');
  await turn('echo 333 > .twice', { named: ['.twice'] });
  expect(await restore(id)).toEqual({ '.gone': 'gap: hidden', '.edited': 'gap: hidden', '.twice': 'gap: hidden' });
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

test('what another conversation rewinds during a turn stays gone', async () => {
  const bench = setUp();
  const other = { thread: 'B', engine: bench.open() };
  bench.files.write({ a: 'base' });
  const discarded = await bench.turn('echo bad > a; echo bad > made');
  const id = await bench.turn(() => bench.restore(discarded).then(() => bench.files.write({ b: 'B' })), other);
  await bench.restore(id);
  expect(['a', 'made', 'b'].map(bench.files.read)).toEqual(['base', undefined, undefined]);
});

test('a sibling branch that is opened again is somebody else', async () => {
  const bench = setUp();
  const first = await bench.turn('echo 1 > one');
  await bench.apply(bench.plan(await bench.turn('echo 2 > two')), { from: 'A', thread: 'B', beforeTurn: 'turn-2' });
  await bench.turn('echo 3 > sibling', { thread: 'A' });
  await bench.turn('echo 4 > own', { thread: 'B' });
  expect(await bench.restore(first)).toEqual({ one: 'remove', own: 'remove', sibling: 'keep: outside' });
});

test.each([
  ['a background command lives on', async ({ turn }) => [await turn(':', { next: 'unsure' }), {}]],
  ['a turn had no snapshots', async ({ turn }) => [await turn(':'), { unrecorded: [Date.now() + 5] }]],
])('while %s, what was deleted comes back and the rest is kept', async (_, begin) => {
  const bench = setUp();
  bench.files.write({ gone: '1', edited: '1' });
  const [id, request] = await begin(bench);
  bench.files.sh('sleep 0.02; rm gone; echo 2 > edited; echo 2 > new');
  expect(await bench.restore(id, request)).toEqual({
    gone: 'restore: unsure',
    edited: 'keep: unsure',
    new: 'keep: unsure',
  });
});

test('a turn ends when its process dies: what it wrote goes, what came later stays, and nobody else waits for it', async () => {
  const bench = setUp();
  const { files } = bench;
  files.write({ a: 'base' });
  const script = `
    import fs from 'node:fs';
    import { createEngine } from './src/engine/engine.ts';
    const { home, roots } = JSON.parse(process.argv[1]);
    const engine = createEngine({ codexHome: home, home: '/nonexistent', trackHidden: true });
    const { id } = await engine.capture({ roots, conversation: { thread: 'dead' } }, { kind: 'turn', turn: 'd', thread: 'dead' });
    fs.writeFileSync(roots[0] + '/made', '');
    fs.writeSync(1, id);
    process.kill(process.pid, 'SIGKILL');`;
  const { home, roots } = bench;
  const run = spawnSync(process.execPath, [
    '--import',
    'tsx',
    '--input-type=module',
    '-e',
    script,
    JSON.stringify({ home, roots }),
  ]);
  expect(run.signal, String(run.stderr)).toBe('SIGKILL');
  files.sh('sleep 0.5; echo mine > later');
  expect(await bench.restore(await bench.turn('echo script > a'))).toEqual({ a: 'restore' });
  expect(await bench.restore(String(run.stdout))).toEqual({ made: 'remove', later: 'keep: unsure' });
});

test('deleting a snapshot changes no author', async () => {
  const bench = setUp();
  const { files, turn, engine, place } = bench;
  const first = await turn('echo 1 > one');
  const second = await turn('echo 2 > two');
  files.write({ mine: '' });
  const { safety } = await engine.apply(await bench.plan(await turn('echo 3 > three')), { from: 'A', thread: 'B' });
  await turn('echo 4 > four', { thread: 'B' });
  for (const id of [safety, second]) await engine.remove(place, id);
  await bench.collect();
  expect(await bench.restore(first)).toEqual({ one: 'remove', two: 'remove', four: 'remove', mine: 'keep: outside' });
  await bench.expectWhole();
});

test('ticks and paths narrow a restore', async () => {
  const { files, turn, restore, redo } = setUp();
  files.write({ 'd/a': '1', 'd/b': '1', c: '1' });
  const id = await turn('rm -r d c');
  expect(await restore(id, { only: [toBytePath(files.path('d/a'))] })).toEqual({ 'd/a': 'restore' });
  await redo();
  expect(await restore(id, { ticks: { [toBytePath(files.path('c'))]: false } })).toEqual({
    c: 'keep: unticked',
    'd/a': 'restore',
    'd/b': 'restore',
  });
  expect(files.read('c')).toBeUndefined();
});

test('a restore that changes nothing takes no place in the redo stack', async () => {
  const { turn, restore, redoStack } = setUp();
  expect([await restore(await turn(':')), await redoStack()]).toEqual([{}, []]);
});
