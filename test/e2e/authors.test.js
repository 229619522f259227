import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { createWorld, ENTER, ESCAPE, heldStep, jsonLines, start } from '../support/world.js';

/** A command that writes `name` once the test lets it. It begins after the moment in which an interrupt kills it. */
const writesLater = name =>
  `sleep 0.5; touch began; until [ -e ../go ]; do sleep 0.05; done; echo late > ${name}; touch done`;
const SANDBOXED = { sandbox_mode: 'workspace-write', approval_policy: 'on-request' };

/** Codex offers it in a dialog at launch, unless the config says that it has done so. */
function upgradeOf({ env }, model) {
  const { models } = JSON.parse(
    execFileSync(codexBin, ['debug', 'models'], { env, maxBuffer: 1 << 26, stdio: 'pipe' }),
  );
  return models.find(({ slug }) => slug === model).upgrade?.model;
}

/** Takes the default of whatever is asked. */
async function rewindByDefault(tui) {
  await tui.enter('/rewind 1');
  await tui.see(/• Rewound|enter select/);
  const question = tui.text.includes('• Rewound') ? undefined : tui.text;
  if (question) tui.press(ENTER);
  // A command may have written more before it was stopped.
  await tui.see(/• Rewound|The files have changed since/);
  if (!tui.text.includes('• Rewound')) tui.press(ENTER);
  await tui.see('• Rewound');
  return question;
}

async function releaseAndWait(world, tui, held) {
  const over = world.nextTurnEnd(tui);
  held.release();
  await over;
}

test.each([
  ['code mode', undefined],
  ['direct tools', 'gpt-5.5'],
])('what the user writes while the model thinks is kept, with %s', async (_, model) => {
  const { world, files } = await createWorld({ config: SANDBOXED });
  if (model)
    world.configure({ ...SANDBOXED, model, notice: { model_migrations: { [model]: upgradeOf(world, model) } } });
  const tui = await world.launch();
  // The sandbox stops the second command, and Codex then reports no end for it.
  const steps = [
    { shell: 'echo 1 > one' },
    { shell: 'touch /etc/denied' },
    { patch: '*** Add File: two\n+2' },
    { say: 'Done.' },
  ];
  world.steps.set(
    'work',
    steps.map((step, i) => ({ ...step, until: async () => files.write({ [`mine${i}`]: 'mine' }) })),
  );
  await world.turn(tui, 'work');
  expect([files.read('one'), files.read('two')]).toEqual(['1\n', '2\n']);
  await rewindByDefault(tui);
  expect(Object.keys(files.state())).toEqual(['mine0', 'mine1', 'mine2', 'mine3']);
});

test('what the user writes during an approval is kept', async () => {
  const { world, files, tui } = await start({ config: SANDBOXED });
  const options = { sandbox_permissions: 'require_escalated', justification: 'May I?' };
  world.steps.set('ask', [{ shell: 'echo 1 > made', options }]);
  await tui.enter('ask');
  await tui.see('Yes, proceed');
  await tui.until(() => world.recorded('pause') > 0);
  files.write({ mine: 'mine' });
  const over = world.nextTurnEnd(tui);
  tui.press(ENTER);
  await over;
  expect(files.read('made')).toBe('1\n');
  await rewindByDefault(tui);
  expect(Object.keys(files.state())).toEqual(['mine']);
});

test("what a yielded command writes while the model thinks is the turn's", async () => {
  const { world, files, tui } = await start();
  const held = heldStep();
  world.steps.set('slow', [{ shell: writesLater('made'), options: { yield_time_ms: 250 } }, held.step]);
  await tui.enter('slow');
  await tui.until(() => held.reached);
  files.write({ '../go': '' });
  await tui.until(() => world.recorded('pause') > 0);
  await releaseAndWait(world, tui, held);
  expect(files.read('made')).toBe('late\n');
  expect([await rewindByDefault(tui), files.state()]).toEqual([undefined, {}]);
});

