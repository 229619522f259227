import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { basename, join } from 'node:path';
import { buildSync } from 'esbuild';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { makeScratch } from '../../scripts/offline/codex-home.ts';
import { disk } from '../../src/base/disk.ts';
import { setUp } from '../support/engine.js';
import { digestOf, expectedOf, thaw } from '../support/frozen.js';
import { DurableImage, errno, interceptWrites, tear } from '../support/faults.js';

const killedRun = join(makeScratch('faults'), 'killed-run.js');
buildSync({
  entryPoints: ['test/support/killed-run.js'],
  outfile: killedRun,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
afterAll(() => fs.rmSync(join(killedRun, '..'), { recursive: true }));

const FIRST =
  'echo 1 > edited; echo 1 > chmodded; mkdir -p gone/deep; echo 1 > gone/deep/f; echo 1 > swaps; mkdir swapped; echo 1 > swapped/f; ln -s a link; head -c 140000 /dev/urandom > long';
const SECOND =
  'echo 2 > edited; chmod 700 chmodded; rm -r gone swaps swapped; mkdir swaps new; echo 2 > swaps/f; echo 2 > swapped; echo 2 > new/f; ln -sfn b link; echo 2 >> long';

/** Two states on disk, the first with a snapshot. */
async function scene() {
  const bench = setUp({ watch: false });
  bench.files.sh(FIRST);
  const [first, id] = [bench.files.state(), await bench.capture()];
  bench.files.sh(SECOND);
  return { bench, id, first, second: bench.files.state() };
}

/** Each gives the call to make, and checks what must hold after it, finished or not. */
const OPERATIONS = {
  async 'first capture'() {
    const bench = setUp({ watch: false });
    bench.files.sh(FIRST);
    return {
      bench,
      method: 'captureByHand',
      args: [bench.place],
      check: finished => expectCaptured(bench, finished ? 1 : 0),
    };
  },
  async capture() {
    const { bench } = await scene();
    return {
      bench,
      method: 'captureByHand',
      args: [bench.place],
      check: finished => expectCaptured(bench, finished ? 2 : 1),
    };
  },
  restore: async () => restoring(await scene()),
  async 'restore with renames'() {
    const bench = setUp({ watch: false });
    bench.files.sh('mkdir -p app/node_modules; echo 1 > app/node_modules/unsaved; echo 1 > app/saved');
    const [first, id] = [bench.files.state(), await bench.turn('mkdir packages; mv app packages/web')];
    const call = await restoring({ bench, id, first, second: bench.files.state() });
    expect(call.args[0].renames).toHaveLength(1);
    return call;
  },
  async migration() {
    const bench = setUp({ workspace: 'notes', watch: false });
    // Two projects show all that three would.
    await thaw('store-1-projects', bench.home, bench.scratch, record => (record.label === 'partial' ? [] : record));
    const { listed: three, digests } = expectedOf('store-1-projects');
    const listed = three.filter(({ name }) => name !== 'partial');
    const check = async () => {
      const all = await bench.engine.list(bench.place, { all: true, steps: true });
      expect(all.map(({ id }) => id)).toEqual(listed.map(({ id }) => id));
      expect(await bench.redoStack()).toHaveLength(1);
      expect(fs.readdirSync(bench.storeRoot).filter(name => /^(log|packs|damaged)$/.test(name))).toEqual([]);
      await bench.restore(listed[0].id);
      expect(digestOf(bench.files.state())).toBe(digests[listed[0].id]);
    };
    return { bench, method: 'recover', args: [bench.place], check };
  },
  async gc() {
    const { bench, id, first } = await scene();
    await bench.engine.remove(bench.place, await bench.capture());
    const check = async () => {
      await bench.collect();
      await bench.restore(id);
      expect(bench.files.state()).toEqual(first);
    };
    return { bench, method: 'collect', args: [basename(bench.store)], check };
  },
};

async function restoring({ bench, id, first, second }) {
  const check = async finished => {
    const restored = (await bench.redoStack()).length > 0;
    expect(bench.files.state()).toEqual(finished || restored ? first : second);
    if (restored) await bench.redo();
    expect(bench.files.state()).toEqual(second);
  };
  return { bench, method: 'apply', args: [await bench.plan(id)], check };
}

/** Enough files for one barrier a volume to take the place of their own syncs. */
async function restoreOfMany() {
  const bench = setUp({ watch: false });
  const write = content => Object.fromEntries(Array.from({ length: 36 }, (_, i) => [`d${i % 3}/f${i}`, content + i]));
  bench.files.write(write('first'));
  const [first, id] = [bench.files.state(), await bench.capture()];
  bench.files.write(write('second'));
  return restoring({ bench, id, first, second: bench.files.state() });
}

async function expectCaptured(bench, atLeast) {
  expect((await bench.engine.list(bench.place)).length).toBeGreaterThanOrEqual(atLeast);
  const [state, id] = [bench.files.state(), await bench.capture()];
  bench.files.sh('rm -r ./*');
  await bench.restore(id);
  expect(bench.files.state()).toEqual(state);
}

/** `fault` throws to fail a write. Gives whether the Nth write was reached, and whether the call finished. */
async function inProcess({ bench, method, args }, nth, fault, after) {
  let writes = 0;
  const restore = interceptWrites((...write) => fault(++writes - nth, write), after);
  const [{ status }] = await Promise.allSettled([bench.engine[method](...args)]);
  restore();
  return { reached: writes >= nth, finished: status === 'fulfilled' };
}

const powerCut = namesSurvive => async (call, nth) => {
  const image = new DurableImage(call.bench.scratch);
  const dead = distance => {
    if (distance >= 0) throw errno('EPOWER');
  };
  const outcome = await inProcess(call, nth, dead, (...write) => image.wrote(...write));
  if (namesSurvive) image.persistNames();
  image.cutPower();
  call.bench.engine = call.bench.open();
  return outcome;
};

const FAULTS = {
  // The same engine carries on afterwards, as a resident one would.
  'fails once': (call, nth) =>
    inProcess(call, nth, (distance, write) => {
      if (distance !== 0) return;
      tear(...write);
      throw errno('EIO');
    }),
  'fills the disk': (call, nth) =>
    inProcess(call, nth, (distance, [name]) => {
      if (distance >= 0 && ['write', 'create', 'mkdir', 'symlink'].includes(name)) throw errno('ENOSPC');
    }),
  'is killed'({ bench, method, args }, nth) {
    const { signal, status, stderr } = spawnSync(process.execPath, [
      killedRun,
      JSON.stringify({ codexHome: bench.home, method, args, nth }),
    ]);
    expect(signal ?? status, String(stderr)).toBeOneOf(['SIGKILL', 0]);
    return { reached: signal !== null, finished: signal === null };
  },
  'loses all that was not synced': powerCut(false),
  'loses the unsynced contents of files': powerCut(true),
};

/** Gives whether the Nth write was reached. */
async function survives(operation, fault, nth) {
  const call = await operation();
  const { reached, finished } = await FAULTS[fault](call, nth);
  await call.bench.engine.recover(call.bench.place);
  await call.bench.expectWhole();
  await call.check(finished);
  await call.bench.expectWhole();
  return reached;
}

describe.each(Object.keys(OPERATIONS))('every Nth write of a %s', operation => {
  test.each(Object.keys(FAULTS))('%s', { timeout: 600_000 }, async fault => {
    let nth = 1;
    while (await survives(OPERATIONS[operation], fault, nth)) nth++;
    expect(nth).toBeGreaterThan(4);
  });
});

describe.runIf(process.platform === 'linux')('a power cut in a restore of many files', () => {
  test.each(Object.keys(FAULTS).filter(fault => fault.startsWith('loses')))('%s', async fault => {
    // The barrier is used only while little is unwritten, and the image stands in for the disk that it would flush.
    const { readFileSync } = fs;
    const idle = vi.spyOn(fs, 'readFileSync');
    idle.mockImplementation((path, ...rest) =>
      path === '/proc/meminfo' ? 'Dirty: 0 kB' : readFileSync(path, ...rest),
    );
    const barrier = vi.spyOn(disk, 'syncVolume').mockResolvedValue(true);
    onTestFinished(() => [idle, barrier].forEach(spy => spy.mockRestore()));
    const [{ bench, args }, writes] = [await restoreOfMany(), []];
    await bench.engine.apply(...args).finally(interceptWrites(name => writes.push(name)));
    expect(writes.filter(name => name === 'syncVolume')).toHaveLength(2);
    // Between two syncs one file's write is like the next one's.
    const isNearSync = at => writes.slice(Math.max(0, at - 2), at + 2).some(name => name.startsWith('sync'));
    for (let at = 0; at <= writes.length; at++)
      if (isNearSync(at) || at % 10 === 0) await survives(restoreOfMany, fault, at + 1);
  });
});

describe('every Nth write of a gc that has room for one block at a time', () => {
  const { statfsSync } = fs;
  async function cramped() {
    vi.restoreAllMocks();
    const call = await OPERATIONS.gc();
    vi.spyOn(fs, 'statfsSync').mockImplementation(path => ({ ...statfsSync(path), bavail: 0 }));
    return { ...call, check: () => (vi.restoreAllMocks(), call.check()) };
  }

  test.each(Object.keys(FAULTS).filter(fault => fault !== 'is killed'))('%s', async fault => {
    onTestFinished(() => vi.restoreAllMocks());
    const [{ bench, args }, writes] = [await cramped(), []];
    await bench.engine.collect(...args).finally(interceptWrites(name => writes.push(name)));
    expect(writes).toContain('truncate');
    for (let nth = 1; await survives(cramped, fault, nth);) nth++;
  });
});

test('recovery leaves alone what the user changed after the kill', async () => {
  const { bench, id, first } = await scene();
  let renames = 0;
  const restore = interceptWrites(name => {
    if ((renames += Number(name === 'rename')) > 1) throw errno('EPOWER');
  });
  await expect(bench.restore(id)).rejects.toThrow('Undoing the restore failed too');
  restore();
  bench.files.write({ long: 'mine', edited: 'mine too' });
  const { stderr } = await bench.cli('list');
  expect(stderr).toMatch(/interrupted restore was finished.*left alone: .*edited, .*long/);
  expect(bench.files.state()).toEqual({ ...first, long: expect.any(String), edited: expect.any(String) });
  expect(['long', 'edited'].map(bench.files.read)).toEqual(['mine', 'mine too']);
});

test('a file that is written to during a restore is left alone, and named', async () => {
  const { bench, id } = await scene();
  const restore = interceptWrites(name => name === 'symlink' && bench.files.write({ edited: '3\n' }));
  const outcome = await bench.restore(id).finally(restore);
  expect([outcome.edited, bench.files.read('edited')]).toEqual(['gap: changed-meanwhile', '3\n']);
});

test('one file that cannot be replaced is named, and the rest is put back', async () => {
  const { bench, id, second } = await scene();
  const restore = interceptWrites((name, [, to]) => {
    if (name === 'rename' && to === bench.files.path('long')) throw errno('EBUSY');
  });
  await expect(bench.restore(id).finally(restore)).rejects.toThrow(/Cannot restore .*long: EBUSY.*No file was changed/);
  expect(bench.files.state()).toEqual(second);
  expect(await bench.redoStack()).toEqual([]);
});
