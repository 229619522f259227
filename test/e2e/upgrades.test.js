import { resolve } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { answer, createWorld, DOWN, ENTER, jsonLines, redo, rewind } from '../support/world.js';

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
    ['codexr', 'config', 'store', 'watches', 'codex', 'title', 'composer', 'fork', 'hooks', 'settings'],
  ]);
  expect([world.model.requests, world.rollouts()]).toEqual([[], []]);
});

test.each([
  ['features.hooks', { features: { hooks: false } }],
  ['tui.keymap.composer.submit', { tui: { keymap: { composer: { submit: 'no-such-key' } } } }],
])("doctor names %s, where that is the user's setting that gets in the way", async (name, config) => {
  const { world, files } = await createWorld({ config: { model_reasoning_effort: 'ultra', tui: { status_line: [] } } });
  files.write({ '.codex/config.toml': stringify(config) });
  const { code, stdout } = await world.run(['snapshots', 'doctor', '--json']);
  expect([code, jsonLines(stdout).filter(({ ok }) => !ok)]).toEqual([
    1,
    [
      {
        check: 'settings',
        ok: false,
        detail: expect.stringContaining(`${name} in ${files.path('.codex/config.toml')}`),
      },
    ],
  ]);
});

test("doctor starts none of the user's servers or hooks", async () => {
  const { world, files } = await createWorld();
  const hook = [{ hooks: [{ type: 'command', command: `touch '${files.path('hook')}'` }] }];
  world.configure({
    notify: ['touch', files.path('notified')],
    hooks: { SessionEnd: hook },
    mcp_servers: { own: { command: 'touch', args: [files.path('server')] } },
    tui: { keymap: { composer: { submit: 'f9' } } },
  });
  expect([await failedChecks(world), files.state()]).toEqual([[], {}]);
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

test("a composer that it does not know gets snapshots, and is learnt from Codex's refusal of /rewind", async () => {
  const { world, files } = await altered('composer');
  const tui = await world.launch();
  await world.turn(tui, 'run echo 1 > a');
  files.write({ b: 'by hand' });
  await world.turn(tui, '!rm b');
  await rewind(tui);
  expect([files.read('b'), tui.draft]).toEqual(['by hand', '!rm b']);
  await redo(tui);
  expect(files.read('b')).toBeUndefined();
  expect(await failedChecks(world)).toEqual(['composer']);
});

test('a key to submit that no readable config names is learnt in the same way', async () => {
  const { world, files } = await altered('keymap');
  const tui = await world.launch();
  tui.submitKeys = '\x1b[20~';
  await world.turn(tui, 'run rm a');
  await rewind(tui);
  expect([files.read('a'), tui.draft]).toEqual(['0', 'run rm a']);
});

test('where Codex has a command of the same name as ours, the user says which is meant', async () => {
  const { world, files } = await altered('command');
  const tui = await world.launch();
  await world.turn(tui, 'run rm a');
  await rewind(tui);
  await tui.clear();
  await answer(tui, '/redo', ['Codex has a /redo too'], DOWN + ENTER);
  await tui.until(() => tui.draft === '' && !tui.text.includes('Which is meant'));
  expect(files.read('a')).toBe('0');
  await answer(tui, '/redo', ['Codex has a /redo too']);
  await tui.see('Redone');
  expect(files.read('a')).toBeUndefined();
});
