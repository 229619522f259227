import fs from 'node:fs';
import { expect, test } from 'vitest';
import { runCli, setUp } from '../support/engine.js';
import { inTerminal } from '../support/snapshots-terminal.js';

async function edited() {
  const bench = setUp();
  bench.files.write({ 'a.txt': 'one\ntwo\n', 'sub/b c.txt': 'no newline', bin: '\0\x01', gone: 'x\n' });
  const before = bench.files.state();
  const { id } = (await bench.cli('capture', '--name', 'clean', '--json')).json.at(-1);
  bench.files.sh(
    'printf "one\\n2\\n" > a.txt; echo " now" >> "sub/b c.txt"; rm gone; echo fresh > new; chmod +x a.txt',
  );
  return { ...bench, id, before };
}

test('restore and redo, with their JSON', async () => {
  const { cli, files, id, before } = await edited();
  const after = files.state();
  expect((await cli('restore', id, '--dry-run', '--json')).json.at(-1)).toEqual({
    dryRun: true,
    restored: 3,
    removed: 1,
    kept: 0,
    unrestored: 0,
  });
  expect(files.state()).toEqual(after);
  const { code, json } = await cli('restore', id.slice(0, 6), '--yes', '--json');
  expect([code, files.state()]).toEqual([0, before]);
  expect(json).toContainEqual({ action: 'remove', path: files.path('new') });
  expect((await cli('redo', '--yes')).code).toBe(0);
  expect(files.state()).toEqual(after);
  expect(await cli('redo', '--yes')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing to redo') });
});

test('paths after -- are relative to where one stands', async () => {
  const { files, home, id } = await edited();
  const cli = (...args) => runCli(args, { cwd: files.path('sub'), home });
  expect((await cli('diff', id, '--stat', '--json', '--', '.')).json).toEqual([
    { path: files.path('sub/b c.txt'), status: 'modified', added: 1, removed: 1, binary: false },
  ]);
  await cli('restore', id, '--yes', '--', 'b c.txt', '../gone');
  expect(['sub/b c.txt', 'gone', 'new'].map(files.read)).toEqual(['no newline', 'x\n', 'fresh\n']);
  expect(await cli('restore', id, '--yes', '--', 'typo')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('typo is neither in snapshot'),
  });
  expect((await cli('redo', '--yes')).code).toBe(0);
});

test('a piped diff is one that git can undo', async () => {
  const { cli, files, id, before } = await edited();
  const { stdout } = await cli('diff', id);
  expect((await cli('diff', id, (await cli('capture', '--json')).json[0].id)).stdout).toBe(stdout);
  files.write({ '../changes.patch': stdout });
  files.sh('git apply -R ../changes.patch');
  expect(files.state()).toEqual(before);
  files.write({ bin: '\0\x02' });
  expect((await cli('diff', id)).stdout).toBe('diff --git a/bin b/bin\nBinary files a/bin and b/bin differ\n');
});

test("list shows this directory's snapshots, and with --steps their steps", async () => {
  const bench = await edited();
  await bench.turn('echo > x; echo > y');
  fs.mkdirSync(bench.files.path('../other'));
  await runCli(['capture'], { cwd: bench.files.path('../other'), home: bench.home });
  expect((await bench.cli('list', '--json')).json).toMatchObject([
    { id: bench.id, kind: 'manual', name: 'clean' },
    { kind: 'prompt', filesChanged: 2 },
  ]);
  expect((await bench.cli('list', '--steps', '--json')).json.map(({ kind }) => kind)).toEqual([
    'manual',
    'prompt',
    'step',
    'end',
  ]);
  expect((await bench.cli('status', '--json')).json).toMatchObject([
    { enabled: true, snapshots: 2, snapshotsInAll: 3, files: 6 },
  ]);
});

test("a prompt's snapshot follows the keep rule unless --all", async () => {
  const { cli, files, turn } = setUp();
  const id = await turn('echo > agent');
  files.write({ mine: '' });
  expect((await cli('restore', id, '--yes')).stdout).toMatch(/keep +mine +\(changed outside/);
  expect(fs.readdirSync(files.root)).toEqual(['mine']);
  await cli('restore', id, '--yes', '--all');
  expect(files.state()).toEqual({});
});

test('exit codes', async () => {
  const { cli, files, id } = await edited();
  const before = files.state();
  const usage = [
    [],
    ['nonsense'],
    ['restore'],
    ['list', '--nope'],
    ['status', '--', 'a'],
    ['blame'],
    ['blame', 'a', '--', 'b'],
    ['bisect'],
    ['bisect', '--'],
    ['show', id],
    ['revert', id, '--yes'],
    ['restore', id, '--to', '../copy', '--git'],
    ['restore', id],
    ['redo', '--yes', 'x'],
    ['delete', id],
    ['gc', '--older-than', '1d'],
    ['gc', '--older-than', 'soon', '--yes'],
  ];
  for (const args of usage) expect([args, (await cli(...args)).code]).toEqual([args, 2]);
  expect(await cli('restore', 'ffffffffffff', '--yes', '--json')).toMatchObject({
    code: 1,
    json: [{ error: 'not-found' }],
  });
  expect(files.state()).toEqual(before);

  files.sh('mkfifo out-of-scope');
  expect((await cli('restore', id, '--yes')).code).toBe(0);
  files.sh('truncate -s 3G huge');
  expect(await cli('restore', id, '--yes')).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/cannot +huge +\(beyond the budget/),
  });
});

test.each([
  'capture',
  'list',
  'show',
  'diff',
  'blame',
  'bisect',
  'restore',
  'revert',
  'redo',
  'status',
  'verify',
  'delete',
  'gc',
  'doctor',
])('%s has help', async command => {
  expect(await setUp().cli(command, '--help')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`Usage: codexr snapshots ${command}`),
  });
});

test('gc --older-than drops prompts and restores, and never a manual snapshot', async () => {
  const bench = await edited();
  await bench.restore(await bench.turn('rm a.txt'));
  expect((await bench.cli('gc', '--older-than', '1h', '--yes', '--json')).json).toMatchObject([
    { droppedSnapshots: 0 },
  ]);
  await bench.cli('gc', '--older-than', '0s', '--yes');
  expect((await bench.cli('list', '--steps', '--json')).json.map(({ id }) => id)).toEqual([bench.id]);
  await bench.expectWhole();
});

test('in a terminal it asks first, colours diffs, and shows escapes as text', async () => {
  const bench = await edited();
  bench.files.write({ 'evil\x1b]0;title\x07': 'text\x1b[2J\n' });
  const diff = inTerminal(bench, ['diff', bench.id]);
  await diff.until(() => diff.exit);
  expect(diff.output).toContain('\x1b[32mtext␛[2J');
  const plain = inTerminal(bench, ['diff', bench.id], { NO_COLOR: '1' });
  await plain.until(() => plain.exit);
  expect(plain.output).not.toMatch(/\x1b\[3\dm/);

  for (const [reply, exitCode] of [
    ['\r', 1],
    ['y\r', 0],
  ]) {
    expect(bench.files.read('gone')).toBeUndefined();
    const restore = inTerminal(bench, ['restore', bench.id]);
    await restore.see(/remove evil␛\]0;title␇.*\[y\/N\]/);
    restore.press(reply);
    expect([(await restore.until(() => restore.exit)).exitCode, restore.title]).toEqual([exitCode, '']);
  }
  expect(bench.files.state()).toEqual(bench.before);
});
