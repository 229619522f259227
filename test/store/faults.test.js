import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { basename, join } from 'node:path';
import { buildSync } from 'esbuild';
import { afterAll, describe, expect, test } from 'vitest';
import { makeScratch } from '../../scripts/offline/codex-home.ts';
import { setUp } from '../support/engine.js';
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
  async restore() {
    const { bench, id, first, second } = await scene();
    const check = async finished => {
      const restored = (await bench.redoStack()).length > 0;
      expect(bench.files.state()).toEqual(finished || restored ? first : second);
      if (restored) await bench.redo();
      expect(bench.files.state()).toEqual(second);
    };
    return { bench, method: 'apply', args: [await bench.plan(id)], check };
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

describe.each(Object.keys(OPERATIONS))('every Nth write of a %s', operation => {
  test.each(Object.keys(FAULTS))('%s', async fault => {
    let nth = 0;
    for (let reached = true; reached;) {
      const call = await OPERATIONS[operation]();
      const outcome = await FAULTS[fault](call, ++nth);
      reached = outcome.reached;
      await call.bench.engine.recover(call.bench.place);
      await call.bench.expectWhole();
      await call.check(outcome.finished);
      await call.bench.expectWhole();
    }
    expect(nth).toBeGreaterThan(4);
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
