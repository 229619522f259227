import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { codexBin, codexrBin, makeScratch } from '../../scripts/offline/codex-home.ts';
import { until } from '../../scripts/offline/terminal.ts';
import { parseArguments } from '../../src/codex/arguments.ts';
import { locateCodex } from '../../src/codex/locate.ts';
import { findProgram } from '../../src/base/find-program.ts';
import { scratchFolder, stateOf } from '../support/files.js';
import { createWorld, ENTER, heldStep, jsonLines, quit, rewind, start } from '../support/world.js';

test('other subcommands pass through with their output and exit code, less our flags', async () => {
  const { world } = await createWorld();
  for (const args of [
    ['features', 'list'],
    ['mcp', 'get', 'nothing'],
    ['exec', '--help'],
    ['login', '--bogus'],
  ]) {
    const plain = await world.run(args, { program: codexBin });
    expect(await world.run(['--enable', 'file_snapshots', ...args])).toEqual(plain);
  }
  const inTerminal = world.open(codexrBin, ['features', 'list']);
  expect((await inTerminal.until(() => inTerminal.exit)).exitCode).toBe(0);
  expect(fs.existsSync(join(world.home, 'file_snapshots'))).toBe(false);
});

test.each(['SIGTERM', 'SIGINT', 'SIGHUP'])('%s reaches Codex, and codexr ends as Codex does', async signal => {
  vi.stubEnv('CODEXR_CODEX_BIN', codexBin);
  const endings = [];
  // The binary itself: an older npm wrapper exits with 0 after a signal.
  for (const program of [locateCodex().program, codexrBin]) {
    const held = heldStep();
    const { world } = await createWorld({ script: () => [held.step] });
    const child = spawn(program, ['exec', '--skip-git-repo-check', 'wait'], {
      cwd: world.workspace,
      env: world.env,
      stdio: 'ignore',
    });
    await until(() => held.reached);
    child.kill(signal);
    const [code, by] = await once(child, 'exit');
    endings.push(by ? 128 + constants.signals[by] : code);
  }
  expect(endings[1]).toBe(endings[0]);
});

test("the TUI's last words and exit code come through", async () => {
  const { world, tui } = await start();
  await world.turn(tui, 'hello');
  await quit(tui);
  expect([tui.exit.exitCode, tui.text]).toEqual([0, expect.stringMatching(/ codexr resume [0-9a-f-]{36}/)]);
  expect(tui.text).not.toContain('codex resume');
  for (let i = 0; i < 10; i++) {
    // The shell stays, so that the test's own PTY cannot lose the end of the output.
    await world
      .open('sh', ['-c', `${codexrBin} --no-such-flag; echo "code $?"; read line`])
      .see("try '--help'. code 2");
  }
});

test('--version prints both versions, and --help both helps', async () => {
  const { world } = await createWorld();
  expect((await world.run(['--version'])).stdout).toMatch(/^codexr \d+\.\d+\.\d+\ncodex-cli \d+\.\d+\.\d+\n$/);
  expect((await world.run(['--help'])).stdout).toMatch(/Usage: codex .*\/rewind.*snapshots/s);
});

test('an older Node is told what codexr needs, and nothing starts', async () => {
  const { world, files } = await createWorld();
  files.write({ 'old.cjs': "Object.defineProperty(process.versions, 'node', { value: '24.1.0' })" });
  expect(await world.run(['exec', 'hello'], { env: { NODE_OPTIONS: `-r ${files.path('old.cjs')}` } })).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^codexr: needs Node 26 or newer, but .* is 24\.1\.0\.\n$/),
  });
  expect(world.model.requests).toEqual([]);
});

test("each option that Codex's help gives a value is read with its value", async () => {
  const { world } = await createWorld();
  const flags = [];
  for (const command of [[], ['exec'], ['exec', 'resume'], ['review'], ['resume'], ['fork'], ['agents'], ['delete']]) {
    const { stdout } = await world.run([...command, '--help'], { program: codexBin });
    flags.push(...stdout.match(/--[a-z-]+(?= <)/g));
  }
  expect(flags.filter(flag => parseArguments([flag, 'word']).length > 1)).toEqual([]);
});

test('Codex is found by CODEXR_CODEX_BIN, else on PATH, else as the dependency', async () => {
  const { world, files } = await createWorld();
  files.sh('mkdir bin; printf "#!/bin/sh\\necho on the path" > bin/codex; chmod +x bin/codex');
  fs.symlinkSync(process.execPath, files.path('bin/node'));
  const version = async env => (await world.run(['--version'], { env: { PATH: files.path('bin'), ...env } })).stdout;
  expect(await version({})).toContain('codex-cli');
  expect(await version({ CODEXR_CODEX_BIN: '' })).toContain('on the path');
  fs.unlinkSync(files.path('bin/codex'));
  expect(await version({ CODEXR_CODEX_BIN: '' })).toContain('codex-cli');
});

