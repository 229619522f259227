import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { setUp } from '../support/engine.js';
import { scratchFolder } from '../support/files.js';

/** A real file system of its own, which takes root and a kernel that offers it. */
function mountTmpfs(folder, options, skip) {
  fs.mkdirSync(folder);
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', options, 'tmpfs', folder]).status !== 0)
    skip(`cannot mount a tmpfs with ${options}`);
  onTestFinished(() => execFileSync('umount', ['--lazy', folder]));
}

test('a full workspace disk fails the restore by name, with nothing changed', async ({ skip }) => {
  const scratch = scratchFolder();
  mountTmpfs(join(scratch, 'project'), 'size=1m', skip);
  const { files, capture, cli } = setUp({ scratch });
  files.write({ a: '1', big: randomBytes(700_000) });
  const id = await capture();
  files.sh('echo 2 > a; rm big; head -c 700000 /dev/urandom > other');
  const before = files.state();
  expect(await cli('restore', id, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/big: ENOSPC.*No file was changed/),
  });
  expect(files.state()).toEqual(before);
});

test('a full store disk fails capture and restore, and both work once there is room', async ({ skip }) => {
  const scratch = scratchFolder();
  mountTmpfs(join(scratch, 'home'), 'size=1m', skip);
  const bench = setUp({ scratch });
  bench.files.write({ a: '1' });
  const [id, first] = [await bench.capture(), bench.files.state()];
  bench.files.write({ a: '2', big: randomBytes(2_000_000) });
  const second = bench.files.state();
  await expect(bench.capture()).rejects.toThrow('ENOSPC');
  await expect(bench.restore(id)).rejects.toThrow('ENOSPC');
  expect(bench.files.state()).toEqual(second);
  execFileSync('mount', ['-o', 'remount,size=8m', bench.home]);
  await bench.restore(id);
  expect(bench.files.state()).toEqual(first);
  await bench.redo();
  expect(bench.files.state()).toEqual(second);
  await bench.expectWhole();
});
