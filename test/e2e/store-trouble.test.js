import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createWorld, ENTER, heldStep, lastRequest, rewind, start } from '../support/world.js';

function mount(args, folder, skip) {
  if (spawnSync('mount', [...args, folder]).status !== 0) skip(`cannot mount with ${args.join(' ')}`);
  onTestFinished(() => execFileSync('umount', ['--lazy', folder]));
}

/** A turn has run one tool and is about to run `rm b`, when the store's own disk fills. */
async function fillDuringTurn(skip) {
  const { world, files } = await createWorld();
  const disk = join(world.home, 'file_snapshots');
  fs.mkdirSync(disk);
  mount(['-t', 'tmpfs', '-o', 'size=4g', 'tmpfs'], disk, skip);
  const resize = size => execFileSync('mount', ['-o', `remount,size=${size}`, disk]);
  files.write({ a: '0', b: '0' });
  const tui = await world.launch();
  const held = heldStep({ shell: 'rm b' });
  world.steps.set('work', [{ shell: 'rm a' }, held.step]);
  await tui.enter('work');
  await tui.until(() => held.reached && world.recorded('pause') > 0);
  // The answered hooks' files are tidied away, which would make room again.
  await tui.until(() => fs.readdirSync(join(disk, 'codexr/hooks'), { recursive: true }).length === 1);
  const { blocks, bfree, bsize } = fs.statfsSync(disk);
  resize((blocks - bfree) * bsize);
  held.release();
  await tui.see(/No snapshot could be taken.* is full.*Stop here.*Go on without a snapshot/);
  expect(files.read('b')).toBe('0');
  return { world, files, tui, makeRoom: () => resize('4g') };
}

test('a disk that fills during a turn is named, and the turn can go on', async ({ skip }) => {
  const { world, files, tui, makeRoom } = await fillDuringTurn(skip);
  const over = world.nextTurnEnd(tui, { snapshots: false });
  tui.press(`2${ENTER}`);
  await over;
  expect(files.state()).toEqual({});

  makeRoom();
  await world.turn(tui, 'run echo 1 > c');
  await rewind(tui);
  expect(files.state()).toEqual({});
});

test('or its tool can be stopped, and the model is told why', async ({ skip }) => {
  const { world, files, tui } = await fillDuringTurn(skip);
  const over = world.nextTurnEnd(tui, { snapshots: false });
  tui.press(ENTER);
  await over;
  expect(files.read('b')).toBe('0');
  expect(lastRequest(world)).toContain('the disk is full');
});

test('with a store that has turned read-only, prompts can still be sent', async ({ skip }) => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo 1 > a');
  const store = join(world.home, 'file_snapshots');
  mount(['-o', 'bind,ro', store], store, skip);
  for (const n of [2, 3]) {
    await tui.enter(`run echo ${n} > a`);
    await tui.see(/No snapshot could be taken.*read-only/);
    const over = world.nextTurnEnd(tui, { snapshots: false });
    tui.press(`2${ENTER}`);
    await over;
    expect(files.read('a')).toBe(`${n}\n`);
  }
});

test('when the store and the rollout are deleted, /rewind says so, and later turns are saved again', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo 1 > a');
  for (const folder of ['sessions', 'file_snapshots']) fs.rmSync(join(world.home, folder), { recursive: true });
  await tui.enter('/rewind 1');
  await tui.see(/conversation.* deleted/);
  await world.turn(tui, 'run echo 2 > a');
  await rewind(tui, '1 --code');
  expect(files.read('a')).toBe('1\n');
});
