import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { withLock } from '../../src/base/lock.ts';
import {
  createWorld,
  DOWN,
  ENTER,
  jsonLines,
  lastRequest,
  quit,
  redo,
  rewind,
  start,
  threadOf,
} from '../support/world.js';

const storeOf = (world, name) => join(world.projects()[0], name);
const listed = async world => jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout);
const packBytes = world =>
  fs
    .readdirSync(storeOf(world, 'packs'))
    .reduce((sum, name) => sum + fs.statSync(storeOf(world, `packs/${name}`)).size, 0);

test("a kill between the conversation's move and the files' is rolled back", async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo 1 > a');
  await world.turn(tui, 'run echo 2 > a');
  const original = world.rollouts().map(threadOf);
  // With the restore lock taken, codexr gets exactly as far as the files.
  await withLock(storeOf(world, 'restore.lock'), 'exclusive', async () => {
    await tui.enter('/rewind 1');
    await tui.until(() => world.rollouts('archived_sessions').length === 1);
    await tui.close('SIGKILL');
  });
  const [fork] = world.rollouts().map(threadOf);
  const again = await world.launch(['resume', fork]);
  await again.see('An interrupted rewind was rolled back');
  expect([files.read('a'), world.rollouts().map(threadOf), world.rollouts('archived_sessions')]).toEqual([
    '2\n',
    original,
    [],
  ]);
  await world.turn(again, 'next');
  expect(lastRequest(world)).toContain('echo 2');
});

test('a kill among the files is finished by the next command', async () => {
  const { world, files, tui } = await start({
    seed: Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`f${i}`, `${i}`])),
  });
  const before = files.state();
  await world.turn(tui, 'hello');
  await world.turn(tui, 'run find . -type f -delete');
  const original = world.rollouts().map(threadOf);
  await tui.enter('/rewind 1');
  await tui.until(() => fs.readdirSync(files.root).length > 0);
  await tui.close('SIGKILL');
  expect(files.state()).not.toEqual(before);

  expect((await world.run(['snapshots', 'list'])).stderr).toContain('An interrupted rewind was finished');
  expect([files.state(), world.rollouts('archived_sessions').map(threadOf)]).toEqual([before, original]);
  const again = await world.launch(['resume', threadOf(world.rollouts()[0])]);
  await redo(again);
  expect(files.state()).toEqual({});
});

test('a damaged store fails the rewind before either half moves', async () => {
  const { world, files, tui } = await start({ seed: { a: 'precious' } });
  await world.turn(tui, 'run rm a');
  const rollouts = world.rollouts();
  for (const pack of fs.readdirSync(storeOf(world, 'packs'))) fs.truncateSync(storeOf(world, `packs/${pack}`));
  await tui.enter('/rewind 1');
  await tui.see('is missing or damaged');
  expect([files.state(), world.rollouts()]).toEqual([{}, rollouts]);
});

test('files that cannot be written bring the conversation back too', async () => {
  const { world, files } = await createWorld();
  files.write({ big: Buffer.alloc(15_000_000) });
  const tui = await world.launch();
  await world.turn(tui, 'run rm big');
  const rollouts = world.rollouts();
  files.sh(`prlimit --pid ${tui.child.pid} --fsize=10000000`);
  await tui.enter('/rewind 1');
  await tui.see(/Cannot restore .*big: EFBIG.*No file was changed/);
  expect([files.state(), world.rollouts(), world.rollouts('archived_sessions')]).toEqual([{}, rollouts, []]);
  await world.turn(tui, 'run touch still-works');
  expect([files.read('still-works'), lastRequest(world)]).toEqual(['', expect.stringContaining('run rm big')]);
});

/** A conversation with a superseded branch, whose snapshots alone hold a megabyte. */
async function rewound() {
  const { world, tui } = await start();
  await world.turn(tui, 'hello');
  await world.turn(tui, 'run head -c 1000000 /dev/urandom > big');
  await rewind(tui);
  await tui.clear();
  await world.turn(tui, 'another way');
  expect(packBytes(world)).toBeGreaterThan(1_000_000);
  return { world, tui };
}

