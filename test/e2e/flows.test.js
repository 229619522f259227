import fs from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { codexBin, codexrBin } from '../../scripts/offline/codex-home.ts';
import { until } from '../../scripts/offline/terminal.ts';
import {
  createWorld,
  ENTER,
  ESCAPE,
  heldStep,
  jsonLines,
  lastRequest,
  quit,
  redo,
  rewind,
  start,
  TAB,
  threadOf,
} from '../support/world.js';

const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);
const lastMessage = world => world.model.requests.at(-1).input.findLast(item => item.role === 'user').content;

test.each(['resume', 'fork'])('%s after a restart', async subcommand => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo 1 > a');
  await world.turn(tui, 'run echo 2 > a');
  await quit(tui);
  const again = await world.launch([subcommand, threadOf(world.rollouts()[0])]);
  await world.turn(again, 'run echo 3 > a');
  await rewind(again, '2');
  expect([files.read('a'), again.draft]).toEqual(['1\n', 'run echo 2 > a']);
});

test('/new, /resume and /fork each bring their own prompts', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo 1 > a');
  const first = threadOf(world.rollouts()[0]);
  await tui.enter('/new');
  await tui.until(() => tui.draft === '' && tui.title === 'project');
  await tui.enter('/rewind');
  await tui.see('Nothing to rewind');
  await world.turn(tui, 'run echo 1 > b');
  await rewind(tui);
  expect(Object.keys(files.state())).toEqual(['a']);

  await tui.clear();
  await tui.enter(`/resume ${first}`);
  await tui.until(() => tui.title.includes('Scratch work'));
  const before = world.rollouts().length;
  await tui.enter('/fork');
  await tui.until(() => world.rollouts().length > before);
  await tui.see('forked from');
  await rewind(tui);
  expect([files.state(), tui.draft]).toEqual([{}, 'run echo 1 > a']);
  expect(world.rollouts().map(threadOf)).toContain(first);
});

test('compaction is no prompt, and a rewind reaches behind it', async () => {
  const { world, files, tui } = await start();
  for (const n of [1, 2, 3]) await world.turn(tui, `run echo turn${n} > a`);
  await world.turn(tui, '/compact', { snapshots: false });
  await world.turn(tui, 'run echo turn4 > a');
  await rewind(tui, '3');
  expect([files.read('a'), tui.draft]).toEqual(['turn1\n', 'run echo turn2 > a']);
  await tui.clear();
  await world.turn(tui, 'next');
  expect(lastRequest(world)).toContain('turn1');
  expect(lastRequest(world)).not.toMatch(/turn[234]/);
});

test('/cd moves the root, and a rewind across it restores both', async () => {
  const { world, files } = await createWorld();
  files.write({ a: '0', '../second/b': '0' });
  world.configure({}, [files.path('../second')]);
  const tui = await world.launch();
  await world.turn(tui, 'run sh -c "echo 1 | cat - >> $0" a');
  await tui.enter(`/cd ${files.path('../second')}`);
  await tui.see('Working directory changed');
  await world.turn(tui, 'run find . -type f -delete');
  expect(files.read('../second/b')).toBeUndefined();
  await rewind(tui, '2');
  expect(['a', '../second/b'].map(files.read)).toEqual(['0', '0']);
});

test('a worktree is the recorded root, also when resumed from the main checkout', async () => {
  const { world, files } = await createWorld();
  files.sh('git init -q; echo 0 > a; git add a; git commit -qm one');
  const tui = await world.launch();
  await world.turn(tui, 'hello');
  await tui.enter('/worktree');
  await tui.see('enter select');
  tui.press(ENTER);
  await tui.until(() => world.rollouts().length === 2 && tui.draft === '' && tui.text.includes('worktrees'));
  await world.turn(tui, 'run echo worktree > a; pwd > /dev/null');
  const inWorktree = join(files.sh('git worktree list --porcelain').match(/^worktree (.*worktrees.*)$/m)[1], 'a');
  expect(fs.readFileSync(inWorktree, 'utf8')).toBe('worktree\n');
  await quit(tui);

  files.write({ a: 'main checkout' });
  const again = await world.launch(['-c', 'tui.resume_cwd="current"', 'resume', threadOf(world.rollouts()[1])]);
  await rewind(again);
  expect([fs.readFileSync(inWorktree, 'utf8'), files.read('a')]).toEqual(['0\n', 'main checkout']);
});

