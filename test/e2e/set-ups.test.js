import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, test, vi } from 'vitest';
import { codexBin, codexrBin } from '../../scripts/offline/codex-home.ts';
import { isUsable } from '../../scripts/offline/world.ts';
import { AppServer } from '../../src/codex/app-server.ts';
import { filesIn } from '../support/files.js';
import {
  answer,
  createWorld,
  ENTER,
  ESCAPE,
  heldStep,
  jsonLines,
  payloadsOf,
  quit,
  redo,
  rewind,
  start,
  threadOf,
} from '../support/world.js';

const [F9, LEFT] = ['\x1b[20~', '\x1b[D'];
const PATIENTLY = { timeout: 30_000 };
const keymap = table => ({ tui: { keymap: table } });
const linesOf = file => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n').filter(Boolean) : []);
const sandboxOf = rollout => payloadsOf(rollout).findLast(payload => payload.sandbox_policy).sandbox_policy.type;
const portHolder = (world, required = true) => ({
  mcp_servers: {
    holder: {
      command: process.execPath,
      args: [resolve('test/support/port-holding-mcp.js'), join(world.home, 'mcp.log')],
      required,
    },
  },
});

/** Codex leaves the draft unsent if Enter comes while the thread is starting, and shows no sign of when that is over. */
async function turnInNewThread(world, tui, prompt) {
  const over = world.nextTurnEnd(tui);
  await tui.enter(prompt);
  const isSent = () => tui.draft === '' || void tui.press(ENTER);
  await Promise.all([vi.waitUntil(isSent, { ...PATIENTLY, interval: 500 }), over]);
}

/** Marks the hooks in config.toml as trusted, as the user does in /hooks. */
async function trustHooks(world) {
  const server = new AppServer({ program: codexBin, args: [], env: world.env }, []);
  const { data } = await server.call('hooks/list', { cwds: [world.workspace] }).finally(() => server.close());
  const state = Object.fromEntries(data[0].hooks.map(hook => [hook.key, { trusted_hash: hook.currentHash }]));
  fs.appendFileSync(join(world.home, 'config.toml'), `\n${stringify({ hooks: { state } })}`);
}

const named = name => async tui => {
  await tui.enter(`/rename ${name}`);
  await tui.until(() => tui.title.includes(name.slice(0, 20)) && tui.draft === '');
};

async function openCommandCenter(tui) {
  tui.press(LEFT);
  await tui.see('Command Center');
  await tui.until(() => !tui.cursorVisible);
  tui.press(ENTER);
  await tui.see('focus Command Center');
}

async function bindF9(tui) {
  await tui.enter('/keymap');
  await tui.see('All configurable shortcuts');
  tui.press('composer submit');
  for (const shown of ['› Composer Submit', 'Replace binding']) {
    await tui.see(shown);
    tui.press(ENTER);
  }
  await tui.see('Press the new key');
  tui.press(F9);
  await tui.see('* Submit f9');
  tui.press(ESCAPE);
  tui.submitKeys = F9;
}

async function startTask(tui) {
  await tui.see('No tasks yet');
  tui.press('n');
}

/** `first` runs before the first turn and `then` after it. `keys` submit a draft. */
const SET_UPS = {
  'ultra effort': { config: { model_reasoning_effort: 'ultra' } },
  'the Command Center open': { then: openCommandCenter },
  'an empty status line': { config: { tui: { status_line: [] } } },
  'a git branch for a status line, outside a repository': { config: { tui: { status_line: ['git-branch'] } } },
  'a thread named like a dialog': { then: named('Add Esc to close modal') },
  'a thread named like every state': { then: named('Action Required | NORMAL Side from') },
  'F9 to submit': { config: keymap({ composer: { submit: 'f9' } }), keys: F9 },
  'F9 chosen in /keymap': { then: bindF9 },
  'Ctrl-Enter to submit': { config: keymap({ global: { submit: 'Control-Return' } }), keys: '\x1b[13;5u' },
  'a chord to submit': { config: keymap({ composer: { submit: 'ctrl-x ctrl-s' } }), keys: '\x18\x13' },
  'a leader to submit': { config: keymap({ composer: { submit: 'leader j' } }), keys: '\x18j' },
  'no keys to delete with': { config: keymap({ editor: { delete_backward: [], delete_forward: [] } }) },
  'vim mode by default': { config: { tui: { vim_mode_default: true } } },
  'a required MCP server that holds a port': { config: portHolder },
  "the project's own config": {
    project: {
      model_reasoning_effort: 'ultra',
      tui: { terminal_title: ['app-name'], keymap: { composer: { submit: 'f9' } } },
    },
    keys: F9,
    then: tui => tui.until(() => tui.title === 'codex'),
  },
  'codexr agents': { args: ['agents'], first: startTask },
  'raw output on the main screen': { config: { tui: { raw_output_mode: true, alternate_screen: 'never' } } },
  'a narrow conversation without animations or colour': {
    config: { tui: { max_conversation_width: 80, animations: false, status_line_use_colors: false } },
    terminal: { columns: 140, env: { NO_COLOR: '1' } },
  },
  'ultra effort, F9 and an empty status line, in the Command Center, without hooks': {
    config: {
      model_reasoning_effort: 'ultra',
      features: { hooks: false },
      tui: { status_line: [], keymap: { composer: { submit: 'f9' } } },
    },
    keys: F9,
    then: openCommandCenter,
  },
  'an MCP server, a chord and a misleading name, at 60 columns': {
    config: world => ({ ...portHolder(world), ...keymap({ composer: { submit: 'ctrl-x ctrl-s' } }) }),
    keys: '\x18\x13',
    terminal: { columns: 60 },
    then: named('enter submit · esc back'),
  },
};

