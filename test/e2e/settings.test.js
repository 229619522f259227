import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modelSlugs } from '../../scripts/offline/codex-home.ts';
import { createWorld, DOWN, ENTER, goalsTakeTurns, payloadsOf, redo, rewind, start } from '../support/world.js';

/** What the latest turn of the listed conversation ran with. */
function lastTurn(world) {
  const payloads = payloadsOf(world.rollouts().at(-1));
  const context = payloads.findLast(payload => payload.sandbox_policy);
  const { model, effort, approval_policy, approvals_reviewer, sandbox_policy } = context;
  return {
    model,
    effort,
    approval_policy,
    approvals_reviewer,
    sandbox_policy,
    mode: payloads.findLast(payload => payload.type === 'task_started').collaboration_mode_kind,
  };
}

const savedProfiles = world =>
  payloadsOf(world.rollouts().at(-1)).flatMap(payload => payload.thread_settings?.permission_profile ?? []);

async function chooseAnotherModel(world, tui) {
  await world.turn(tui, 'zero');
  await tui.enter('/model');
  await tui.see('Select Model');
  tui.press(DOWN + ENTER);
  await tui.see('Select Reasoning Level');
  tui.press(DOWN + DOWN);
  await tui.see(/› \d\. (Extra high|High)/);
  tui.press('s');
  await tui.see('Model changed');
}

async function askForApproval(tui) {
  await tui.enter('/permissions');
  await tui.see('1. Ask for approval');
  tui.press('1');
  await tui.see(/Permissions updated|Permission selection requested/);
}

async function expectSameAcrossRewindAndRedo(world, tui) {
  await world.turn(tui, 'one');
  await world.turn(tui, 'two');
  const before = lastTurn(world);
  await rewind(tui);
  await tui.clear();
  await world.turn(tui, 'in the fork');
  expect(lastTurn(world)).toEqual(before);
  const profiles = savedProfiles(world);
  await tui.enter('/redo');
  await tui.see('sent since the rewind');
  tui.press(ENTER);
  await tui.see('Redone');
  await world.turn(tui, 'back again');
  expect(lastTurn(world)).toEqual(before);
  return { ...before, profiles };
}

test.each([
  ['config.toml', false],
  ['a launch flag', true],
])('a model and effort chosen in the TUI survive, over %s', async (_, withFlag) => {
  const { world } = await createWorld();
  const [first] = modelSlugs(world.home);
  const tui = await world.launch(withFlag ? ['-m', first] : []);
  await chooseAnotherModel(world, tui);
  const { model, effort } = await expectSameAcrossRewindAndRedo(world, tui);
  expect([model === first, effort]).toEqual([false, expect.stringContaining('high')]);
});

test.skipIf(goalsTakeTurns())('persistent mode survives', async () => {
  const { world, tui } = await start();
  await world.turn(tui, 'zero');
  await tui.enter('/goal');
  await tui.see('Model changed');
  expect((await expectSameAcrossRewindAndRedo(world, tui)).effort).toBe('persistent');
});

test('plan mode and the name survive', async () => {
  const { world, tui } = await start();
  await world.turn(tui, 'zero');
  await tui.enter('/rename my own name');
  await tui.see('my own name');
  await tui.until(() => tui.draft === '');
  tui.press('\x1b[Z');
  await tui.see('Plan mode');
  expect((await expectSameAcrossRewindAndRedo(world, tui)).mode).toBe('plan');
  await rewind(tui);
  await tui.see('· my own name');
});

test.each([
  ['read-only', ['-s', 'read-only', '-a', 'on-request']],
  ['workspace-write', ['-s', 'workspace-write', '-c', 'sandbox_workspace_write.exclude_slash_tmp=true']],
])('a fork of a %s thread is never saved with the full access of config.toml', async (type, args) => {
  const { world, tui } = await start({ args });
  const { sandbox_policy: policy, profiles } = await expectSameAcrossRewindAndRedo(world, tui);
  expect(policy.type).toBe(type);
  expect(new Set(profiles.map(profile => profile.type))).toEqual(new Set(['managed']));
  expect(JSON.stringify(profiles)).not.toContain('slash_tmp');
});

test.each([
  ['no sandbox', { sandbox_mode: undefined }],
  ['read-only', { sandbox_mode: 'read-only' }],
  ['a profile with full access', { sandbox_mode: undefined, default_permissions: ':danger-full-access' }],
  ['the same', { sandbox_mode: 'workspace-write', sandbox_workspace_write: { network_access: true } }],
])('workspace-write and an added folder outlast a config that has %s', async (_, config) => {
  const { world } = await createWorld({ config });
  const tui = await world.launch(['-s', 'workspace-write', '--add-dir', world.env.HOME]);
  expect((await expectSameAcrossRewindAndRedo(world, tui)).sandbox_policy).toMatchObject({
    type: 'workspace-write',
    writable_roots: [world.env.HOME],
  });
});

test('a redo does not give full access to the thread from before permissions were chosen', async () => {
  const { world, tui } = await start({ args: ['-s', 'workspace-write'] });
  for (const prompt of ['one', 'two']) await world.turn(tui, prompt);
  await rewind(tui);
  await tui.clear();
  await askForApproval(tui);
  await redo(tui);
  await world.turn(tui, 'three');
  expect(lastTurn(world).sandbox_policy.type).toBe('workspace-write');
});

test.each([
  ['in place', false],
  ['across a restart of Codex', true],
])('permissions narrowed in the TUI stay narrow, %s', async (_, restart) => {
  const { world } = await createWorld();
  const tui = await world.launch(['-s', 'danger-full-access', ...(restart ? ['-m', modelSlugs(world.home)[0]] : [])]);
  await (restart ? chooseAnotherModel(world, tui) : world.turn(tui, 'zero'));
  await askForApproval(tui);
  expect((await expectSameAcrossRewindAndRedo(world, tui)).sandbox_policy.type).toBe('workspace-write');
});

test('a profile that brings its own provider can be rewound', async () => {
  const { world, files } = await createWorld();
  const provider = `model_provider = "other"\n[model_providers.other]\nname = "other"\nbase_url = "${world.model.url}"\nwire_api = "responses"\n`;
  fs.writeFileSync(join(world.home, 'work.config.toml'), provider);
  const tui = await world.launch(['-p', 'work']);
  await world.turn(tui, 'run touch a');
  await rewind(tui);
  expect(files.state()).toEqual({});
  await redo(tui);
  expect(files.read('a')).toBe('');
});
