import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { takeLock } from '../../src/base/lock.ts';
import { runCli, setUp } from '../support/engine.js';
import { filesIn, stateOf } from '../support/files.js';
import { digestOf, expectedOf, fixture, thaw } from '../support/frozen.js';
import { canMount, privateVolume } from '../support/volumes.js';

const FIXTURE = 'store-1-projects';
const { listed, digests, current, left } = expectedOf(FIXTURE);
const [first, second, partial] = ['first', 'second', 'partial'].map(name => listed.find(one => one.name === name).id);
const idsOf = snapshots => snapshots.map(({ id }) => id);
const everything = ({ engine, place }) => engine.list(place, { all: true, steps: true });

async function old({ workspace = 'notes', edit } = {}) {
  const bench = setUp({ workspace, watch: false });
  await thaw(FIXTURE, bench.home, bench.scratch, edit);
  return bench;
}

/** The folder `notes` as one of its snapshots has it. */
async function notesAt(id, { files }) {
  const other = await old();
  await other.restore(id);
  files.sh(`cp -a ${other.files.root}/. .`);
}

function flip(path, at) {
  const bytes = fs.readFileSync(path);
  bytes[at] ^= 1;
  fs.writeFileSync(path, bytes);
}

test('every project keeps its ids, prompts, steps, names and counts, and nothing of format 1 is left', async () => {
  const bench = setUp();
  fs.cpSync(fixture(FIXTURE, 'store'), bench.storeRoot, { recursive: true });
  expect((await bench.cli('list', '--all', '--steps', '--json')).json).toMatchObject(listed);
  expect(fs.readdirSync(join(bench.storeRoot, 'projects'))).toHaveLength(3);
  expect(fs.readdirSync(bench.storeRoot).filter(name => /^(log|packs|damaged)/.test(name))).toEqual([]);
  await bench.expectWhole();
});

test('the redo stack goes on where it was', async () => {
  const bench = await old();
  await notesAt(second, bench);
  expect(await bench.redoStack()).toHaveLength(1);
  await bench.redo();
  expect([bench.files.read('todo.txt'), await bench.redoStack()]).toEqual(['one\ntwo\nthree\n', []]);
});

test('a rewind becomes two branches, and only the turn that it left is abandoned', async () => {
  const bench = await old({ workspace: 'shop' });
  expect(await bench.engine.branches({ ...bench.place, conversation: { thread: current } })).toMatchObject([
    { id: left, left: { safety: listed.at(-1).id } },
    { id: current, parent: left },
  ]);
  const abandoned = (await bench.engine.list(bench.place)).filter(one => one.abandoned);
  expect(abandoned.map(({ label }) => label)).toEqual(['add plums']);
});

test('a long file that was cut anew is not stored a second time', async () => {
  const bench = await old();
  await bench.restore(second);
  expect(await bench.entry(await bench.capture(), 'long.txt')).toEqual(await bench.entry(second, 'long.txt'));
});

describe('what format 1 left out is never deleted', () => {
  const asTurn = kinds => record =>
    record.id !== partial
      ? record
      : kinds.map((kind, i) => ({ ...record, id: i ? kind : partial, kind, thread: 'T', turn: 't' }));
  test.each([
    ['a snapshot by hand', undefined],
    ['a turn', asTurn(['turn', 'end'])],
    ['a turn that never ended', asTurn(['turn'])],
  ])('by going back to %s', async (_, edit) => {
    const bench = setUp({ workspace: 'site/web', watch: false });
    const site = filesIn(join(bench.scratch, 'site'));
    site.write({ 'web/index.html': 'v1\n', 'web/.gitignore': 'dist\n', README: 'top\n', 'beside/new': 'new' });
    site.write({ 'web/dist/app.js': 'built', 'web/dist/mine': 'mine', 'web/node_modules/x/index.js': 'x' });
    site.sh('git init -q .; git add README web/index.html; git commit -qm one; truncate -s 17M web/film.bin');
    await thaw(FIXTURE, bench.home, bench.scratch, edit);
    const before = site.state();
    site.write({ 'web/index.html': 'v2\n' });
    await bench.restore(partial, { all: true });
    expect(site.state()).toEqual(before);
  });
});

describe('a restore that was interrupted', () => {
  const isLastWord = record => record.undoes && record.state === 'done';

  test('is finished', async () => {
    const bench = await old({ edit: record => (isLastWord(record) ? [] : record) });
    await notesAt(first, bench);
    bench.files.sh('echo two >> todo.txt');
    expect((await bench.cli('list')).stderr).toContain('interrupted restore was finished');
    expect(digestOf(bench.files.state())).toBe(digests[second]);
    expect(await bench.redoStack()).toHaveLength(1);
  });

  test('is not one whose last record is damaged', async () => {
    const bench = await old();
    const log = join(bench.storeRoot, 'log');
    const bytes = fs.readFileSync(log);
    flip(log, bytes.lastIndexOf('"undoes"'));
    await notesAt(first, bench);
    expect(await bench.cli('list')).toMatchObject({ code: 0, stderr: '' });
    expect(digestOf(bench.files.state())).toBe(digests[first]);
  });
});