test.each([
  [
    'a missing Codex',
    { CODEXR_CODEX_BIN: '/no/such/codex' },
    undefined,
    'Codex not found: CODEXR_CODEX_BIN is /no/such/codex',
  ],
  ['a config that is not TOML', {}, 'model = "x"\n[broken\n', /Cannot read \S+config\.toml, line 2/],
  [
    'a switch that is no boolean',
    {},
    '[features]\nfile_snapshots = "no"\n',
    'features.file_snapshots must be true or false, not "no"',
  ],
])('%s gets a clear message and changes nothing', async (_, env, config, message) => {
  const { world } = await createWorld();
  if (config) fs.writeFileSync(join(world.home, 'config.toml'), config);
  const before = stateOf(world.home);
  const tui = world.open(codexrBin, [], { env, columns: 200 });
  await tui.see(message);
  expect([(await tui.until(() => tui.exit)).exitCode, stateOf(world.home)]).toEqual([1, before]);
});

test.each([
  [[], undefined, true],
  [[], false, false],
  [['--enable', 'file_snapshots'], false, true],
  [['--disable=file_snapshots'], undefined, false],
  [['-c', 'features.file_snapshots=false'], true, false],
  [['--config=features={file_snapshots=true,apps=false}'], false, true],
])('with %j and %s in config.toml, snapshots are %s', async (flags, configured, expected) => {
  const { world } = await createWorld({
    config: { features: configured === undefined ? {} : { file_snapshots: configured } },
  });
  expect((await world.run(['exec', '--skip-git-repo-check', ...flags, 'hello'])).code).toBe(0);
  expect(jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout)).toHaveLength(Number(expected));
});

test('in the home folder it says what is off', async () => {
  const { world } = await createWorld();
  const tui = await world.launch([], { env: { HOME: world.workspace } });
  await tui.see('In the home folder or /, snapshots hold only');
});

test('odd, long and linked paths work, with every shell that is installed', async () => {
  const odd = `it's "odd" $HOME \\ 漢字 ${'x'.repeat(150)}`;
  const [homes, work] = [makeScratch('odd'), scratchFolder()];
  onTestFinished(() => fs.rmSync(homes, { recursive: true }));
  for (const parent of [homes, work]) {
    fs.mkdirSync(join(parent, odd, odd), { recursive: true });
    fs.symlinkSync(join(parent, odd), join(parent, 'link'));
  }
  const { world, files } = await createWorld({ home: join(homes, 'link', odd), workspace: join(work, 'link', odd) });
  const shells = ['bash', 'zsh', 'fish', 'dash'].flatMap(name => findProgram(name) ?? []);
  expect(shells.length).toBeGreaterThanOrEqual(process.env.CODEXR_TEST_ALL_SHELLS ? 4 : 1);
  for (const shell of shells) {
    files.write({ '.env': shell });
    const tui = await world.launch([], { env: { SHELL: shell } });
    await world.turn(tui, 'run rm .env');
    expect(files.state()).toEqual({});
    await rewind(tui);
    expect(files.read('.env')).toBe(shell);
    await quit(tui);
  }
});

test.each(['a project', 'the folder that holds .codex'])(
  'a sandboxed agent in %s can neither write to the hook channel nor learn of it from its environment',
  async where => {
    const user = makeScratch('user');
    onTestFinished(() => fs.rmSync(user, { recursive: true }));
    const { world, files, tui } = await start({
      home: join(user, '.codex'),
      workspace: where === 'a project' ? undefined : user,
      args: ['-s', 'workspace-write'],
      // The sandbox leaves /tmp writable, and this checkout, with its scratch homes, may lie there.
      config: { sandbox_workspace_write: { exclude_slash_tmp: true } },
    });
    const hooks = join(world.home, 'file_snapshots/codexr/hooks');
    const answer = join(hooks, fs.readdirSync(hooks)[0], '1.go');
    await world.turn(tui, `run touch '${answer}' 2> result; env > env`);
    expect(files.read('result')).toMatch(/Read-only file system|Permission denied/);
    expect(fs.existsSync(answer)).toBe(false);
    expect(files.read('env')).not.toContain('file_snapshots');
  },
);

test('the demo says what to type, and the story ends well', async () => {
  const { world } = await createWorld();
  const demo = world.open(join(dirname(codexrBin), '../node_modules/.bin/tsx'), ['scripts/demo.ts'], {
    cwd: process.cwd(),
  });
  await demo.see(/tidy up the folder.*Press Enter to start/);
  demo.press(ENTER);
  for (const [prompt, reply] of [
    ['write hello.py', 'Wrote hello.py'],
    ['add a goodbye line', 'Added the line'],
    ['tidy up the folder', 'I removed everything'],
  ]) {
    await demo.enter(prompt);
    await demo.see(reply);
    await demo.until(() => !/[⠀-⣿]/.test(demo.title));
  }
  await rewind(demo);
  await demo.see('4 files restored');
  await quit(demo);
  expect(demo.exit.exitCode).toBe(0);
});
