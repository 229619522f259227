import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { toBytePath } from '../../src/base/paths.ts';
import { isRacy } from '../../src/scan/clocks.ts';
import { Stamps } from '../../src/scan/stamps.ts';
import { inotifyLimit, Watcher } from '../../src/scan/watcher.ts';
import { setUp } from '../support/engine.js';

afterEach(() => vi.restoreAllMocks());

/** A warm engine in whose workspace no stamp is fresh enough to be read again anyway. */
async function warmed(script, options) {
  const bench = setUp(options);
  bench.files.sh(`${script}; sleep 0.03`);
  await bench.capture();
  const stored = id => bench.inStore(({ ledger }) => ledger.snapshots.get(id));
  bench.stored = stored;
  bench.take = async (sweep, engine = bench.engine) => {
    const { id, swept } = await engine.captureByHand(bench.place, undefined, sweep);
    return { snapshot: await stored(id), swept };
  };
  bench.fromScratch = async () => {
    fs.rmSync(`${bench.store}/cache`, { recursive: true, force: true });
    return (await bench.take(true, bench.open({ watch: false }))).snapshot.tree;
  };
  return bench;
}

async function expectSameAsSweep(bench, swept) {
  const taken = await bench.take(false);
  expect([taken.snapshot.tree, taken.swept]).toEqual([await bench.fromScratch(), swept]);
}

describe.runIf(process.platform === 'linux')('the watcher gives the same snapshot as a sweep', () => {
  test('after plain edits, without sweeping', async () => {
    const bench = await warmed('mkdir -p a/b; echo 1 > a/b/f; echo 1 > g');
    bench.files.sh('echo 2 > a/b/f; rm g; echo > a/new; chmod 700 a/b');
    await expectSameAsSweep(bench, false);
  });

  test('after its queue overflowed', async () => {
    const bench = await warmed('mkdir noise quiet; echo 1 > quiet/f; echo > noise/a; echo > noise/b');
    for (let i = 0; i < inotifyLimit('max_queued_events') + 100; i++)
      fs.utimesSync(bench.files.path(i % 2 ? 'noise/a' : 'noise/b'), i, i);
    bench.files.write({ 'quiet/f': 'its event was dropped' });
    await expectSameAsSweep(bench, true);
  });

  test('after a folder was moved in, moved about, or made again', async () => {
    const bench = await warmed(
      'mkdir -p old/sub again ../outside/sub; echo 1 > old/sub/f; echo 1 > again/f; echo 1 > ../outside/sub/f',
    );
    bench.files.sh('mv ../outside in; mv old moved; rm -r again; mkdir again; echo 2 > again/f; sleep 0.03');
    await expectSameAsSweep(bench, false);
    bench.files.sh('echo 3 > in/sub/f; echo 3 > moved/sub/f; echo 3 > again/f');
    await expectSameAsSweep(bench, false);
  });

  test('after the rules changed', async () => {
    const bench = await warmed('mkdir -p a/b; echo 1 > a/b/f; echo 1 > a/b/g; echo f > .codexsnapignore');
    bench.files.sh('echo g > .codexsnapignore');
    await expectSameAsSweep(bench, false);
    bench.files.sh('rm .codexsnapignore');
    await expectSameAsSweep(bench, false);
  });

  test('after the watch limit was reached', async () => {
    const bench = await warmed('echo 1 > f');
    vi.spyOn(fs, 'watch').mockImplementation(() => {
      throw Object.assign(new Error('limit reached'), { code: 'ENOSPC' });
    });
    bench.files.sh('mkdir unwatched; echo 1 > unwatched/f; sleep 0.03');
    await bench.take(false);
    bench.files.sh('echo 2 > unwatched/f');
    await expectSameAsSweep(bench, true);
  });

  test('after a write through a hard link elsewhere', async () => {
    const bench = await warmed('echo 1 > f; ln f ../other-name');
    bench.files.sh('echo 2 > ../other-name');
    await expectSameAsSweep(bench, false);
  });

  const MMAP = "import mmap; f = open('f', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[:3] = b'new'; m.close()";
  test.each([
    ['an mmap write', root => execFileSync('python3', ['-c', MMAP], { cwd: root })],
    [
      'a write through a new hard link',
      root => execFileSync('sh', ['-c', 'ln f ../new-name; echo new > ../new-name'], { cwd: root }),
    ],
  ])('after %s, once the recheck that precedes the first tool has run', async (_, write) => {
    const bench = await warmed('echo old > f; echo old > g');
    write(bench.files.root);
    const [expected, { snapshot }] = [await bench.fromScratch(), await bench.take(false)];
    expect(snapshot.tree).not.toBe(expected);
    bench.files.write({ g: 'written after the snapshot' });
    await bench.engine.recheck(snapshot.id);
    expect((await bench.stored(snapshot.id)).tree).toBe(expected);
  });

  test('because its barrier misses no write', async () => {
    const { files, roots } = setUp();
    const watcher = new Watcher();
    watcher.watch(roots[0], fs.statSync(files.root).dev);
    for (let i = 0; i < 2000; i++) {
      fs.writeFileSync(files.path(`f${i % 7}`), String(i));
      expect([...(await watcher.drain()).changed]).toEqual([`${roots[0]}/f${i % 7}`]);
    }
    watcher.close();
  });
});

