import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { basename, join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { layoutOf } from '../../src/base/layout.ts';
import { abandonedMoves, damagedMoves, withMoveJournal } from '../../src/session/move-journal.ts';
import { encodeFrame } from '../../src/store/frames.ts';
import { runCli, setUp } from '../support/engine.js';
import { errno, interceptWrites } from '../support/faults.js';
import { filesIn, stateOf } from '../support/files.js';

const SEED = Number(process.env.SEED ?? 9);
const PLACES = Number(process.env.PLACES ?? 10);
// Each command is a process, which costs as much as all the rest.
const SHELL_EVERY = 8;
const noise = (seed, outputLength) => createHash('shake256', { outputLength }).update(seed).digest();
const below = folder =>
  fs
    .readdirSync(folder, { recursive: true })
    .map(name => join(folder, name))
    .filter(path => fs.statSync(path).isFile());

function flip(path, at, bit = 0) {
  const bytes = fs.readFileSync(path);
  bytes[at] ^= 1 << bit;
  fs.writeFileSync(path, bytes);
}

/** Seeded harms to a file: `[name, harm(path, size)]`. */
async function harms(count) {
  const places = await fc.sample(fc.noBias(fc.tuple(fc.nat(9999), fc.nat(7))), { seed: SEED, numRuns: count });
  const at = (size, share) => Math.floor((size * share) / 10_000);
  const zero = (path, from) => {
    const bytes = fs.readFileSync(path);
    fs.writeFileSync(path, bytes.fill(0, from, Math.min(bytes.length, from + 512)));
  };
  return [
    ['removed', path => fs.rmSync(path)],
    ['emptied', path => fs.truncateSync(path)],
    ['cut by a byte', (path, size) => fs.truncateSync(path, size - 1)],
    ['flipped at its start', path => flip(path, 0)],
    ...places.map(([share, bit], index) => {
      if (index % 5 === 3) return [`cut at ${share}‱`, (path, size) => fs.truncateSync(path, at(size, share))];
      if (index % 5 === 4) return [`zeroed at ${share}‱`, (path, size) => zero(path, at(size, share))];
      return [`flipped at ${share}‱`, (path, size) => flip(path, at(size, share), bit)];
    }),
  ];
}

/** A folder of a repository, with turns, a restore and its redo, written by several processes. */
async function scene({ interrupted = false } = {}) {
  const bench = setUp({ workspace: 'repository/app', watch: false });
  const { files } = bench;
  files.sh('git init -q --template= ..');
  files.write({ a: '1', 'deep/er/b': 'b', long: noise('long', 300_000) });
  const states = new Map([[await bench.capture(), files.state()]]);
  await bench.restart();
  await bench.turn(() => files.write({ a: '2', only: noise('only', 150_000) }));
  await bench.turn('rm only; echo made > made');
  await bench.restart();
  const [oldest] = states.keys();
  await bench.restore(oldest);
  await bench.redo();
  files.write({ a: '3' });
  states.set(await bench.capture(), files.state());
  if (interrupted) {
    let renames = 0;
    const end = interceptWrites(name => {
      if ((renames += Number(name === 'rename')) > 1) throw errno('EPOWER');
    });
    await expect(bench.restore(oldest).finally(end)).rejects.toThrow('Undoing the restore failed too');
    for (const name of fs.readdirSync(files.root)) if (name.startsWith('.codexr-')) fs.rmSync(files.path(name));
  }
  const ids = (await bench.engine.list(bench.place, { steps: true })).map(({ id }) => id);
  await bench.engine.close();
  const pristine = filesIn(bench.scratch);
  pristine.sh('cp -a home home-kept; cp -a repository/app app-kept');
  const reset = () => pristine.sh('rm -rf home repository/app; cp -a home-kept home; cp -a app-kept repository/app');
  return { bench, states, ids, reset };
}

async function readEverything({ bench, ids }) {
  const { place } = bench;
  const readers = [
    engine => engine.recover(place),
    engine => engine.list(place, { steps: true }),
    engine => engine.status(place),
    engine => engine.redoStack(place, 'files'),
    ...[ids[0], ids[1]].map(
      snapshot => engine => engine.plan(place, { goal: { kind: 'rewind', snapshot }, open: 'ignore' }),
    ),
  ];
  const engine = bench.open();
  for (const read of readers)
    await read(engine).catch(error => expect(error.code, error.stack).toBeOneOf(['store-damaged', 'not-found']));
  await engine.list(place, { all: true });
  await engine.verify();
  await engine.close();
}

async function readInShell({ bench, ids: [manual, prompt] }) {
  const commands = [
    ['list'],
    ['status'],
    ['show', prompt],
    ['diff', manual],
    ['blame', 'a'],
    ['restore', manual, '-n'],
  ];
  for (const args of commands) {
    const { code, stderr } = await bench.cli(...args);
    expect([code, stderr], args[0]).toEqual([
      expect.toBeOneOf([0, 1, 3]),
      expect.not.stringMatching(/fault in codexr|\n +at /),
    ]);
  }
}

async function expectRepaired({ bench, states, ids }) {
  bench.engine = bench.open();
  const repairs = await bench.engine.repair();
  await bench.expectWhole();
  expect(await bench.engine.repair()).toEqual([]);
  await bench.collect();
  await bench.expectWhole();

  const left = (await bench.engine.list(bench.place, { steps: true })).map(({ id }) => id);
  const named = new Set(repairs.flatMap(({ losses }) => losses.map(({ id }) => id)));
  if (!repairs.some(({ lostRecords }) => lostRecords > 0))
    expect(ids.filter(id => !left.includes(id) && !named.has(id))).toEqual([]);
  const now = [await bench.capture(), bench.files.state()];
  for (const [id, state] of [now, ...states].filter(([id]) => id === now[0] || (left.includes(id) && !named.has(id)))) {
    bench.files.sh('rm -rf ./*');
    await bench.restore(id);
    expect(bench.files.state()).toEqual(state);
  }
  await bench.engine.close();
  return repairs;
}

const KINDS = {
  format: ({ storeRoot }) => [join(storeRoot, 'format')],
  log: ({ store }) => [join(store, 'log')],
  mark: ({ store }) => [join(store, 'log.mark')],
  pack: ({ store }) => below(join(store, 'packs')),
  cache: ({ store }) => below(join(store, 'cache')),
  journal: ({ store }) => below(store).filter(path => basename(path).startsWith('journal-')),
};
const ROUNDS = { log: 3, pack: 2 };

test.each(Object.keys(KINDS))('damage to a %s changes no file, and is repaired', async kind => {
  const made = await scene({ interrupted: kind === 'journal' });
  const { bench, reset } = made;
  const paths = KINDS[kind](bench);
  const losses = [];
  for (const [index, [name, harm]] of (await harms(Math.ceil(PLACES * (ROUNDS[kind] ?? 0.4)))).entries()) {
    const path = paths[index % paths.length];
    try {
      reset();
      const before = stateOf(join(bench.files.root, '..'));
      harm(path, fs.statSync(path).size);
      // A flipped digit reads as a newer format, which is never touched.
      if (kind === 'format' && /^codexr-store [3-9]\n$/.test(filesIn('/').read(path))) continue;
      if (index % SHELL_EVERY === 4) await readInShell(made);
      await readEverything(made);
      expect(stateOf(join(bench.files.root, '..'))).toEqual(before);
      const repairs = await expectRepaired(made);
      if (kind === 'journal' && name !== 'removed') expect(repairs[0].abandonedRestores).toHaveLength(1);
      losses.push(...repairs.filter(one => one.lostRecords + one.losses.length > 0));
    } catch (error) {
      throw Object.assign(error, { message: `${basename(path)} ${name}: ${error.message}` });
    }
  }
  expect(losses.length > 0).toBe(kind === 'log' || kind === 'pack');
});

test.each([
  'rm -r catalog',
  'rm catalog/*/*',
  'for f in catalog/*; do rm -r $f; echo > $f; done',
  'rm -r projects/*/packs',
])('so is `%s`', async script => {
  const made = await scene();
  const before = made.bench.files.state();
  filesIn(made.bench.storeRoot).sh(script);
  await readEverything(made);
  expect(made.bench.files.state()).toEqual(before);
  await expectRepaired(made);
});

test('no damaged journal of a move is acted on, and repair names and removes it', async () => {
  const bench = setUp();
  const layout = layoutOf(bench.home);
  const move = { id: '0123456789ab', time: 1, roots: bench.roots, from: 'thread-a', to: 'thread-b' };
  await expect(withMoveJournal(layout, move, () => Promise.reject(new Error('killed')))).rejects.toThrow('killed');
  expect(abandonedMoves(layout, bench.roots)).toMatchObject([move]);
  const path = join(layout.moves, `${move.id}.json`);
  const whole = fs.readFileSync(path);
  for (let at = 0; at < whole.length; at++) {
    for (const harm of [() => flip(path, at, at % 8), () => fs.truncateSync(path, at)]) {
      fs.writeFileSync(path, whole);
      harm();
      expect([abandonedMoves(layout, bench.roots), damagedMoves(layout)]).toEqual([[], [path]]);
    }
  }
  expect([(await bench.cli('list')).code, (await bench.cli('verify')).code]).toEqual([0, 1]);
  expect((await bench.cli('repair')).stdout).toContain('Lost: the journal of an interrupted rewind');
  expect([(await bench.cli('verify')).code, fs.readdirSync(layout.moves)]).toEqual([0, []]);
});

describe('in the log', () => {
  async function restoredAndRedone() {
    const bench = setUp({ watch: false });
    bench.files.write({ a: '1' });
    const id = await bench.capture();
    bench.files.write({ made: 'precious' });
    await bench.restore(id);
    await bench.redo();
    await bench.restart();
    return { bench, id, log: join(bench.store, 'log') };
  }

  test('a flipped bit in the record of a finished restore does not make it run again', async () => {
    const { bench, log } = await restoredAndRedone();
    flip(log, fs.readFileSync(log).indexOf('"type":"restore"') + 10);
    expect((await bench.cli('list')).code).toBe(0);
    expect(bench.files.read('made')).toBe('precious');
  });

  test('a last frame whose payload is half zeros is cut off', async () => {
    const { bench, log } = await restoredAndRedone();
    const frame = encodeFrame({ type: 'R', payload: Buffer.from('{"type":"drop","id":"0123456789ab"}') });
    for (const zeros of [1, 5, 17]) {
      fs.appendFileSync(log, Buffer.from(frame).fill(0, frame.length - zeros));
      expect([(await bench.cli('verify')).code, (await bench.cli('gc')).code]).toEqual([0, 0]);
    }
  });

  test('a cut is still known after later writes, and gc does not take the bytes behind it', async () => {
    const { bench, log } = await restoredAndRedone();
    fs.truncateSync(log, fs.readFileSync(log).lastIndexOf('\xc0CXRR', 1000, 'latin1'));
    await bench.capture();
    expect(await bench.cli('gc')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was deleted') });
    expect((await bench.cli('repair')).stdout).toContain('1 part of the log');
  });

  test('a record of an unknown type drops nothing', async () => {
    const { bench, id, log } = await restoredAndRedone();
    fs.appendFileSync(log, encodeFrame({ type: 'R', payload: Buffer.from(JSON.stringify({ type: 'tag', id })) }));
    await bench.engine.repair();
    await bench.restore(id);
    expect(Object.keys(bench.files.state())).toEqual(['a']);
  });
});

test.each([
  ["a block's record", ({ store }) => flip(join(store, 'log'), 25 + 17 + 30)],
  ['a pack', ({ store }) => flip(below(join(store, 'packs'))[0], 1000)],
])('a file that is captured again after a flipped bit in %s is sound after repair', async (_, damage) => {
  const bench = setUp({ watch: false });
  bench.files.write({ intact: noise('intact', 200_000) });
  const [state, first] = [bench.files.state(), await bench.capture()];
  await bench.restart();
  damage(bench);
  const second = await bench.capture();
  expect((await bench.engine.repair()).flatMap(({ losses }) => losses)).toEqual([]);
  for (const id of [first, second]) {
    bench.files.sh('rm intact');
    await bench.restore(id);
    expect(bench.files.state()).toEqual(state);
  }
});

test('an unfinished restore whose safety record is damaged is finished all the same', async () => {
  const { bench, states } = await scene({ interrupted: true });
  const log = join(bench.store, 'log');
  flip(log, fs.readFileSync(log).lastIndexOf('"kind":"safety"'));
  expect(await bench.cli('list')).toMatchObject({ code: 0, stderr: expect.stringContaining('was finished') });
  expect(bench.files.state()).toEqual([...states.values()][0]);
});

test('a folder that vanishes at any write of a restore gives a success or a clear error', async () => {
  for (let nth = 1, writes = Infinity; nth <= writes; nth++) {
    const bench = setUp({ watch: false });
    bench.files.write({ 'folder/inner/a': '1', 'folder/b': '1', c: '1' });
    const id = await bench.capture();
    bench.files.sh('echo 2 > folder/inner/a; rm folder/b; echo 2 > c; chmod 700 folder/inner');
    const plan = await bench.plan(id);
    writes = 0;
    const end = interceptWrites(() => ++writes === nth && bench.files.sh('rm -r folder'));
    await bench
      .apply(plan)
      .catch(error => expect([error.code, error.message]).toEqual(['io', expect.stringContaining('Cannot restore')]))
      .finally(end);
    await bench.capture();
  }
});

describe.each([
  ['has lost its log', 'rm log'],
  ['has a folder for a log', 'rm log; mkdir log'],
  ['has noise for a log', 'head -c 3000 /dev/urandom > log'],
  ['has lost its packs', 'rm -r packs'],
])('a project that %s', (_, script) => {
  test('fails no command in another, even one inside it', async () => {
    const outer = setUp({ watch: false });
    outer.files.write({ a: '1', 'inner/b': '1' });
    await outer.capture();
    await outer.engine.close();
    filesIn(outer.store).sh(script);
    const cli = async (...args) => {
      const result = await runCli([...args, '--json'], { cwd: outer.files.path('inner'), home: outer.home });
      expect(result.code, `${args}: ${result.stderr}`).toBe(0);
      return result.json;
    };
    await cli('status');
    const [{ id }] = await cli('capture');
    outer.files.write({ 'inner/b': '2' });
    await cli('blame', 'b');
    expect((await cli('list', '--all')).map(one => one.id)).toContain(id);
    for (const args of [
      ['restore', id.slice(0, 6), '--yes'],
      ['redo', '--yes'],
      ['delete', id, '--yes'],
    ])
      await cli(...args);
    const { json } = await runCli(['gc', '--json'], { cwd: outer.files.path('inner'), home: outer.home });
    expect(json.at(-1).freedBytes).toBeGreaterThan(0);
  });
});
