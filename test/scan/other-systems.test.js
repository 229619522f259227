// Conditions of macOS and of file servers, injected where Node asks the system.
import fs from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { windowsLinkType } from '../../src/restore/windows.ts';
import { expectRoundTrip, setUp } from '../support/engine.js';
import { errno } from '../support/faults.js';

afterEach(() => vi.restoreAllMocks());

function alterStats(alter) {
  for (const call of ['lstatSync', 'fstatSync']) {
    const real = fs[call];
    vi.spyOn(fs, call).mockImplementation((...args) => {
      const stat = real(...args);
      return stat && Object.assign(stat, alter(stat, String(args[0])));
    });
  }
}

test.each(['Unknown system error -11', 'ETIMEDOUT', 'ENODEV', 'EHOSTDOWN', 'UNKNOWN'])(
  'a file or folder that fails with %s is named, and the rest is saved',
  async code => {
    const bench = setUp();
    bench.files.write({ away: '1', 'dir.away/a': '1', here: '1' });
    for (const call of ['openSync', 'readdirSync']) {
      const real = fs[call];
      vi.spyOn(fs, call).mockImplementation((path, ...rest) => {
        if (String(path).endsWith('away')) throw errno(code);
        return real(path, ...rest);
      });
    }
    const id = await bench.turn('rm -r away dir.away here');
    const gap = 'gap: unreadable';
    expect(await bench.restore(id)).toEqual({ away: gap, 'dir.away': gap, here: 'restore' });
  },
);

test('a file that macOS has evicted is downloaded only when a tool names it', async () => {
  // The native modules are loaded first, for the real system.
  await setUp().capture();
  const platform = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  onTestFinished(() => Object.defineProperty(process, 'platform', platform));
  const bench = setUp();
  bench.files.write({ 'a.cloud': '1', 'b.cloud': '1' });
  alterStats((_, path) => (path.endsWith('.cloud') ? { blocks: 0 } : {}));
  const id = await bench.turn('rm a.cloud b.cloud', { named: ['b.cloud'] });
  expect(await bench.restore(id)).toEqual({ 'a.cloud': 'gap: evicted', 'b.cloud': 'restore' });
});

test('an ignore rule matches a name in the other Unicode form, but here not in another case', async () => {
  const bench = setUp();
  bench.files.write({ '.codexsnapignore': 'caf\u00e9\nsecret', 'cafe\u0301': '1', Secret: '1' });
  const id = await bench.capture();
  expect([await bench.entry(id, 'cafe\u0301'), await bench.entry(id, 'Secret')]).toMatchObject([
    { reason: 'ignored' },
    { kind: 'file' },
  ]);
});

/** An NFS server whose clock is five minutes behind. With `frozenAt`, it does not tick. */
function onSlowServer(frozenAt) {
  const [NFS, BEHIND_MS, DEVICE] = [0x6969, 5 * 60_000, 987_654];
  const { statfsSync } = fs;
  vi.spyOn(fs, 'statfsSync').mockImplementation(path => Object.assign(statfsSync(path), { type: NFS }));
  const skew = time => (frozenAt ?? time) - BEHIND_MS;
  alterStats(stat =>
    stat.isFile() ? { dev: DEVICE, ctimeMs: skew(stat.ctimeMs), mtimeMs: skew(stat.mtimeMs), birthtimeMs: 0 } : {},
  );
}

test('a second write within one tick of a slow server is seen', async () => {
  const bench = setUp({ watch: false });
  bench.files.write({ a: '1' });
  onSlowServer(Date.now() + 0.5);
  // Our own clock stands still too, as it would within that tick.
  vi.spyOn(Date, 'now').mockReturnValue(Date.now());
  await expectRoundTrip(bench, 'printf 2 > a');
});

test('a file that a turn made there is not taken for an older one', async () => {
  const bench = setUp({ watch: false });
  onSlowServer();
  await expectRoundTrip(bench, 'echo 1 > made');
});

test('an edit there between the plan and the restore is not written over', async () => {
  const bench = setUp({ watch: false });
  bench.files.write({ a: '1' });
  onSlowServer();
  const id = await bench.turn('printf 2 > a');
  const plan = await bench.plan(id);
  bench.files.write({ a: '3' });
  expect(await bench.apply(plan)).toEqual({ a: 'gap: changed-meanwhile' });
  expect(bench.files.read('a')).toBe('3');
});

test.each([
  ['C:\\store\\pkg', 'junction'],
  ['C:\\gone\\', 'junction'],
  ['..\\store\\pkg', 'dir'],
  ['C:\\store\\a.txt', 'file'],
])('on Windows a link to %s comes back as a %s', (target, type) => {
  expect(windowsLinkType('/C:/project/link', target, path => path === '/C:/store/pkg')).toBe(type);
});