test('two threads sweep as one does', async () => {
  const bench = await warmed('for d in $(seq 30); do mkdir $d; (cd $d; touch $(seq 100)); done', {
    resident: true,
    watch: false,
  });
  for (let round = 1; round <= 10; round++) {
    bench.files.sh(
      `for d in $(seq 30); do echo ${round} > $d/${round * 9}; done; rm -r ${round}; mkdir ${round}; echo > ${round}/new`,
    );
    await expectSameAsSweep(bench, true);
  }
});

test('a stamp taken within a tick of the write is not trusted', () => {
  const { files } = setUp();
  files.write({ f: '' });
  const [stamps, stat] = [new Stamps(), fs.lstatSync(files.path('f'))];
  const slot = stamps.add(toBytePath(files.path('f')));
  stamps.set(slot, stat, stat.ctimeMs + 1);
  expect(stamps.sweep()).toHaveLength(1);
  stamps.set(slot, stat, stat.ctimeMs + 5000);
  expect(stamps.sweep()).toEqual([]);
  expect(isRacy({ ctimeMs: 10_000 }, 11_500)).toBe(true);
});

test('the cache is disposable, and spares only unchanged files a read', async () => {
  const bench = await warmed('echo old > same-size; echo 1 > other; touch -d 2020-01-01 *');
  await bench.restart();
  bench.files.sh('echo new > same-size; touch -d 2020-01-01 same-size');
  const opened = vi.spyOn(fs, 'openSync');
  const { snapshot } = await bench.take(true);
  expect(opened.mock.calls.map(([path]) => path).filter(path => path.startsWith(bench.files.root))).toEqual([
    bench.files.path('same-size'),
  ]);
  await bench.restart();
  bench.files.sh(`for f in ${bench.store}/cache/*; do echo rubbish > $f; done`);
  expect([(await bench.take(true)).snapshot.tree, await bench.fromScratch()]).toEqual([snapshot.tree, snapshot.tree]);
});

test('edits that were saved while a prompt was typed are not read again at Enter', async () => {
  const bench = await warmed('echo old > edited');
  bench.files.sh('echo new > edited; echo made > made; sleep 0.03');
  await bench.engine.catchUp(bench.place);
  const opened = vi.spyOn(fs, 'openSync');
  const { snapshot } = await bench.take(false);
  expect(opened.mock.calls.filter(([path]) => /\/(edited|made)$/.test(String(path)))).toEqual([]);
  expect(snapshot.tree).toBe(await bench.fromScratch());
  expect(opened.mock.calls.filter(([path]) => /\/(edited|made)$/.test(String(path)))).toHaveLength(2);
});
