import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fromWindowsPath, toWindowsPath } from '../../src/base/paths.ts';
import { runCli, setUp } from '../support/engine.js';
import { filesIn, stateOf } from '../support/files.js';

const packsOf = ({ store }) => fs.readdirSync(join(store, 'packs')).map(name => join(store, 'packs', name));
const packBytes = bench => packsOf(bench).reduce((sum, pack) => sum + fs.statSync(pack).size, 0);

function flipByte(path, fraction = 0.5) {
  const bytes = fs.readFileSync(path);
  bytes[Math.floor(bytes.length * fraction)] ^= 0xff;
  fs.writeFileSync(path, bytes);
}

describe.each([
  ['a flipped byte', flipByte],
  ['a pack cut short', path => fs.truncateSync(path, 1000)],
  ['a missing pack', fs.unlinkSync],
])('%s', (_, damage) => {
  async function damaged() {
    const bench = setUp();
    bench.files.write({ a: 'small', big: randomBytes(600_000), z: 'small too' });
    const id = await bench.capture();
    damage(packsOf(bench)[0]);
    return { bench, id };
  }

  test('fails the restore with the workspace unchanged, and stops gc', async () => {
    const { bench, id } = await damaged();
    bench.files.sh('echo 2 > a; rm big; echo new > new');
    const before = bench.files.state();
    expect(await bench.cli('restore', id, '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('missing or damaged'),
    });
    expect(bench.files.state()).toEqual(before);
    expect(await bench.cli('verify')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`Snapshot ${id} is damaged`),
    });
    const packs = packsOf(bench);
    expect((await bench.cli('gc')).code).toBe(1);
    expect(packsOf(bench)).toEqual(packs);
    await bench.cli('delete', id, '--yes');
    expect([(await bench.cli('gc')).code, (await bench.cli('verify')).code]).toEqual([0, 0]);
  });

  test('is healed by the next snapshot, once found', async () => {
    const { bench } = await damaged();
    await bench.cli('verify');
    await bench.capture();
    await bench.expectWhole();
  });
});

test('a file whose stored copy has rotted is saved again before it is overwritten', async () => {
  const bench = setUp();
  const empty = await bench.capture();
  bench.files.write({ big: randomBytes(600_000) });
  const before = bench.files.state();
  await bench.capture();
  flipByte(packsOf(bench)[0]);
  await bench.restore(empty);
  await bench.redo();
  expect(bench.files.state()).toEqual(before);
});

