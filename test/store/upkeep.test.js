import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { isLocked, takeLock } from '../../src/base/lock.ts';
import { toBytePath } from '../../src/base/paths.ts';
import { tidyUp } from '../../src/session/retention.ts';
import { encodeFrame } from '../../src/store/frames.ts';
import { recordFrame } from '../../src/store/store.ts';
import { runCli, setUp } from '../support/engine.js';
import { errno, interceptWrites } from '../support/faults.js';
import { filesIn, stateOf } from '../support/files.js';
import { canMount, privateVolume } from '../support/volumes.js';

const [MB, DAY] = [1_000_000, 24 * 60 * 60 * 1000];
const THREAD = '01900000-0000-7000-8000-000000000000';

const bytesIn = folder =>
  fs.readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + fs.statSync(join(folder, name)).size, 0);
const tidy = ({ engine, home, place }, deleted) => tidyUp({ engine, home }, place, deleted);
const count = async ({ engine, place }) => (await engine.list(place)).length;

describe('a conversation whose rollout is missing', () => {
  async function recorded() {
    const bench = setUp({ watch: false });
    await bench.turn(() => bench.files.write({ big: randomBytes(MB) }), { thread: THREAD, keptBy: THREAD });
    bench.files.sh('rm big');
    const start = Date.now();
    onTestFinished(() => vi.useRealTimers());
    const onDay = async day => {
      vi.setSystemTime(start + day * DAY);
      // Otherwise a process of its own would see to all projects.
      fs.rmSync(join(bench.storeRoot, 'tidied'), { force: true });
      await tidy(bench);
      return count(bench);
    };
    return { bench, onDay };
  }

  test('keeps its snapshots for 14 days from when that was noticed', async () => {
    const { bench, onDay } = await recorded();
    expect([await onDay(100), await onDay(113.9), await onDay(114.1)]).toEqual([1, 1, 0]);
    expect(bytesIn(join(bench.store, 'packs'))).toBe(0);
  });

  test('has 14 days anew if the rollout was back in between', async () => {
    const { bench, onDay } = await recorded();
    await onDay(0);
    filesIn(bench.home).write({ [`sessions/2025/01/01/rollout-2025-01-01T00-00-00-${THREAD}.jsonl`]: '' });
    await onDay(10);
    fs.rmSync(join(bench.home, 'sessions'), { recursive: true });
    expect([await onDay(20), await onDay(33), await onDay(35)]).toEqual([1, 1, 0]);
  });

  test('is freed at once if the user has just deleted it, even if the project is briefly in use', async () => {
    const { bench } = await recorded();
    const release = takeLock(join(bench.store, 'store.lock'), 'shared');
    const { tidy: real } = bench.engine;
    vi.spyOn(bench.engine, 'tidy').mockImplementationOnce((...args) => real(...args).finally(release));
    await tidy(bench, THREAD);
    expect([await count(bench), bytesIn(join(bench.store, 'packs'))]).toEqual([0, 0]);
  });
});

test.each(['one folder', 'five folders'])('five launches with no prompt in %s keep only the last', async where => {
  const { scratch, storeRoot } = setUp();
  for (let launch = 0; launch < 5; launch++) {
    const bench = setUp({ scratch, workspace: where === 'one folder' ? 'project' : `p${launch}`, watch: false });
    for (let file = 0; file < 4; file++) bench.files.write({ [file]: randomBytes(10 * MB) });
    await bench.engine.warm(bench.place);
    await tidy(bench);
    await bench.engine.close();
  }
  expect(bytesIn(storeRoot)).toBeLessThan(45 * MB);
});

test('ten lines inserted one by one at the top of 10 MB cost about ten chunks', async () => {
  const bench = setUp({ watch: false });
  let text = randomBytes(7.5 * MB).toString('base64');
  bench.files.write({ text });
  await bench.capture();
  const before = bytesIn(bench.store);
  for (let line = 0; line < 10; line++) {
    bench.files.write({ text: (text = `line ${line}\n${text}`) });
    await bench.capture();
  }
  expect(bytesIn(bench.store) - before).toBeLessThan(1.5 * MB);
});