describe('a damaged store', () => {
  const oldFiles = root => [stateOf(join(root, 'packs')), fs.existsSync(join(root, 'log')) && stateOf(root).log];
  const largestPack = ({ storeRoot }) =>
    fs
      .readdirSync(join(storeRoot, 'packs'))
      .map(name => join(storeRoot, 'packs', name))
      .sort((a, b) => fs.statSync(b).size - fs.statSync(a).size)[0];

  test.each([
    ['a record', ({ storeRoot }) => flip(`${storeRoot}/log`, fs.readFileSync(`${storeRoot}/log`).indexOf(second)), 1],
    ['a pack', bench => flip(largestPack(bench), 200), 0],
    ['a missing pack', bench => fs.rmSync(largestPack(bench)), 0],
    ['a missing log', ({ storeRoot }) => fs.rmSync(`${storeRoot}/log`), listed.length],
  ])('is set aside whole until repair names the loss: %s', async (_, damage, lost) => {
    const bench = await old();
    damage(bench);
    const before = oldFiles(bench.storeRoot);
    expect(await everything(bench)).toHaveLength(listed.length - lost);
    expect(oldFiles(join(bench.storeRoot, 'damaged'))).toEqual(before);
    expect((await bench.cli('verify')).code).toBe(1);
    expect(await bench.cli('repair')).toMatchObject({ code: 0, stdout: expect.stringContaining('Lost') });
    expect((await bench.cli('verify')).code).toBe(0);
    expect(fs.existsSync(join(bench.storeRoot, 'damaged'))).toBe(false);
  });

  test('loses nothing with its file `format`', async () => {
    const bench = await old();
    fs.writeFileSync(join(bench.storeRoot, 'format'), 'cod');
    expect(idsOf(await everything(bench))).toEqual(idsOf(listed));
  });
});

test.each([
  ['store.lock', 'shared'],
  ['moves/0123456789ab.lock', 'exclusive'],
])('it waits while an older codexr holds %s', async (name, mode) => {
  const bench = await old();
  fs.mkdirSync(join(bench.storeRoot, 'moves'));
  const release = takeLock(join(bench.storeRoot, name), mode);
  let progress;
  const waiting = new Promise(resolve => (progress = resolve));
  const listing = everything({ ...bench, engine: bench.open({ progress }) });
  expect(await waiting).toContain('Waiting for another codexr');
  expect(fs.readFileSync(join(bench.storeRoot, 'format'), 'utf8')).toBe('codexr-store 1\n');
  release();
  expect(idsOf(await listing)).toEqual(idsOf(listed));
});

test('it shows itself, and can be left', async () => {
  const bench = await old();
  const engine = bench.open({ progress: task => task === 'Upgrading the snapshot store' && void engine.cancel() });
  await expect(engine.list(bench.place)).rejects.toMatchObject({ code: 'cancelled' });
  expect(idsOf(await everything(bench))).toEqual(idsOf(listed));
});

test('several processes may start it at once', async () => {
  const bench = await old();
  const results = await Promise.all([1, 2, 3, 4].map(name => bench.cli('capture', '--name', `new ${name}`)));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(await everything(bench)).toHaveLength(listed.length + 4);
  await bench.expectWhole();
});

test.runIf(canMount).each([
  ['full', 'cat /dev/zero > "$0/filler"', 'rm "$0/filler"', /ENOSPC.*needs about 1 MB/],
  ['nearly full', 'cat /dev/zero > "$0/filler"; truncate -s -32K "$0/filler"', 'rm "$0/filler"', /ENOSPC/],
  ['read-only', 'mount -o remount,ro,bind "$0"', 'mount -o remount,rw,bind "$0"', /EROFS.*has to be writable/],
])('on a disk that is %s it says so, and leaves the old store as it was', async (_, trouble, cure, cause) => {
  const bench = setUp();
  const volume = await privateVolume(bench.home, '2m');
  const cli = (...args) => runCli(args, { home: bench.home, prefix: volume.prefixIn(bench.files.root) });
  volume.sh(`mkdir "$0/file_snapshots"; cp -r ${fixture(FIXTURE, 'store')} ${bench.storeRoot}; ${trouble}`);
  const contents = () => volume.sh(`find ${bench.storeRoot} -type f -size +0 | sort | xargs cksum`);
  const before = contents();
  const { code, stderr } = await cli('list', '--all');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/could not be upgraded.*Nothing was lost/)]);
  expect(stderr).toMatch(cause);
  expect(contents()).toBe(before);
  volume.sh(cure);
  expect(idsOf((await cli('list', '--all', '--steps', '--json')).json)).toEqual(idsOf(listed));
});