test("what a command writes after an interrupt is the turn's, and the sandbox raises no question", async () => {
  const { world, files, tui } = await start({ config: SANDBOXED, seed: { a: '0' } });
  await tui.enter(`run ${writesLater('a')}`);
  await tui.until(() => files.read('began') !== undefined);
  const over = world.nextTurnEnd(tui);
  tui.press(ESCAPE);
  await over;
  files.write({ '../go': '' });
  await tui.until(() => world.recorded('pause') > 0);
  expect(files.read('a')).toBe('late\n');
  expect([await rewindByDefault(tui), Object.keys(files.state()), files.read('a')]).toEqual([undefined, ['a'], '0']);
});

test('a command that still runs after an interrupt is stopped, and all that it wrote goes', async () => {
  const { world, files, tui } = await start();
  await tui.enter('run for i in $(seq 2000); do touch f$i; sleep 0.02; done');
  await tui.until(() => files.read('f30') !== undefined);
  const over = world.nextTurnEnd(tui);
  tui.press(ESCAPE);
  await over;
  const atEnd = Object.keys(files.state()).length;
  await tui.until(() => Object.keys(files.state()).length > atEnd);
  await rewindByDefault(tui);
  expect(files.state()).toEqual({});
});

test("after an interrupt that left nothing running, changes are the user's again", async () => {
  const { world, files } = await createWorld();
  // The interrupt comes before the command starts, and Codex reports no end for it.
  const command = 'touch ../asked; while [ ! -e ../go ] && [ -e ../asked ]; do sleep 0.05; done';
  world.configure({ hooks: { PreToolUse: [{ hooks: [{ type: 'command', command }] }] } });
  files.write({ a: '0' });
  const tui = await world.launch(['--dangerously-bypass-hook-trust']);
  await tui.enter('run rm a');
  await tui.until(() => files.read('../asked') !== undefined && world.recorded('step') > 0);
  const over = world.nextTurnEnd(tui);
  tui.press(ESCAPE);
  await over;
  files.write({ '../go': '' });
  await tui.until(() => world.recorded('pause') > 0);
  files.write({ mine: 'mine' });
  await rewindByDefault(tui);
  expect(Object.keys(files.state())).toEqual(['a', 'mine']);
});

test('beside a background command nobody knows: what was deleted comes back, and the rest stays', async () => {
  const { world, files, tui } = await start({ seed: { a: '0' } });
  world.steps.set('serve', [{ shell: 'sleep 600', options: { yield_time_ms: 250 } }]);
  await world.turn(tui, 'serve');
  files.sh('rm a; echo new > b');
  expect(await rewindByDefault(tui)).toBeDefined();
  expect(['a', 'b'].map(files.read)).toEqual(['0', 'new\n']);
});

test("what the user's PostToolUse hook writes is the turn's", async () => {
  const { world, files } = await createWorld();
  const command = 'sleep 0.3; echo formatted > a';
  world.configure({ hooks: { PostToolUse: [{ hooks: [{ type: 'command', command }] }] } });
  await world.run(['exec', '--skip-git-repo-check', '--dangerously-bypass-hook-trust', 'run true']);
  expect(files.read('a')).toBe('formatted\n');
  const listed = jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout);
  expect(listed).toMatchObject([{ filesChanged: 1 }]);
});

test('what the permissions deny is not saved, even before the first turn', async () => {
  const filesystem = { ':root': 'read', ':workspace_roots': { '.': 'write', 'key.txt': 'deny' } };
  const config = { sandbox_mode: undefined, default_permissions: 'guarded', permissions: { guarded: { filesystem } } };
  const { world, files, tui } = await start({ config, seed: { 'key.txt': 'secret', a: '0' } });
  await world.turn(tui, 'run rm a');
  const [{ id }] = jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout);
  files.sh('rm key.txt');
  await world.run(['snapshots', 'restore', id, '--yes', '--all']);
  expect(['a', 'key.txt'].map(files.read)).toEqual(['0', undefined]);
});