describe('housekeeping', () => {
  /** Some of a pack is deleted, and the rest has to be copied. */
  async function owing() {
    const bench = setUp({ watch: false });
    bench.files.write({ stays: randomBytes(15 * MB), goes: randomBytes(2 * MB) });
    const first = await bench.capture();
    bench.files.sh('rm goes');
    const [kept, state] = [await bench.capture(), bench.files.state()];
    await bench.engine.remove(bench.place, first);
    const expectKept = async () => {
      await bench.expectWhole();
      bench.files.sh('rm -f ./*');
      await bench.restore(kept);
      expect(bench.files.state()).toEqual(state);
    };
    return { bench, expectKept };
  }

  test.each(['this process', 'another'])('gives way to a turn of %s, and goes on later', async whose => {
    const { bench, expectKept } = await owing();
    const engine = whose === 'another' ? bench.open() : bench.engine;
    let turn;
    const end = interceptWrites((name, [path]) => {
      if (name === 'create' && path.endsWith('.pack')) turn ??= bench.record('turn', 't', { engine });
    });
    await bench.engine.tidy(basename(bench.store)).finally(end);
    await turn;
    expect(bytesIn(bench.store)).toBeGreaterThan(17 * MB);
    await bench.engine.tidy(basename(bench.store));
    expect(bytesIn(bench.store)).toBeLessThan(15.5 * MB);
    await expectKept();
  });

  test('does not wait for a project that is in use', async () => {
    const { bench } = await owing();
    onTestFinished(takeLock(join(bench.store, 'store.lock'), 'shared'));
    await bench.engine.tidy(basename(bench.store));
    expect(bytesIn(bench.store)).toBeGreaterThan(17 * MB);
  });

  test('leaves a plan that the user is still looking at', async () => {
    const bench = setUp({ watch: false });
    bench.files.write({ a: '1' });
    const id = await bench.turn('echo 2 > a');
    bench.files.write({ mine: 'mine' });
    const plan = await bench.plan(id);
    bench.files.write({ later: randomBytes(15 * MB), more: randomBytes(15 * MB), most: randomBytes(15 * MB) });
    await bench.engine.warm(bench.place);
    await bench.engine.tidy(basename(bench.store));
    await bench.collect(bench.open());
    await bench.apply(plan);
    expect(['a', 'mine'].map(bench.files.read)).toEqual(['1', 'mine']);
  });

  test('that dies after removing the pack of a running process does not fail its next snapshot', async () => {
    const { bench, expectKept } = await owing();
    let isRetired = false;
    const end = interceptWrites((name, [path]) => {
      if (isRetired) throw errno('EPOWER');
      isRetired = name === 'unlink' && path.endsWith('.pack');
    });
    await expect(bench.collect(bench.open()).finally(end)).rejects.toThrow('EPOWER');
    bench.files.write({ next: 'next' });
    await bench.capture({ sweep: false });
    await expectKept();
  });
});

test('gc that races captures and restores in the same project loses nothing', async () => {
  const bench = setUp();
  bench.files.sh('git init -q .');
  const run = async (cwd, ...args) => {
    const result = await runCli([...args, '--json'], { cwd, home: bench.home });
    expect(result.code, `${args}: ${result.stderr}`).toBe(0);
    return result.json.at(-1);
  };
  const work = async name => {
    const files = filesIn(bench.files.path(name));
    const cli = (...args) => run(files.root, ...args);
    for (let round = 0; round < 2; round++) {
      files.write({ own: randomBytes(200_000), shared: `round ${round}` });
      const [before, { id }] = [files.state(), await cli('capture')];
      files.write({ own: randomBytes(200_000), added: name });
      const after = files.state();
      await cli('restore', id, '--yes');
      expect(files.state()).toEqual(before);
      await cli('delete', id, '--yes');
      await cli('redo', '--yes');
      expect(files.state()).toEqual(after);
    }
  };
  let [isWorking, collections] = [true, 0];
  const collect = async () => {
    for (; isWorking; collections++) await run(bench.files.root, 'gc');
  };
  await Promise.all([Promise.all(['a', 'b', 'c'].map(work)).finally(() => (isWorking = false)), collect()]);
  expect([fs.readdirSync(join(bench.storeRoot, 'projects')).length, collections > 2]).toEqual([1, true]);
  await bench.expectWhole();
});

describe('a process that holds a project', () => {
  async function holding(bench, ...names) {
    const hold = `for (const path of process.argv.slice(1)) require('fs-native-extensions').tryLock(fs.openSync(path, 'a+'));
      console.log('held'); setInterval(() => {}, 1000)`;
    const holder = spawn(process.execPath, ['-e', hold, ...names.map(name => join(bench.store, name))]);
    onTestFinished(() => holder.kill('SIGKILL'));
    await once(holder.stdout, 'data');
    return holder;
  }

  test.runIf(process.platform === 'linux').each(['store.lock', 'log.lock'])(
    'by %s is named, and the wait can be left',
    async name => {
      const bench = setUp();
      await bench.capture();
      const holder = await holding(bench, name);
      const causes = [];
      const engine = bench.open({ progress: cause => causes.push(cause) });
      const waiting = engine.captureByHand(bench.place);
      await vi.waitUntil(() => causes.at(-1)?.includes(`another codexr in this project (pid ${holder.pid})`), 60_000);
      holder.kill('SIGSTOP');
      await vi.waitUntil(() => causes.at(-1).includes(`(pid ${holder.pid}) is suspended`), 60_000);
      await engine.cancel();
      await expect(waiting).rejects.toMatchObject({ code: 'cancelled' });
    },
  );

  test.runIf(process.platform === 'linux')('and is suspended holds up no other project', async () => {
    const held = setUp({ workspace: 'held' });
    await held.capture();
    (await holding(held, 'store.lock', 'log.lock', 'restore.lock')).kill('SIGSTOP');
    const causes = [];
    const bench = setUp({ scratch: held.scratch });
    bench.engine = bench.open({ progress: cause => causes.push(cause) });
    await bench.engine.warm(bench.place);
    await tidy(bench);
    await bench.restore(await bench.turn('echo 1 > a'));
    expect(causes.filter(cause => cause.startsWith('Waiting'))).toEqual([]);
    const { code, json, stderr } = await bench.cli('list', '--all', '--json');
    expect([code, json.length, stderr]).toEqual([0, 2, expect.stringMatching(/Passed over .*held.*is suspended/)]);
  });
});

