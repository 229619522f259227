import fs from 'node:fs';
import { expect, test } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { answer, createWorld, DOWN, ENTER, ESCAPE, lastRequest, quit, redo, rewind, start } from '../support/world.js';

const isRunning = pid => fs.existsSync(`/proc/${pid}`) && !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));

test("the user's file is kept by default, Esc cancels, and the other choice restores everything", async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo a > a');
  files.write({ 'in.csv': 'rows' });
  await world.turn(tui, 'run echo b > b');
  const before = [files.state(), world.rollouts()];
  await answer(tui, '/rewind 2', ['will be kept: in.csv', '› 1. Rewind, and keep 1 file'], ESCAPE);
  await tui.until(() => tui.draft === '');
  expect([files.state(), world.rollouts()]).toEqual(before);

  await answer(tui, '/rewind 2', []);
  await tui.see('2 files removed, 1 kept');
  expect(Object.keys(files.state())).toEqual(['in.csv']);
  await redo(tui);
  await answer(tui, '/rewind 2', [], DOWN + ENTER);
  await tui.see('3 files removed');
  expect(files.state()).toEqual({});
});

test("the user's line stays in a file that both changed, and the same line changed by both is asked about", async () => {
  const { world, files, tui } = await start({ seed: { a: '1\n2\n3\n4\n5\n', b: 'base\n' } });
  await world.turn(tui, 'run sed -i s/1/agent/ a; echo agent > b');
  files.sh('echo user >> a; echo user > b');
  const later = files.state();
  await answer(tui, '/rewind 1', ['› 1. Keep mine', '3. Write both']);
  await tui.see('Merged with your edits: a. Kept: b.');
  expect(['a', 'b'].map(files.read)).toEqual(['1\n2\n3\n4\n5\nuser\n', 'user\n']);
  await redo(tui);
  expect(files.state()).toEqual(later);
  await answer(tui, '/rewind 1', ['Keep mine'], DOWN + ENTER);
  await tui.see('Rewound');
  expect(files.read('b')).toBe('base\n');
  await redo(tui);
  expect(files.state()).toEqual(later);
});

test('/redo names the files changed and the prompts sent since', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo first > a');
  await rewind(tui);
  await tui.clear();
  await world.turn(tui, 'run echo other > b');
  files.write({ a: 'mine', c: 'mine' });
  await answer(tui, '/redo', [
    'asked about each: a',
    'will be kept: c',
    '1 prompt sent since the rewind',
    'run echo other > b',
  ]);
  await tui.see('› 1. Keep mine');
  tui.press(ENTER);
  await tui.see('Redone');
  expect(['a', 'b', 'c'].map(files.read)).toEqual(['mine', undefined, 'mine']);
  expect([world.rollouts().length, world.rollouts('archived_sessions').length]).toEqual([1, 1]);
});

test('a commit and paths that cannot be restored are named', async () => {
  const { world, files } = await createWorld();
  files.sh('git init -q; echo v1 > a; git add a; git commit -qm one; echo v3 > a; truncate -s 3G big');
  const tui = await world.launch();
  await world.turn(
    tui,
    "run echo v4 > a; git -c user.name=t -c user.email=t@example.com commit -qam two; python3 -c \"open('big','a').write('x')\"",
  );
  const git = files.state('.git');
  await answer(tui, '/rewind 1', [
    /cannot be restored: big beyond the budget.*max_untracked_mb.*Git: 1 commit on \w+ stays/,
  ]);
  await tui.see('1 file restored, 1 not restorable');
  expect([files.read('a'), files.state('.git')]).toEqual(['v3\n', git]);
});

test('what a shell command or a patch names comes back, and what it only reads is not saved', async () => {
  const seed = {
    '.env': 'secret',
    '../notes.txt': 'notes',
    '.patched': 'old\n',
    '../.read': 'READ-ONLY',
    'sub/.rc': 'rc',
  };
  const { world, files, tui } = await start({ seed });
  const patch = '*** Update File: .patched\n@@\n-old\n+new\n*** Add File: ../added.txt\n+x';
  world.steps.set('go', [
    { shell: 'cat ../.read' },
    { shell: 'rm .env ../notes.txt; cd sub && echo x > .rc' },
    { patch },
  ]);
  await world.turn(tui, 'go');
  expect(['.env', '../notes.txt', '.patched', '../added.txt'].map(files.read)).toEqual([
    undefined,
    undefined,
    'new\n',
    'x\n',
  ]);
  await tui.enter('/status');
  await tui.see('Covered: 3 files');
  tui.press(ESCAPE);
  await tui.until(() => !tui.text.includes('Covered'));
  await rewind(tui);
  expect([...Object.keys(seed), '../added.txt'].map(files.read)).toEqual([...Object.values(seed), undefined]);
});

