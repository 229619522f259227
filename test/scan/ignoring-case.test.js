import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { expectRoundTrip, setUp } from '../support/engine.js';
import { errno, interceptWrites } from '../support/faults.js';

afterEach(() => vi.restoreAllMocks());

/** Makes a name under `root` answer to any spelling of it, as on most Macs and on Windows. */
function ignoreCaseUnder(root) {
  const { readdirSync, existsSync, renameSync } = fs;
  const spelled = path => {
    if (typeof path !== 'string' || !path.startsWith(`${root}/`)) return path;
    const [folder, name] = [spelled(path.slice(0, path.lastIndexOf('/'))), path.slice(path.lastIndexOf('/') + 1)];
    const names = existsSync(`${folder}/.`) ? readdirSync(folder) : [];
    return `${folder}/${names.find(known => known.toLowerCase() === name.toLowerCase()) ?? name}`;
  };
  for (const call of ['lstatSync', 'openSync', 'readdirSync', 'mkdirSync', 'unlinkSync', 'rmdirSync', 'chmodSync']) {
    const real = fs[call];
    vi.spyOn(fs, call).mockImplementation((...args) => real(...args.map(spelled)));
  }
  vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    const respells = spelled(from) === spelled(to);
    renameSync(spelled(from), respells ? join(spelled(dirname(to)), basename(to)) : spelled(to));
  });
}

function renamedByCase() {
  const bench = setUp({ watch: false });
  bench.files.write({ 'Readme.md': '1', 'Src/a': '1', 'Src/b': '1' });
  ignoreCaseUnder(bench.files.root);
  expect(fs.lstatSync(bench.files.path('SRC/A')).size).toBe(1);
  return { bench, work: 'mv Readme.md README.md; mv Src src; echo 2 > src/a' };
}

test('a rename that changes only the case is undone and redone', async () => {
  const { bench, work } = renamedByCase();
  await expectRoundTrip(bench, work);
});

test.each(['secret.pem', 'Deep/node_modules/x/index.js'])('and so is that of a folder that holds %s', async unsaved => {
  const { bench, work } = renamedByCase();
  bench.files.write({ '.codexsnapignore': '*.pem', [`Src/${unsaved}`]: '1' });
  const before = bench.files.state();
  const id = await bench.turn(work);
  const after = bench.files.state();
  expect(Object.values(await bench.restore(id)).filter(word => word.startsWith('gap'))).toEqual([]);
  expect(bench.files.state()).toEqual(before);
  await bench.redo();
  expect(bench.files.state()).toEqual(after);
});

test('and a recovery from any point of that loses no file', async () => {
  for (let nth = 1, failed = true; failed; nth++) {
    const { bench, work } = renamedByCase();
    const before = bench.files.state();
    const id = await bench.turn(work);
    const after = bench.files.state();
    let writes = 0;
    const stop = interceptWrites(() => {
      if (++writes >= nth) throw errno('EPOWER');
    });
    failed = (await Promise.allSettled([bench.restore(id)]))[0].status === 'rejected';
    stop();
    await bench.open().recover(bench.place);
    expect([before, after]).toContainEqual(bench.files.state());
    vi.restoreAllMocks();
  }
});
