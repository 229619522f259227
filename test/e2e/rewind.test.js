import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import {
  answer,
  createWorld,
  ENTER,
  ESCAPE,
  goalsTakeTurns,
  heldStep,
  lastRequest,
  quit,
  redo,
  rewind,
  start,
  threadOf,
} from '../support/world.js';

async function twoPrompts(options) {
  const started = await start(options);
  const { world, tui } = started;
  world.steps.set('write hello', [{ patch: '*** Add File: hello.py\n+print("hello")' }, { say: 'First answer.' }]);
  world.steps.set('add a line', [{ shell: `echo 'print("more")' >> hello.py` }, { say: 'Second answer.' }]);
  await world.turn(tui, 'write hello', options);
  await world.turn(tui, 'add a line', options);
  expect(started.files.read('hello.py')).toBe('print("hello")\nprint("more")\n');
  return started;
}

test('/rewind takes back the line and returns the prompt, and /redo brings both back', async () => {
  const { world, files, tui } = await twoPrompts();
  const [original] = world.rollouts().map(threadOf);
  await tui.enter('/rewind');
  await tui.see(/› 1\. add a line .*2\. write hello/);
  tui.press(ENTER);
  await tui.see('Rewound 1 prompt: 1 file restored');
  expect(files.read('hello.py')).toBe('print("hello")\n');
  expect(tui.draft).toBe('add a line');
  expect(world.model.requests).toHaveLength(4);
  expect(world.rollouts()).toHaveLength(1);
  expect(world.rollouts('archived_sessions').map(threadOf)).toEqual([original]);

  await redo(tui);
  expect(files.read('hello.py')).toBe('print("hello")\nprint("more")\n');
  expect(world.rollouts().map(threadOf)).toEqual([original]);
  await world.turn(tui, 'go on');
  expect(lastRequest(world)).toContain('Second answer.');
});

test('the next request holds the earlier turns, and nothing of the rewound one or of codexr', async () => {
  const { world, tui } = await twoPrompts();
  await rewind(tui);
  await tui.clear();
  await world.turn(tui, 'something else');
  const request = lastRequest(world).replaceAll(world.home, '');
  expect(request).toMatch(/write hello.*First answer.*something else/);
  expect(request).not.toMatch(/add a line|Second answer|codexr|\/rewind|\/resume|file_snapshots/);
  expect(fs.readFileSync(join(world.home, 'history.jsonl'), 'utf8')).not.toMatch(/\/rewind|\/resume/);
});

test('the very first prompt deletes 3,000 files without git, and all come back', async () => {
  const seed = Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`d${i % 30}/f${i}.txt`, `content ${i}\n`]));
  const { world, files, tui } = await start({ seed });
  const before = files.state();
  world.steps.set('wreck it', [{ shell: 'find . -mindepth 1 -delete; echo new > created.txt' }]);
  await world.turn(tui, 'wreck it');
  const after = files.state();
  expect(Object.keys(after)).toEqual(['created.txt']);

  await rewind(tui);
  await tui.see('3,000 files restored, 1 removed');
  expect(files.state()).toEqual(before);
  await redo(tui);
  expect(files.state()).toEqual(after);
});

test('.git and config.toml stay byte-identical', async () => {
  const { world, files } = await createWorld();
  files.sh('git init -q; echo v1 > a; git add a; git commit -qm one; echo v2 > a; git add a; echo v3 > a');
  const tui = await world.launch();
  await world.turn(tui, 'run echo v4 > a');
  const state = () => [files.state('.git'), fs.readFileSync(join(world.home, 'config.toml'), 'utf8')];
  const before = state();
  await rewind(tui);
  expect(files.read('a')).toBe('v3\n');
  await redo(tui);
  expect(files.read('a')).toBe('v4\n');
  await quit(tui);
  expect(state()).toEqual(before);
});

test("/status shows Codex's status with the snapshots' state, size and gaps", async () => {
  const { tui } = await twoPrompts({ seed: { '.env': 'secret', 'node_modules/x/index.js': '' } });
  await tui.enter('/status');
  await tui.see('File snapshots: on');
  await tui.see(/2 snapshots in this conversation, [\d.]+ KB on disk/);
  await tui.see(/Not covered: a dependency folder: node_modules/);
  await tui.see(/Model: .*Token usage:/);
});

test('a rewound conversation resumes in plain codex, with the store gone', async () => {
  const { world, tui } = await twoPrompts();
  await rewind(tui);
  await quit(tui);
  fs.rmSync(join(world.home, 'file_snapshots'), { recursive: true });
  const plain = await world.launch(['resume', threadOf(world.rollouts()[0])], { program: codexBin });
  await world.turn(plain, 'in plain codex', { snapshots: false });
  expect(lastRequest(world)).toMatch(/First answer.*in plain codex/);
  expect(lastRequest(world)).not.toContain('add a line');
});