test("two conversations in one folder leave each other's files, and ask where they overlapped", async () => {
  const { world, files, tui } = await start();
  const other = await world.launch();
  await world.turn(tui, 'run echo a > a');
  await world.turn(other, 'run echo b > b');
  world.steps.set('slow', [{ shell: 'touch ../began; until [ -e ../go ]; do sleep 0.02; done' }]);
  await tui.enter('slow');
  await tui.until(() => files.read('../began') === '');
  await world.turn(other, 'run touch unclear');
  const over = world.nextTurnEnd(tui);
  files.write({ '../go': '' });
  await over;
  await answer(tui, '/rewind 2', ['will be kept: b', /another conversation was also working.*: unclear/]);
  await tui.see('Rewound');
  expect(Object.keys(files.state())).toEqual(['b', 'unclear']);
});

const WRITER = 'echo $$ > ../pid; while true; do echo more >> log; sleep 0.02; done';

test.each(['1', '1 --code'])('/rewind %s stops a background command, then restores', async words => {
  const { world, files, tui } = await start({ seed: { log: 'start\n' } });
  world.steps.set('serve', [{ shell: WRITER, options: { yield_time_ms: 250 } }]);
  await world.turn(tui, 'serve');
  await tui.see('1 background terminal running');
  const pid = files.read('../pid').trim();
  const written = files.read('log');
  await tui.until(() => files.read('log') !== written);
  await answer(
    tui,
    `/rewind ${words}`,
    ['1 background command will be stopped', '2. Rewind, and restore everything'],
    DOWN + ENTER,
  );
  await tui.see('Rewound');
  expect([isRunning(pid), files.read('log')]).toEqual([false, 'start\n']);
});

const spawnAgent = message => ({
  call: 'spawn_agent',
  namespace: 'collaboration',
  args: { task_name: 'helper', message, fork_turns: 'none' },
});

test("a sub-agent's changes are its parent turn's", async () => {
  const wait = { call: 'wait_agent', namespace: 'collaboration', args: {} };
  const script = prompt =>
    prompt === 'delegate'
      ? [spawnAgent('TASK'), wait]
      : prompt.includes('NEW_TASK')
        ? [{ shell: 'rm .env; echo x > made' }]
        : [];
  const { world, files, tui } = await start({ script, seed: { '.env': 'secret' } });
  await world.turn(tui, 'delegate');
  expect(Object.keys(files.state())).toEqual(['made']);
  await rewind(tui);
  expect(Object.keys(files.state())).toEqual(['.env']);
});

test('a sub-agent that still writes is stopped, then the files are restored', async () => {
  const writing = [{ shell: WRITER, options: { yield_time_ms: 30_000 } }];
  const { world, files, tui } = await start({
    seed: { log: 'start\n' },
    script: prompt => (prompt === 'delegate' ? [spawnAgent('TASK')] : prompt.includes('NEW_TASK') ? writing : []),
  });
  await world.turn(tui, 'delegate', { snapshots: false });
  await tui.until(() => files.read('log').includes('more'));
  const pid = files.read('../pid').trim();
  await answer(tui, '/rewind 1', ['1 sub-agent will be stopped']);
  await tui.see('Rewound');
  expect([isRunning(pid), files.read('log'), tui.draft]).toEqual([false, 'start\n', 'delegate']);
});

test('turns run under plain codex are marked, and a rewind across them names their changes', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo a > a');
  await quit(tui);
  const plain = await world.launch(['resume', '--last'], { program: codexBin });
  await world.turn(plain, 'run echo b > b', { snapshots: false });
  await quit(plain);
  const again = await world.launch(['resume', '--last']);
  await again.enter('/rewind');
  await again.see(/1\. run echo b > b .*conversation only.*2\. run echo a > a .*1 file/);
  again.press(DOWN + ENTER);
  await again.see(/will be kept: b /);
  again.press(DOWN + ENTER);
  await again.see('Rewound 2 prompts');
  expect(files.state()).toEqual({});
});

test("after Codex's own Esc-Esc, the files are offered too", async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run echo 1 > a');
  await world.turn(tui, 'run echo 2 > a');
  tui.press(ESCAPE);
  await tui.see(/esc again/i);
  tui.press(ESCAPE);
  await tui.until(() => tui.draft === undefined);
  tui.press(ENTER);
  await tui.see('Bring the files back too? 1 file to restore: a.');
  tui.press(ENTER);
  await tui.see('Rewound the files too');
  expect([files.read('a'), tui.draft]).toEqual(['1\n', 'run echo 2 > a']);

  await tui.clear();
  await world.turn(tui, 'run echo 3 > a');
  await rewind(tui, '2');
  expect(files.state()).toEqual({});
  await tui.clear();
  await world.turn(tui, 'afresh');
  expect(lastRequest(world)).not.toContain('run echo');
});