test('--add-dir is a root, before and after a rewind', async () => {
  const { world, files, tui } = await start({
    seed: { '../extra/b': '0' },
    args: ['-s', 'workspace-write', '--add-dir', '../extra'],
  });
  for (let round = 0; round < 2; round++) {
    await world.turn(tui, 'run find ../extra -type f -delete');
    expect(files.read('../extra/b')).toBeUndefined();
    await rewind(tui);
    expect(files.read('../extra/b')).toBe('0');
    await tui.clear();
  }
});

test('/side has snapshots of its own, and refuses /rewind', async () => {
  const { world, files, tui } = await start({ seed: { a: '0' } });
  await world.turn(tui, 'hello');
  await tui.enter('/side');
  await tui.see('Ask a follow-up question');
  tui.paste('run rm a');
  await tui.see('› run rm a');
  tui.press(ENTER);
  const sideTurn = async () =>
    jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout).find(
      ({ prompt, filesChanged }) => prompt === 'run rm a' && filesChanged,
    );
  await expect.poll(sideTurn, { timeout: 30_000 }).toBeDefined();
  const requests = world.model.requests.length;
  tui.paste('/rewind');
  tui.press(ENTER);
  await tui.see('does not work in a side');
  expect([world.model.requests.length, files.read('a')]).toEqual([requests, undefined]);
  await world.run(['snapshots', 'restore', (await sideTurn()).id, '--yes']);
  expect(files.read('a')).toBe('0');
});

test.each([
  ['/review look closely', /look closely/],
  ['/init', /AGENTS\.md/],
])('%s is a prompt like any other', async (command, trigger) => {
  const { world, files, tui } = await start({
    seed: { a: '0' },
    script: prompt => (trigger.test(prompt) ? [{ shell: 'find . -type f -delete' }] : []),
  });
  await world.turn(tui, 'hello');
  await world.turn(tui, command);
  expect(files.state()).toEqual({});
  await rewind(tui);
  expect([files.read('a'), tui.draft]).toEqual(['0', command]);
});

test('!cmd counts as a prompt, even as the first thing and typed at full speed', async () => {
  const { world, files, tui } = await start({ seed: { a: '0', '.env': '0' } });
  await world.turn(tui, '!rm a .env');
  expect(files.state()).toEqual({});
  tui.press(`/rewind 1${ENTER}`);
  await tui.see('Rewound');
  expect([files.read('a'), files.read('.env'), tui.draft]).toEqual(['0', '0', '!rm a .env']);
});

test('a queued prompt has a snapshot of its own, and steering is no prompt', async () => {
  const { world, files, tui } = await start();
  const held = heldStep();
  world.steps.set('first', [{ shell: 'echo 1 > a' }, held.step]);
  await tui.enter('first');
  await tui.until(() => held.reached);
  await tui.enter('run echo steered > a');
  await tui.until(() => tui.draft === '');
  tui.paste('run echo queued > a');
  await tui.until(() => tui.draft);
  tui.press(TAB);
  await tui.until(() => tui.draft === '');
  held.release();
  await tui.until(
    () => files.read('a') === 'queued\n' && world.model.requests.length === 6 && !/[⠀-⣿]/.test(tui.title),
  );
  await rewind(tui);
  expect([files.read('a'), tui.draft]).toEqual(['steered\n', 'run echo queued > a']);
  await tui.clear();
  await rewind(tui);
  expect([files.state(), tui.draft]).toEqual([{}, 'first']);
});