test('damage in the log costs only its own entry, and stops gc', async () => {
  const bench = setUp();
  const ids = [];
  for (const content of ['1', '2', '3']) ids.push((bench.files.write({ a: content }), await bench.capture()));
  const log = join(bench.store, 'log');
  flipByte(log, fs.readFileSync(log).indexOf(ids[1]) / fs.statSync(log).size);
  expect((await bench.cli('list', '--json')).json.map(({ id }) => id)).toEqual([ids[0], ids[2]]);
  expect(await bench.cli('verify')).toMatchObject({ code: 1, stdout: expect.stringContaining('log is damaged') });
  expect(await bench.cli('gc')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was deleted') });
  expect((await bench.cli('restore', ids[0], '--yes')).code).toBe(0);
  expect(bench.files.read('a')).toBe('1');
});

test('the store is private whatever the umask, is created on first need, and refuses a newer format', async () => {
  const bench = setUp();
  bench.files.write({ a: '1' });
  for (const command of ['list', 'status', 'verify', 'gc']) expect((await bench.cli(command)).code).toBe(0);
  expect(fs.existsSync(bench.home)).toBe(false);
  await runCli(['capture'], {
    cwd: bench.files.root,
    home: bench.home,
    prefix: ['sh', '-c', 'umask 0; exec "$@"', '-'],
  });
  expect(new Set(Object.values(stateOf(bench.home)).map(entry => entry.split(' ', 2).join(' ')))).toEqual(
    new Set(['folder 700', 'file 600']),
  );

  fs.writeFileSync(join(bench.storeRoot, 'format'), 'codexr-store 3\n');
  const before = stateOf(bench.home);
  for (const command of ['capture', 'list', 'gc'])
    expect(await bench.cli(command)).toMatchObject({ code: 1, stderr: expect.stringContaining('Upgrade codexr') });
  expect(stateOf(bench.home)).toEqual(before);
});

test('gc frees what only deleted snapshots held, out of a shared pack', async () => {
  const bench = setUp();
  bench.files.write({ stays: randomBytes(100_000), goes: randomBytes(2_000_000) });
  const first = await bench.capture();
  bench.files.sh('rm goes');
  const [second, state] = [await bench.capture(), bench.files.state()];
  await bench.engine.remove(bench.place, first);
  await bench.collect();
  expect(packBytes(bench)).toBeLessThan(110_000);
  bench.files.sh('rm stays');
  await bench.restore(second);
  expect(bench.files.state()).toEqual(state);
});

test('a database that changes by one page grows the store by about one chunk', async () => {
  const bench = setUp();
  const database = randomBytes(15_000_000);
  bench.files.write({ 'app.db': database });
  await bench.capture();
  const before = packBytes(bench);
  for (let turn = 1; turn <= 5; turn++)
    await bench.turn(() =>
      bench.files.write({ 'app.db': database.fill(turn, turn * 1_000_000, turn * 1_000_000 + 4096) }),
    );
  expect((packBytes(bench) - before) / 5).toBeLessThan(140_000);
});

test('eight processes and gc on one store lose nothing', async () => {
  const bench = setUp();
  const shared = randomBytes(200_000);
  const work = async worker => {
    const files = filesIn(join(bench.scratch, `w${worker}`));
    const cli = async (...args) => {
      const result = await runCli([...args, '--json'], { cwd: files.root, home: bench.home });
      expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/^(codexr: Waiting .*\n)*$/) });
      return result.json.at(-1);
    };
    files.write({ shared, own: `first of ${worker}` });
    const [before, { id }] = [files.state(), await cli('capture')];
    files.write({ shared: 'replaced', own: randomBytes(50_000) });
    const after = files.state();
    await cli('delete', (await cli('capture')).id, '--yes');
    await cli('gc');
    await cli('restore', id, '--yes');
    expect(files.state()).toEqual(before);
    await cli('redo', '--yes');
    expect(files.state()).toEqual(after);
  };
  await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map(work));
  await bench.expectWhole();
});

test("a live process's lock is waited for, and a dead one's is not", async () => {
  const bench = setUp();
  await bench.capture();
  const hold =
    'require("fs-native-extensions").tryLock(fs.openSync(process.argv[1], "r+")); console.log("held"); setInterval(() => {}, 1000)';
  const holder = spawn(process.execPath, ['-e', hold, join(bench.store, 'store.lock')]);
  await once(holder.stdout, 'data');
  const order = [];
  const waiting = bench.capture().then(() => order.push('captured'));
  await setUp().cli('capture');
  order.push('killed');
  holder.kill('SIGKILL');
  await waiting;
  expect(order).toEqual(['killed', 'captured']);
});

test('a real limit on writing names its cause, and loses nothing', async () => {
  const bench = setUp();
  bench.files.write({ a: '1', big: randomBytes(2_000_000) });
  const limited = (...args) =>
    runCli(args, { cwd: bench.files.root, home: bench.home, prefix: ['sh', '-c', 'ulimit -f 500; exec "$@"', '-'] });
  expect(await limited('capture')).toMatchObject({ code: 1, stderr: expect.stringContaining('EFBIG') });
  expect(packBytes(bench)).toBe(0);
  const id = await bench.capture();
  bench.files.sh('echo 2 > a; rm big');
  const before = bench.files.state();
  expect(await limited('restore', id, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/big: EFBIG.*No file was changed/),
  });
  expect(bench.files.state()).toEqual(before);
  await bench.expectWhole();
});

test.each([
  ['c:\\src\\a b', '/C:/src/a b', 'C:\\src\\a b'],
  ['D:\\', '/D:/', 'D:\\'],
  ['\\\\server\\share\\dir', '/\\\\server\\share/dir', '\\\\server\\share\\dir'],
])('the Windows path %s has one spelling', (native, stored, back) => {
  expect(fromWindowsPath(native)).toBe(stored);
  expect(toWindowsPath(stored.replace(/\/$/, ''))).toBe(back);
});