test.each(Object.entries(SET_UPS))('a turn, !rm, /rewind and /redo with %s', async (_, setUp) => {
  const { config, project, args = [], terminal, keys = ENTER, first, then } = setUp;
  const { world, files } = await createWorld();
  world.configure(typeof config === 'function' ? config(world) : config);
  files.write({ a: '0', b: '0', ...(project && { '.codex/config.toml': stringify(project) }) });
  const contents = () => ['a', 'b'].map(files.read);
  const tui = world.open(codexrBin, args, terminal);
  tui.submitKeys = keys;
  await first?.(tui);
  await tui.until(() => isUsable(tui));
  await world.turn(tui, 'run echo 1 > a');
  await then?.(tui);

  // Only a snapshot taken as the key is pressed can hold this.
  files.write({ b: 'by hand' });
  await world.turn(tui, '!rm b');
  expect(contents()).toEqual(['1\n', undefined]);
  await rewind(tui);
  expect([...contents(), tui.draft]).toEqual(['1\n', 'by hand', '!rm b']);
  await redo(tui);
  expect([...contents(), tui.draft]).toEqual(['1\n', undefined, '']);
  expect(linesOf(join(world.home, 'mcp.log'))).not.toContain('port taken');
});

test("a rewind and a redo each start an MCP server once, and end one session for the user's hooks", async () => {
  const { world } = await createWorld();
  const log = name => join(world.home, `${name}.log`);
  const hook = name => [{ hooks: [{ type: 'command', command: `echo fired >> '${log(name)}'` }] }];
  world.configure({ ...portHolder(world, false), hooks: { SessionEnd: hook('end'), SessionStart: hook('start') } });
  const counts = () => ['mcp', 'start', 'end'].map(name => linesOf(log(name)).length);
  await trustHooks(world);
  const tui = await world.launch();
  await world.turn(tui, 'run touch a');
  await expect.poll(counts, PATIENTLY).toEqual([1, 1, 0]);
  await rewind(tui);
  await expect.poll(counts, PATIENTLY).toEqual([2, 1, 1]);
  await redo(tui);
  await quit(tui);
  expect([linesOf(log('mcp')), counts()]).toEqual([
    ['started', 'started', 'started'],
    [3, 1, 3],
  ]);
  expect(tui.output.match(/To continue this session, run:?\r\n/g)).toHaveLength(1);
});

test("without MCP servers too, the fork fires none of the user's hooks", async () => {
  const { world } = await createWorld();
  const log = join(world.home, 'end.log');
  world.configure({
    hooks: { SessionEnd: [{ hooks: [{ type: 'command', command: `cat >> '${log}'; echo >> '${log}'` }] }] },
  });
  await trustHooks(world);
  const tui = await world.launch();
  await world.turn(tui, 'run touch a');
  await rewind(tui);
  await quit(tui);
  const ended = linesOf(log).map(line => JSON.parse(line).session_id);
  expect(ended).toEqual([...world.rollouts('archived_sessions'), ...world.rollouts()].map(threadOf));
});

test('a turn is interrupted by the key that the user chose for that', async () => {
  const { world, files, tui } = await start({ seed: { a: '0' }, config: keymap({ chat: { interrupt_turn: 'f7' } }) });
  const held = heldStep();
  world.steps.set('wreck', [{ shell: 'rm a' }, held.step]);
  await tui.enter('wreck');
  await tui.until(() => held.reached);
  await answer(tui, '/rewind 1', ['Interrupt it, then rewind']);
  await tui.see('Rewound');
  expect(files.read('a')).toBe('0');
});