test('an interrupted turn rewinds', async () => {
  const { world, files, tui } = await start({ seed: { a: '0' } });
  const held = heldStep();
  world.steps.set('wreck', [{ shell: 'rm a' }, held.step]);
  await tui.enter('wreck');
  await tui.until(() => held.reached);
  const over = world.nextTurnEnd(tui);
  tui.press(ESCAPE);
  await over;
  await rewind(tui);
  expect(files.read('a')).toBe('0');
});

test.each([[[]], [['--disable', 'hooks']]])('a prompt argument waits for its snapshot, with %j', async flags => {
  const { world, files } = await createWorld();
  files.write(Object.fromEntries(Array.from({ length: 2000 }, (_, i) => [`f${i}`, `${i}`])));
  const before = files.state();
  const tui = world.open(codexrBin, [...flags, 'run find . -type f -delete']);
  await world.nextTurnEnd(tui);
  expect(files.state()).toEqual({});
  await rewind(tui);
  expect(files.state()).toEqual(before);
});

test.each([[[]], [['--ephemeral']], [['--disable', 'hooks']]])(
  'exec %j leaves stdout to Codex, and its turn can be restored',
  async flags => {
    const { world, files } = await createWorld();
    files.write({ a: '0' });
    const run = await world.run([
      '-c',
      'model_verbosity="low"',
      'exec',
      '--skip-git-repo-check',
      '-c',
      'hide_agent_reasoning=true',
      ...flags,
      'run rm a',
    ]);
    expect([run.code, run.stdout, files.state()]).toEqual([0, 'Done.\n', {}]);
    await world.run(['snapshots', 'gc']);
    const listed = jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout);
    expect(listed).toMatchObject([{ prompt: 'run rm a', filesChanged: 1 }]);
    expect((await world.run(['snapshots', 'restore', listed[0].id, '--yes'])).code).toBe(0);
    expect(files.read('a')).toBe('0');
  },
);

test.each([
  ['long', 'word '.repeat(3000).trim()],
  ['multi-line', 'one\n\n  two 漢字\n/rewind'],
  ['starting with a slash', ' /rewind is only mentioned'],
])('a prompt that is %s is sent the same again', async (_, prompt) => {
  const { world, tui } = await start();
  await world.turn(tui, prompt);
  const sent = lastMessage(world);
  await rewind(tui);
  const over = world.nextTurnEnd(tui);
  tui.press(ENTER);
  await over;
  expect([world.model.requests.length, lastMessage(world)]).toEqual([2, sent]);
});

test('a prompt that starts with ! does not come back as a command', async () => {
  const { world, files } = await createWorld();
  await world.run(['exec', '--skip-git-repo-check', '!touch ran']);
  const tui = await world.launch(['resume', threadOf(world.rollouts()[0])]);
  await rewind(tui);
  const { draft } = tui;
  expect(draft).toMatch(/^[ \\]!touch ran$/);
  const over = world.nextTurnEnd(tui);
  tui.press(ENTER);
  await over;
  expect([files.state(), lastMessage(world).at(-1).text.trim()]).toEqual([{}, draft.trim()]);
});

test('a prompt comes back with its image', async () => {
  const { world, files, tui } = await start({ seed: { 'a picture.png': PIXEL } });
  await world.turn(tui, 'hello');
  tui.paste(pathToFileURL(files.path('a picture.png')).href);
  await tui.see('[Image #1]');
  for (let round = 0; round < 2; round++) {
    if (round === 0) tui.paste('what is this');
    else await rewind(tui);
    await tui.until(() => tui.draft === '[Image #1] what is this');
    const over = world.nextTurnEnd(tui);
    tui.press(ENTER);
    await over;
    expect(lastMessage(world).map(part => part.type)).toContain('input_image');
  }
});