async function expectFreed(world) {
  expect([await listed(world), packBytes(world)]).toEqual([[], 0]);
}

async function slashDelete(tui) {
  await tui.enter('/delete');
  await tui.see(/› 1\. No/);
  tui.press(DOWN);
  await tui.see(/› 2\. Yes/);
  tui.press(ENTER);
}

test('codexr delete frees the snapshots, with those of superseded branches; archiving does not', async () => {
  const { world, tui } = await rewound();
  await quit(tui);
  const thread = threadOf(world.rollouts()[0]);
  expect((await world.run(['archive', thread])).code).toBe(0);
  await world.run(['snapshots', 'gc']);
  expect(await listed(world)).toHaveLength(4);
  expect((await world.run(['delete', '--force', thread])).code).toBe(0);
  await expectFreed(world);
});

test('/delete frees them', async () => {
  const { world, tui } = await rewound();
  await slashDelete(tui);
  await tui.until(() => world.rollouts().length === 0);
  await expect.poll(() => packBytes(world), { timeout: 30_000 }).toBe(0);
  await expectFreed(world);
});

test('a deletion by plain codex is noticed at the next launch, and gc frees it', async () => {
  const { world, tui } = await rewound();
  await quit(tui);
  await world.run(['delete', '--force', threadOf(world.rollouts()[0])], { program: codexBin });
  const again = await world.launch();
  await again.until(() => fs.readFileSync(storeOf(world, 'log')).includes('"type":"missing"'));
  expect(await listed(world)).toHaveLength(4);
  await quit(again);
  await world.run(['snapshots', 'gc']);
  await expectFreed(world);
});

test('a launch while sessions/ is moved aside frees nothing', async () => {
  const { world, files, tui } = await start({ seed: { a: 'precious' } });
  await world.turn(tui, 'run rm a');
  await quit(tui);
  const [sessions, thread] = [join(world.home, 'sessions'), threadOf(world.rollouts()[0])];
  fs.renameSync(sessions, `${sessions}-aside`);
  fs.mkdirSync(sessions);
  const meanwhile = await world.launch();
  await meanwhile.until(() => fs.readFileSync(storeOf(world, 'log')).includes('"type":"missing"'));
  await quit(meanwhile);
  fs.cpSync(`${sessions}-aside`, sessions, { recursive: true });
  await rewind(await world.launch(['resume', thread]));
  expect(files.read('a')).toBe('precious');
});

test("a fork of the user's keeps the snapshots that it inherits", async () => {
  const { world, files, tui } = await start({ seed: { a: '0' } });
  await world.turn(tui, 'run rm a');
  await quit(tui);
  const source = threadOf(world.rollouts()[0]);
  const fork = await world.launch(['fork', source]);
  await world.turn(fork, 'in the fork', { snapshots: true });
  await quit(fork);
  const forkId = threadOf(world.rollouts()[1]);
  const again = await world.launch(['resume', source]);
  await rewind(again, '1 --conversation');
  await quit(again);
  expect((await world.run(['delete', '--force', threadOf(world.rollouts()[1])])).code).toBe(0);
  await rewind(await world.launch(['resume', forkId]), '2');
  expect(files.read('a')).toBe('0');
});

test.each(['codexr delete', '/delete'])(
  'a branch that a redo left behind does not stand in the way of %s',
  async how => {
    const { world, tui } = await rewound();
    await tui.enter('/redo');
    await tui.see('sent since the rewind');
    tui.press(ENTER);
    await tui.see('Redone');
    if (how === '/delete') {
      await slashDelete(tui);
      await tui.see('/delete will work');
      await slashDelete(tui);
    } else {
      await quit(tui);
      await world.run(['delete', '--force', threadOf(world.rollouts()[0])]);
    }
    await expect.poll(() => listed(world), { timeout: 30_000 }).toEqual([]);
    expect([world.rollouts(), world.rollouts('archived_sessions')]).toEqual([[], []]);
  },
);