test('a diff that waits for its pager holds no lock', async () => {
  const bench = setUp({ watch: false });
  const id = await bench.capture();
  bench.files.write({ long: 'a line\n'.repeat(100_000) });
  const fifo = join(bench.scratch, 'pager');
  bench.files.sh(`mkfifo ${fifo}`);
  const prefix = ['sh', '-c', 'exec "$@" > "$0"', fifo];
  const diff = runCli(['diff', id], { cwd: bench.files.root, home: bench.home, prefix });
  const pager = await fs.promises.open(fifo);
  await pager.read(Buffer.alloc(100));
  await vi.waitUntil(() => !isLocked(join(bench.store, 'store.lock'), 'exclusive'), 60_000);
  await pager.close();
  await diff;
});

test("a project's work opens no file of another, and its gc leaves the other's cache", async () => {
  const other = setUp({ workspace: 'other', watch: false });
  other.files.write({ a: '1' });
  const id = await other.capture();
  await other.engine.close();
  const record = await other.inStore(({ ledger }) => ledger.snapshots.get(id));
  const many = Array.from({ length: 2000 }, (_, i) => encodeFrame(recordFrame({ ...record, id: `copy${i}` })));
  fs.appendFileSync(join(other.store, 'log'), Buffer.concat(many));
  const caches = stateOf(join(other.store, 'cache'));
  expect(Object.keys(caches)).toHaveLength(1);

  const bench = setUp({ scratch: other.scratch, watch: false });
  const spies = ['openSync', 'readFileSync', 'readdirSync'].map(name => vi.spyOn(fs, name));
  onTestFinished(() => spies.forEach(spy => spy.mockRestore()));
  await bench.engine.warm({ roots: [toBytePath(bench.files.root)] });
  await tidy(bench);
  await bench.restore(await bench.turn('echo 1 > a'));
  await bench.engine.list(bench.place);
  const opened = spies.flatMap(spy => spy.mock.calls.map(([path]) => String(path)));
  expect([other.store, bench.store].map(store => opened.some(path => path.startsWith(store)))).toEqual([false, true]);
  await bench.collect();
  expect(stateOf(join(other.store, 'cache'))).toEqual(caches);
});

describe.runIf(canMount)('on a small disk of its own', () => {
  async function onVolume() {
    const bench = setUp();
    const volume = await privateVolume(bench.home, '16m');
    const cli = (...args) => runCli(args, { home: bench.home, prefix: volume.prefixIn(bench.files.root) });
    const capture = async () => (await cli('capture', '--json')).json[0].id;
    return { files: bench.files, volume, cli, capture };
  }

  test.each([1, 9])('gc frees space when not a byte is left, and %i of 10 files in one pack must stay', async kept => {
    const { files, volume, cli, capture } = await onVolume();
    for (let file = 0; file < 100; file++) files.write({ [`f${file}`]: randomBytes(60_000) });
    const first = await capture();
    for (let file = 0; file < 100; file++) if (file % 10 >= kept) fs.rmSync(files.path(`f${file}`));
    const [state, second] = [files.state(), await capture()];
    volume.fill();
    files.write({ more: randomBytes(100_000) });
    expect(await cli('capture')).toMatchObject({ code: 1, stderr: expect.stringMatching(/ENOSPC|full/) });
    for (const args of [['list'], ['status'], ['verify'], ['diff', second], ['delete', first, '--yes']])
      expect(await cli(...args)).toMatchObject({ code: 0 });
    volume.fill();
    expect(await cli('gc')).toMatchObject({ code: 0, stderr: '' });
    expect(volume.freeBytes()).toBeGreaterThan((10 - kept) * 550_000);
    volume.sh('rm "$0/filler"');
    files.sh('rm ./*');
    await cli('restore', second, '--yes');
    expect(files.state()).toEqual(state);
  });

  test('reading commands work once it is read-only, and the others name the cause', async () => {
    const { files, volume, cli, capture } = await onVolume();
    files.write({ a: '1\n' });
    const id = await capture();
    files.write({ a: '2\n' });
    volume.sh('mount -o remount,ro,bind "$0"');
    for (const args of [['list'], ['status'], ['verify'], ['diff', id], ['restore', id, '-n'], ['gc', '-n']])
      expect(await cli(...args)).toMatchObject({ code: 0 });
    for (const args of [['capture'], ['restore', id, '--yes'], ['gc']])
      expect(await cli(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining('read-only') });
    expect(files.read('a')).toBe('2\n');
  });
});
