import fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { expectRoundTrip, setUp } from '../support/engine.js';
import { filesIn, scratchFolder } from '../support/files.js';

/** The workspace is on the volume, and is reached through a link, as /tmp and /var are on macOS. */
function onVolume(seed, { storeToo = false, ...options } = {}) {
  const [scratch, folder] = [scratchFolder(), fs.mkdtempSync(join(process.env.CODEXR_TEST_VOLUME, 'test-'))];
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  for (const name of ['project', ...(storeToo ? ['home'] : [])]) {
    fs.mkdirSync(join(folder, name));
    fs.symlinkSync(join(folder, name), join(scratch, name));
  }
  const bench = setUp({ scratch, ...options });
  bench.files.write(seed);
  const real = filesIn(join(folder, 'project'));
  expect(fs.existsSync(join(folder, 'PROJECT'))).toBe(true);
  const kindOf = (id, name) =>
    bench.inStore(
      ({ store, ledger }) =>
        store.trees.lookup(ledger.snapshots.get(id).tree, Buffer.from(real.path(name)).toString('latin1')).kind,
    );
  const rename = (from, to) => fs.renameSync(real.path(from), real.path(to));
  return { bench, files: real, kindOf, rename };
}

const SEED = { 'Readme.md': '1', 'Src/a': '2', 'Src/Deep/b': '3', 'É.txt': '4' };

test.each([false, true])('edits, deletions and new files go and come back (store there too: %s)', async storeToo => {
  const { bench } = onVolume(SEED, { storeToo });
  await expectRoundTrip(
    bench,
    'echo 9 >Readme.md; rm -r Src/Deep; mkdir -p new/empty; mv Src/a new; rm É.txt; mkdir É.txt',
  );
  await bench.collect();
  await bench.expectWhole();
});

test('renames that change only the case go and come back', async () => {
  const { bench, files, rename } = onVolume(SEED);
  await expectRoundTrip(bench, () => {
    for (const name of ['Src/Deep', 'Src', 'Readme.md', 'É.txt'])
      rename(
        name,
        name.replace(/[^/]+$/, last => last.toLowerCase()),
      );
    files.write({ 'src/a': 'changed' });
  });
});

test.each(['.DS_Store', 'secret.pem'])('so does that of a folder that holds %s', async unsaved => {
  const { bench, files, rename } = onVolume({ ...SEED, '.codexsnapignore': '*.pem', [`Src/${unsaved}`]: 'stays' });
  // A cache goes with its folder, and is not brought back.
  const state = () =>
    Object.entries(files.state())
      .filter(([name]) => !name.endsWith('.DS_Store'))
      .sort();
  const before = state();
  const id = await bench.turn(() => rename('Src', 'src'));
  const after = state();
  expect(Object.values(await bench.restore(id)).filter(word => word.startsWith('gap'))).toEqual([]);
  expect(state()).toEqual(before);
  await bench.redo();
  expect(state()).toEqual(after);
});

test('an ignore rule holds in any case and Unicode form', async () => {
  const names = ['Secret.key', 'cafe\u0301.txt', 'PRIVÉ/a'];
  const seed = Object.fromEntries([...names, 'other'].map(name => [name, '1']));
  const { bench, kindOf } = onVolume({ ...seed, '.codexsnapignore': 'secret.key\ncaf\u00e9.txt\nprivé/' });
  const id = await bench.capture();
  for (const name of names) expect(await kindOf(id, name), name).toBe('unknown');
  expect(await kindOf(id, 'other')).toBe('file');
});

test("so does a denial in Codex's permissions", async () => {
  const { bench, files, kindOf } = onVolume({ 'KEY.PEM': '1', other: '1' });
  const { id } = await bench.engine.captureByHand({ ...bench.place, denied: [files.path('**/*.pem')] });
  expect([await kindOf(id, 'KEY.PEM'), await kindOf(id, 'other')]).toEqual(['unknown', 'file']);
});

test('what git tracks is saved, however the disk spells it', async () => {
  const { bench, files, kindOf, rename } = onVolume({ '.Config/x': '1', '.other/x': '1' }, { trackHidden: false });
  files.sh('git init -q; git add .Config');
  rename('.Config', '.config');
  const id = await bench.capture();
  expect([await kindOf(id, '.config/x'), await kindOf(id, '.other/x')]).toEqual(['file', 'unknown']);
});

test('a path that a tool names in another case is saved', async () => {
  const { bench } = onVolume({ 'node_modules/Patched/index.js': '1' });
  const name = 'NODE_MODULES/patched/INDEX.js';
  await expectRoundTrip(bench, 'echo 2 >node_modules/Patched/index.js', { named: [name] });
});

test.each([false, true])('an edit that keeps size and time is seen (after a restart: %s)', async restart => {
  const { bench, files } = onVolume({ a: 'one' });
  const backdate = () => fs.utimesSync(files.path('a'), 1e9, 1e9);
  backdate();
  await bench.engine.warm(bench.place);
  const id = await bench.capture();
  if (restart) await bench.restart();
  files.write({ a: 'two' });
  backdate();
  expect(await bench.restore(id)).toEqual({ [files.path('a')]: 'restore' });
  expect(files.read('a')).toBe('one');
});

test('any turn goes and comes back', async () => {
  const name = fc.constantFrom('a', 'A', 'dir', 'Dir', 'dir/b', 'DIR/B', 'dir/Sub/c');
  const step = fc.tuple(fc.constantFrom('write', 'remove', 'rename'), name, name);
  const property = fc.property(fc.array(step, { minLength: 1, maxLength: 6 }), async steps => {
    const { bench, files, rename } = onVolume({ a: '1', 'Dir/b': '2', 'Dir/sub/c': '3' });
    const act = {
      write: (path, text) => files.write({ [path]: text }),
      remove: path => fs.rmSync(files.path(path), { recursive: true }),
      rename,
    };
    await expectRoundTrip(bench, () => {
      files.write({ made: '' });
      for (const [verb, ...args] of steps) {
        try {
          act[verb](...args);
        } catch (error) {
          // The volume refuses many of these, such as a file in a file.
          if (!error.code) throw error;
        }
      }
    });
    await bench.engine.close();
  });
  await fc.assert(property, { seed: 8, numRuns: 40 });
});
