import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../../scripts/offline/terminal.ts';
import { filesIn, scratchFolder } from '../support/files.js';
import { windowsWorld } from '../support/wine.js';

async function captured(seed) {
  const world = windowsWorld();
  world.files.write(seed);
  const [{ id }] = await world.snapshots('capture', '--json');
  return { ...world, id };
}

/** A Windows process that runs `script` and stays, until the function that it resolves with is called. */
async function hold({ start, top }, script) {
  const wait = `console.log('holding'); setInterval(() => fs.existsSync(${JSON.stringify(top.path('release'))}) && process.exit(), 20)`;
  const holder = start(['-e', `${script}; ${wait.replace('("/', '("Z:/')}`]);
  await until(() => holder.output().stdout.includes('holding'));
  return () => (top.write({ release: '' }), holder.ended);
}

test('every snapshots command works', async () => {
  const { files, snapshots, id } = await captured({ 'src/é 漢.txt': 'one\r\n', 'gone/a': '1', '.env': '1' });
  const before = files.state();
  files.sh('echo two > "src/é 漢.txt"; rm -r gone .env; echo 1 > new');
  const after = files.state();
  expect(await snapshots('list')).toContain(id);
  expect(await snapshots('diff', id)).toMatch(/^-one\r\n\+two$/m);
  expect(await snapshots('status', '--json')).toHaveLength(1);
  await snapshots('restore', id, '--yes');
  expect(files.state()).toEqual(before);
  await snapshots('redo', '--yes');
  expect(files.state()).toEqual(after);
  await snapshots('delete', id, '--yes');
  for (const command of ['gc', 'repair', 'verify']) await snapshots(command);
  expect(await snapshots('list')).not.toContain(id);
});

test('a read-only file is replaced or removed', async () => {
  const { files, snapshots, id } = await captured({ a: '1' });
  const before = files.state();
  files.sh('echo 2 > a; echo 2 > b; chmod 444 a b');
  await snapshots('restore', id, '--yes');
  expect(files.state()).toEqual(before);
});

test('an open file and a current folder are named, and all else is restored', async () => {
  const world = await captured({ 'open.log': '1', other: '1' });
  const { files, codexr, snapshots, id } = world;
  const before = files.state();
  files.write({ 'open.log': '2', other: '2', 'new/busy/a': '2' });
  const release = await hold(world, "fs.openSync('open.log', 'a'); process.chdir('new/busy')");
  const { code, stdout, stderr } = await codexr(['snapshots', 'restore', id, '--yes']);
  expect([code, ...['open.log', 'other', 'new/busy/a'].map(files.read)], stderr).toEqual([3, '2', '1', undefined]);
  for (const name of ['open.log', 'busy']) expect(stdout + stderr).toMatch(new RegExp(`${name}.*in use by another`));
  expect(stdout + stderr).not.toContain('changed during');
  await release();
  await snapshots('restore', id, '--yes');
  expect(files.state()).toEqual(before);
});

test('a database that is open keeps all its files', async () => {
  const header = 'SQLite format 3\0'.padEnd(512);
  const world = await captured({ 'dev.db': `${header}1` });
  const { files, codexr, id } = world;
  files.write({ 'dev.db': `${header}2`, 'dev.db-wal': 'rows' });
  const after = files.state();
  const release = await hold(world, "fs.openSync('dev.db', 'r+')");
  expect((await codexr(['snapshots', 'restore', id, '--yes'])).code).toBe(3);
  expect(files.state()).toEqual(after);
  await release();
});

test('a whole drive is treated like /', async () => {
  const { codexr } = windowsWorld();
  const drive = filesIn(scratchFolder());
  drive.write({ 'photos/a': '1', 'photos/b': '1' });
  const letter = join(process.env.WINEPREFIX, 'dosdevices/e:');
  fs.rmSync(letter, { force: true });
  fs.symlinkSync(drive.root, letter);
  onTestFinished(() => fs.rmSync(letter));
  const capture = async cwd => JSON.parse((await codexr(['snapshots', 'capture', '--json'], { cwd })).stdout);
  expect([await capture(drive.root), await capture(drive.path('photos'))]).toMatchObject([{ files: 0 }, { files: 2 }]);
});
