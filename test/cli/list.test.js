import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, setUp } from '../support/engine.js';
import { inTerminal } from '../support/snapshots-terminal.js';

test('list -- PATH gives the prompts that changed a file or a folder, or moved it', async () => {
  const { cli, files, turn } = setUp();
  const ids = [await turn('mkdir d; echo 1 > d/a'), await turn('echo 2 > b')];
  files.write({ 'd/a': 'mine\n' });
  ids.push(await turn('echo 3 > d/c'), await turn('mv d/a e'));
  const listed = async path => (await cli('list', '--json', '--', path)).json.map(({ id }) => ids.indexOf(id));
  expect([await listed('d/a'), await listed('d'), await listed('e'), await listed('none')]).toEqual([
    [0, 3],
    [0, 2, 3],
    [3],
    [],
  ]);
});

test('list groups by conversation, marks what was abandoned, and fits the terminal', async () => {
  const bench = setUp();
  await bench.turn('echo > a', { label: 'first' });
  await bench.turn('echo > b', { thread: 'B', label: `other ${'漢字'.repeat(60)}` });
  const wrong = await bench.turn('echo > c', { label: 'wrong way' });
  await bench.apply(bench.plan(wrong), { thread: 'A2', from: 'A', beforeTurn: 'turn-3' });
  await bench.turn('echo > d', { thread: 'A2', label: 'right way' });
  const list = inTerminal(bench, ['list'], {}, { columns: 64 });
  await list.until(() => list.exit);
  expect(
    list.output
      .replace(/\x1b\[[\d;]*m/g, '')
      .trim()
      .split('\r\n')
      .map(row => row.replace(/.* file +/, '')),
  ).toEqual([
    'Conversation B',
    expect.stringMatching(/^other [漢字]{8,11}…$/),
    '',
    'Conversation A',
    'first',
    '(abandoned) wrong way',
    'restore: before a restore',
    'right way',
  ]);
  expect((await bench.cli('list', '--json')).json.filter(({ abandoned }) => abandoned)).toMatchObject([
    { id: wrong, conversation: 'A' },
  ]);
});

test('status and gc --dry-run say where the space goes', async () => {
  const { cli, files, turn, home, store } = setUp();
  await turn('echo > small', { label: 'little' });
  await turn(() => files.write({ big: randomBytes(2 << 20) }), { thread: 'B', label: 'much' });
  files.write({ '../other/data': randomBytes(1 << 20) });
  const other = (...args) => runCli(args, { cwd: files.path('../other'), home });
  const { id } = (await other('capture', '--json')).json[0];
  const [status] = (await cli('status', '--json')).json;
  expect(status).toMatchObject({
    snapshotsInAll: 3,
    projects: [{ current: true, bytes: status.projectBytes }, { current: false }],
    conversations: [{ prompt: 'much', prompts: 1 }, { prompt: 'little' }],
    largest: [{ path: files.path('big'), bytes: 2 << 20 }],
  });
  expect(status.bytesOnDisk).toBeGreaterThan(3 << 20);

  await other('delete', id, '--yes');
  expect((await cli('gc', '--dry-run')).stdout).toMatch(/1\.0 MB +other-[^]*Would drop/);
  // The plain status reads no tree, so it does without the packs.
  fs.rmSync(join(store, 'packs'), { recursive: true });
  expect((await cli('status')).stdout).toMatch(/1\.0 MB +other-[^]*2\.0 MB +1 prompt +much[^]*2\.0 MB +big/);
});