test.each([
  ['a letter', undefined, 'y'],
  [
    'Enter, under a title with no activity item',
    { tui: { terminal_title: ['project-name'], animations: false } },
    ENTER,
  ],
])('what the user writes during an approval stays theirs when it is answered by %s', async (_, config, keys) => {
  const { world, files, tui } = await start({ config, args: ['-s', 'read-only', '-a', 'on-request'] });
  const options = { sandbox_permissions: 'require_escalated', justification: 'test' };
  world.steps.set('ask', [{ shell: 'touch made', options }]);
  await tui.enter('ask');
  await tui.until(() => world.recorded('pause') > 0);
  files.write({ mine: 'written meanwhile' });
  const over = world.nextTurnEnd(tui);
  tui.press(keys);
  await over;
  expect(files.read('made')).toBe('');
  await answer(tui, '/rewind 1', ['mine']);
  await tui.see('Rewound');
  expect(['made', 'mine'].map(files.read)).toEqual([undefined, 'written meanwhile']);
});

test('a conversation that plain codex still holds is explained, and opens once it is free', async () => {
  const { world } = await createWorld();
  const plain = await world.launch([], { program: codexBin });
  await world.turn(plain, 'hello', { snapshots: false });
  const tui = world.open(codexrBin, ['resume', '--last']);
  await tui.see(/background server keeps the conversation.*open in another app/);
  await quit(plain);
  tui.press('r');
  await tui.until(() => isUsable(tui) && !tui.text.includes('background server'));
});

test('a thread that is still at work in the Command Center outlives a rewind of another', async () => {
  const { world, files } = await createWorld();
  world.configure(portHolder(world, false));
  const tui = await world.launch();
  const held = heldStep({ shell: 'touch finished' });
  world.steps.set('slow', [held.step]);
  await tui.enter('slow');
  await tui.until(() => held.reached);
  tui.press(LEFT);
  await tui.until(() => tui.text.includes('Command Center') && !tui.cursorVisible);
  tui.press('n');
  await tui.until(() => isUsable(tui) && !tui.text.includes('› slow'));
  await turnInNewThread(world, tui, 'just talk');
  await rewind(tui, '1 --conversation');
  held.release();
  await tui.until(() => files.read('finished') === '');
});

test("a note stays in the conversation's pane, and leaves the Command Center's rows whole", async () => {
  const { world, tui } = await start();
  await world.turn(tui, 'run touch a');
  await openCommandCenter(tui);
  await rewind(tui);
  await tui.until(() => tui.rows.some(row => /^ .*│ • Rewound/.test(row)));
});

test('codexr review takes a snapshot, and codexr queue says that it cannot', async () => {
  const { world, files } = await createWorld();
  files.sh('git init -q; echo 0 > a');
  await world.run(['review', '--uncommitted']);
  expect(jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout)).toHaveLength(1);
  expect((await world.run(['queue'])).stderr).toContain('get no snapshots');
});

test.each([
  ["Codex's default", { sandbox_mode: undefined, approval_policy: undefined }],
  ['full access', {}],
])('after a rewind has restarted Codex under %s, a read-only project is still read-only', async (_, config) => {
  const { world } = await createWorld();
  const other = filesIn(world.env.HOME);
  other.write({ 'other/.codex/config.toml': 'sandbox_mode = "read-only"\n' });
  world.configure({ ...portHolder(world, false), ...config }, [other.path('other')]);
  const tui = await world.launch();
  for (const prompt of ['one', 'two']) await world.turn(tui, prompt);
  await rewind(tui);
  await tui.clear();
  await tui.enter(`/cd ${other.path('other')}`);
  await tui.see('Working directory changed');
  await world.turn(tui, 'three');
  expect(sandboxOf(world.rollouts().at(-1))).toBe('read-only');
});

test('--approve-for-me holds for the rewound thread, and for no new one', async () => {
  const { world } = await createWorld({ config: { sandbox_mode: 'read-only' } });
  const tui = await world.launch(['--approve-for-me']);
  for (const prompt of ['one', 'two']) await world.turn(tui, prompt);
  await rewind(tui);
  await tui.clear();
  await world.turn(tui, 'three');
  await tui.enter('/new');
  await tui.until(() => isUsable(tui) && tui.title === 'project' && tui.text.includes('for shortcuts'));
  await turnInNewThread(world, tui, 'four');
  expect(world.rollouts().map(sandboxOf)).toEqual(['workspace-write', 'read-only']);
});
