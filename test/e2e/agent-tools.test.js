// The tools with which the agent waits, makes worktrees, and talks to other threads.
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn } from '../support/files.js';
import { answer, ENTER, ESCAPE, redo, rewind, start, threadOf } from '../support/world.js';

const tuiTool = (name, args) => ({ script: `await tools.mcp__codex_tui__${name}(${JSON.stringify(args)})` });

test.each([
  ['sleeps', { call: 'sleep', namespace: 'clock', args: { duration_ms: 600_000 } }],
  ['waits for sub-agents', { call: 'wait_agent', namespace: 'collaboration', args: { timeout_ms: 600_000 } }],
])('what the user writes while the agent %s stays theirs', async (_, wait) => {
  const { world, files, tui } = await start({ seed: { shared: 'one\n' } });
  // Only persistent mode shows that the agent sleeps.
  await tui.enter('/goal');
  await tui.see('Model changed');
  world.steps.set('work', [{ shell: 'touch made' }, wait]);
  const over = world.nextTurnEnd(tui);
  await tui.enter('work');
  await tui.until(() => world.recorded('pause') > 0 && /Sleeping|Waiting/.test(tui.text));
  files.write({ mine: 'mine\n', shared: 'one\ntwo\n' });
  tui.press(ESCAPE);
  await over;
  await answer(tui, '/rewind 1', ['these will be kept']);
  await tui.see('• Rewound');
  expect([Object.keys(files.state()), files.read('shared')]).toEqual([['mine', 'shared'], 'one\ntwo\n']);
});

test.each([
  ['a patch', top => ({ patch: `*** Update File: ${top}/a\n@@\n-0\n+bad\n*** Delete File: ${top}/notes` })],
  ['a program that runs there', top => ({ shell: 'sh ./wreck', options: { workdir: top } })],
  ['a program that a command takes there', top => ({ shell: `cd '${top}' && sh ./wreck` })],
])("what %s destroys in the agent's own worktree comes back", async (_, step) => {
  const { world, files, tui } = await start({ seed: { a: '0\n', wreck: 'echo bad > a; rm notes\n' } });
  files.sh('git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm base');
  world.steps.set('make', [tuiTool('create_worktree', { allowAsync: true, ref: 'HEAD' })]);
  await world.turn(tui, 'make');
  const top = await tui.until(() => fs.globSync(join(world.home, 'worktrees/*/*/wreck'))[0]?.slice(0, -6));
  const worktree = filesIn(top);
  worktree.write({ notes: 'mine\n' });
  const before = worktree.state();
  world.steps.set('wreck', [step(top)]);
  await world.turn(tui, 'wreck');
  const after = worktree.state();
  expect([worktree.read('a'), after.notes]).toEqual(['bad\n', undefined]);
  await rewind(tui);
  expect(worktree.state()).toEqual(before);
  await redo(tui);
  expect(worktree.state()).toEqual(after);
});

test("the rest of Codex's home stays out of a snapshot, even if a command names it", async () => {
  const { world, tui } = await start();
  const home = filesIn(world.home);
  home.write({ 'worktrees/1/project/a': '0', secret: '0' });
  await world.turn(tui, `run rm '${home.path('secret')}' '${home.path('worktrees/1/project/a')}'`);
  await rewind(tui);
  expect([home.read('worktrees/1/project/a'), fs.existsSync(home.path('secret'))]).toEqual(['0', false]);
});

test('what another thread sent counts as a prompt', async () => {
  const delegated = 'fix <a> & b';
  const script = prompt => {
    if (prompt === 'delegate') return [tuiTool('create_thread', { prompt: delegated, title: 'Child' })];
    // The message comes as a tool's output, which counts as a step played.
    return [{ say: 'Unused.' }, { shell: 'echo bad > a' }];
  };
  const { world, files, tui } = await start({ seed: { a: 'good\n' }, script });
  await tui.enter('delegate');
  await tui.until(() => world.rollouts().length === 2 || tui.text.includes('enter to submit'));
  if (world.rollouts().length < 2) tui.press(ENTER);
  await tui.until(() => world.recorded('end') === 2 && files.read('a') === 'bad\n' && tui.text.includes('Done.'));
  await tui.enter(`/resume ${threadOf(world.rollouts()[1])}`);
  await tui.see('· Child');
  await rewind(tui);
  expect([files.read('a'), tui.draft]).toEqual(['good\n', delegated]);
});
