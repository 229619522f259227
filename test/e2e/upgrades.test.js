import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { codexBin, codexrBin } from '../../scripts/offline/codex-home.ts';
import { createWorld, ENTER, jsonLines, rewind } from '../support/world.js';

async function altered(alteration, env) {
  const { world, files } = await createWorld();
  Object.assign(world.env, {
    CODEXR_CODEX_BIN: resolve('test/support/altered-codex.js'),
    REAL_CODEX: codexBin,
    ALTERATION: alteration,
    ...env,
  });
  files.write({ a: '0', '.env': '0' });
  return { world, files };
}

async function failedChecks(world) {
  const { code, stdout } = await world.run(['snapshots', 'doctor', '--json']);
  const failed = jsonLines(stdout)
    .filter(({ ok }) => !ok)
    .map(({ check }) => check);
  expect(code).toBe(failed.length > 0 ? 1 : 0);
  return failed;
}

test('doctor passes on the real Codex, calls no model, and leaves no conversation', async () => {
  const { world } = await createWorld();
  const { code, stdout } = await world.run(['snapshots', 'doctor']);
  expect([code, stdout.match(/^ok +\w+/gm).map(line => line.split(/ +/)[1])]).toEqual([
    0,
    ['codexr', 'config', 'store', 'watches', 'codex', 'title', 'composer', 'fork', 'hooks'],
  ]);
  expect([world.model.requests, world.rollouts()]).toEqual([[], []]);
});

test('a newer Codex that behaves is asked for its hook hashes, and everything works', async () => {
  const { world, files } = await altered('none');
  const tui = await world.launch();
  await world.turn(tui, 'run rm a .env');
  await rewind(tui);
  expect(['a', '.env'].map(files.read)).toEqual(['0', '0']);
});

test('an older Codex gets a clear message', async () => {
  const { world } = await altered('none', { CLAIMED_VERSION: '0.140.0' });
  expect(await world.run(['exec', 'hello'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Codex 0\.140\.0 at .* is too old: codexr needs 0\.156\.1/),
  });
  expect(await failedChecks(world)).toEqual(['codex']);
});

test.each([
  ['hooks', 'hooks are unavailable'],
  ['silent hooks', "Codex does not run codexr's hooks"],
])('without %s it says so, and Enter still guards the turn', async (alteration, notice) => {
  const { world, files } = await altered(alteration);
  const tui = await world.launch();
  if (alteration === 'hooks') await tui.see(notice);
  await world.turn(tui, 'run rm a');
  if (alteration !== 'hooks') await tui.see(notice);
  await rewind(tui);
  expect(files.read('a')).toBe('0');
  expect(await failedChecks(world)).toEqual(['hooks']);
});

test('without the title it says so, and the files can still go back', async () => {
  const { world, files } = await altered('title');
  const tui = await world.launch();
  await world.turn(tui, 'run rm a');
  await tui.enter('/rewind 1');
  await tui.see('The conversation cannot move');
  expect(files.read('a')).toBeUndefined();
  await rewind(tui, '1 --code');
  expect(files.read('a')).toBe('0');
  expect(await failedChecks(world)).toEqual(['title']);
});

test('without forking it says so and changes nothing, and the files can still go back', async () => {
  const { world, files } = await altered('fork');
  const tui = await world.launch();
  await world.turn(tui, 'run rm a');
  await tui.enter('/rewind 1');
  await tui.see(/app-server is unavailable: error: no such thing.*--code/);
  expect([files.read('a'), world.rollouts().length]).toEqual([undefined, 1]);
  await rewind(tui, '1 --code');
  expect(files.read('a')).toBe('0');
  expect(await failedChecks(world)).toEqual(['fork']);
});

test('with a composer that it does not know, it types nothing, says so, and still takes snapshots', async () => {
  const { world, files } = await altered('composer');
  const tui = world.open(codexrBin, []);
  await tui.until(() => tui.title && tui.text.includes('» Ask'));
  tui.paste('run rm a');
  await tui.see('» run rm a');
  tui.press(ENTER);
  await tui.see('Done.');
  tui.paste('/rewind 1');
  tui.press(ENTER);
  await tui.see(/does not recognise this screen.*» \/rewind 1/);
  const [{ id }] = jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout);
  await world.run(['snapshots', 'restore', id, '--yes']);
  expect(files.read('a')).toBe('0');
  expect(await failedChecks(world)).toEqual(['composer']);
});