test("the user's own hooks run beside ours", async () => {
  const { world, files } = await createWorld();
  const hook = name => [{ hooks: [{ type: 'command', command: `echo ${name} >> ${files.path('../hooks.log')}` }] }];
  world.configure({ hooks: { PreToolUse: hook('config') } });
  files.write({ '.env': '0' });
  const flag = `hooks.PreToolUse=[{hooks=[{type="command",command="${hook('flag')[0].hooks[0].command}"}]}]`;
  const tui = world.open(codexrBin, ['-c', flag]);
  await tui.see('2 hooks');
  // Codex discards keys that come as this screen opens.
  await tui.until(() => /› 2\. Trust all/.test(tui.text) || tui.press('2'));
  tui.press(ENTER);
  await tui.until(() => tui.title);
  await world.turn(tui, 'run rm .env');
  expect(files.read('../hooks.log').split('\n').sort()).toEqual(['', 'config', 'flag']);
  await rewind(tui);
  expect(files.read('.env')).toBe('0');
});

test('with hooks off, Enter still guards a turn, and /status says what is lost', async () => {
  const seed = Object.fromEntries(Array.from({ length: 2000 }, (_, i) => [`f${i}`, `${i}`]));
  const { world, files, tui } = await start({ seed, config: { features: { hooks: false } } });
  const before = files.state();
  await world.turn(tui, 'run find . -type f -delete');
  expect(files.state()).toEqual({});
  await rewind(tui);
  expect(files.state()).toEqual(before);
  await tui.clear();
  await tui.enter('/status');
  await tui.see('hooks are switched off: no steps');
});

test('in vim mode, from either of its modes', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo 1 > a');
  await tui.enter('/vim');
  await tui.see(/Vim mode enabled/);
  tui.press('i');
  await tui.see(/insert/i);
  tui.paste('/rewind 1');
  await tui.until(() => tui.draft);
  tui.press(ESCAPE);
  await tui.see(/normal/i);
  tui.press(ENTER);
  await tui.see('Rewound');
  expect([files.state(), tui.draft]).toEqual([{}, 'run echo 1 > a']);
  await tui.clear();
  tui.press('i');
  await tui.see(/insert/i);
  await redo(tui);
  expect(files.read('a')).toBe('1\n');
});

test('with --no-alt-screen, the shell history above stays as it was', async () => {
  const { world, files } = await createWorld();
  const tui = await world.launch(['-c', `echo shell history; exec ${codexrBin} --no-alt-screen`], {
    program: 'sh',
    rows: 50,
  });
  await world.turn(tui, 'run echo 1 > a');
  const before = tui.text;
  await tui.enter('/rewind');
  await tui.see('Rewind to before a prompt');
  tui.press(ESCAPE);
  await tui.until(() => tui.draft === '' && tui.text.includes('run echo 1 > a'));
  expect([before, tui.text].map(text => text.split('\n')[0])).toEqual(['shell history', 'shell history']);
  await rewind(tui);
  expect([files.state(), tui.draft]).toEqual([{}, 'run echo 1 > a']);
});

test('with --remote, prompts are marked and only the conversation moves', async () => {
  const { world, files } = await createWorld();
  const socket = files.path('../server.sock');
  world.open(codexBin, ['app-server', '--listen', `unix://${socket}`]);
  await until(() => fs.existsSync(socket));
  const tui = await world.launch(['--remote', `unix://${socket}`]);
  await world.turn(tui, 'hello', { snapshots: false });
  await world.turn(tui, 'run touch a', { snapshots: false });
  await tui.enter('/rewind');
  await tui.see(/run touch a.* conversation only/);
  tui.press(ENTER);
  await tui.see('Rewound 1 prompt, conversation only');
  expect([files.read('a'), tui.draft]).toEqual(['', 'run touch a']);
  await tui.clear();
  await tui.enter('/redo');
  await tui.see('Redone');
  await world.turn(tui, 'next', { snapshots: false });
  expect(lastRequest(world)).toContain('run touch a');
});