test('with snapshots off, /rewind moves the conversation only, and says so', async () => {
  const { world, files, tui } = await twoPrompts({ args: ['--disable', 'file_snapshots'], snapshots: false });
  expect(fs.existsSync(join(world.home, 'file_snapshots'))).toBe(false);
  await tui.enter('/rewind');
  await tui.see(/add a line .*conversation only/);
  tui.press(ENTER);
  await tui.see('conversation only: snapshots are off, so the files are unchanged');
  expect(tui.draft).toBe('add a line');
  expect(files.read('hello.py')).toContain('more');
  await redo(tui);
  await tui.see('Second answer.');
});

test('a conversation that has snapshots keeps getting them after the switch goes off', async () => {
  const { world, files, tui } = await twoPrompts();
  await quit(tui);
  const resumed = await world.launch(['-c', 'features.file_snapshots=false', 'resume', '--last']);
  await world.turn(resumed, 'run rm hello.py');
  await rewind(resumed);
  expect(files.read('hello.py')).toContain('more');
});

test('a bad command gets a clear message and changes nothing', async () => {
  const { world, files, tui } = await twoPrompts();
  const state = () => [files.state(), world.rollouts(), world.model.requests.length];
  const before = state();
  for (const [command, message] of [
    ['/rewind 99', 'Cannot rewind 99 prompts: this conversation has only 2'],
    ['/rewind x', '/rewind does not understand "x"'],
    ['/rewind 0', '/rewind does not understand "0"'],
    ['/rewind --code --conversation', 'beside another mode'],
    ['/redo', 'Nothing to redo'],
    ['/redo 2', '/redo takes no arguments'],
  ]) {
    await tui.enter(command);
    await tui.see(message);
  }
  expect(state()).toEqual(before);
});

test('redos retrace rewinds across a restart, back from before the first prompt', async () => {
  const { world, files, tui } = await twoPrompts();
  await rewind(tui);
  await tui.clear();
  await rewind(tui);
  expect(files.state()).toEqual({});
  await quit(tui);

  const again = await world.launch();
  await redo(again);
  expect(files.read('hello.py')).toBe('print("hello")\n');
  await again.enter('/unrewind');
  await again.until(() => files.read('hello.py').includes('more'));
  await again.see('Second answer.');
  await again.enter('/redo');
  await again.see('Nothing to redo');
  expect(world.rollouts()).toHaveLength(1);
});

test('--code and --conversation each move one half, and redo undoes just that', async () => {
  const { world, files, tui } = await twoPrompts();
  const original = world.rollouts();
  await rewind(tui, '2 --code');
  expect([files.state(), world.rollouts(), tui.draft]).toEqual([{}, original, '']);
  await redo(tui);
  await rewind(tui, '--conversation 1');
  expect([files.read('hello.py'), tui.draft]).toEqual(['print("hello")\nprint("more")\n', 'add a line']);
  expect(world.rollouts()).not.toEqual(original);
  await redo(tui);
  expect(world.rollouts()).toEqual(original);
});

test('a snapshot that fails is reported, and the user decides', async () => {
  const { world, files, tui } = await twoPrompts();
  const format = join(world.home, 'file_snapshots/codexr/format');
  fs.writeFileSync(format, 'codexr-store 99\n');
  await answer(tui, 'run rm hello.py', ['No snapshot could be taken', 'format 99', '› 1. Stop here']);
  await tui.until(() => tui.draft === 'run rm hello.py');
  expect(world.model.requests).toHaveLength(4);

  tui.press(ENTER);
  await tui.see('Go on without a snapshot');
  const over = world.nextTurnEnd(tui, { snapshots: false });
  tui.press(`2${ENTER}`);
  await over;
  expect(files.read('hello.py')).toBeUndefined();

  fs.writeFileSync(format, 'codexr-store 1\n');
  await tui.enter('/rewind');
  await tui.see('run rm hello.py · “Done.” conversation only');
  tui.press(ESCAPE);
  await world.turn(tui, 'run echo x > .later');
  await rewind(tui);
  expect(files.read('.later')).toBeUndefined();
});

test.runIf(goalsTakeTurns())('all the turns of a /goal are one prompt', async () => {
  const held = heldStep();
  // An answer to the first prompt, two turns with one tool each, and a third that never answers.
  const responses = [
    { say: 'Hello.' },
    { shell: 'touch made1' },
    { say: 'One.' },
    { shell: 'touch made3' },
    { say: 'Two.' },
    held.step,
  ];
  const script = () => Array(9).fill(responses.shift());
  const { world, files, tui } = await start({ script });
  await world.turn(tui, 'hello');
  await tui.enter('/goal fill the folder');
  await tui.until(() => held.reached);
  expect(Object.keys(files.state())).toEqual(['made1', 'made3']);
  await answer(tui, '/rewind 1', ['A turn is still running']);
  await tui.see('Rewound 1 prompt');
  expect([files.state(), tui.draft]).toEqual([{}, '/goal fill the folder']);
});
