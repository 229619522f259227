import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../../scripts/offline/terminal.ts';
import { DECLINED, HookChannel } from '../../src/codex/hook-channel.ts';
import { relayCommand } from '../../src/codex/hook-command.ts';
import { findProgram } from '../../src/base/find-program.ts';
import { scratchFolder } from '../support/files.js';

function open(relay, name = 'hooks', scratch = scratchFolder()) {
  const parent = join(scratch, name);
  const channel = new HookChannel(parent, relay);
  onTestFinished(() => channel.close());
  const call = async (payload, shell = 'sh', command = channel.command) => {
    const child = spawn(shell, ['-c', command], { env: { ...process.env, POWERSHELL_TELEMETRY_OPTOUT: '1' } });
    child.stdin.on('error', () => {}).end(JSON.stringify(payload));
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    return [code, stdout, stderr.trim()];
  };
  return { channel, call, folder: join(parent, fs.readdirSync(parent)[0]) };
}

describe.each(['sh', 'node'])('the %s relay', relay => {
  const refusal = reason => (relay === 'sh' ? [2, '', reason] : [0, JSON.stringify({ decision: 'block', reason }), '']);

  test('carries many calls at once, each to its own answer', async () => {
    const { channel, call } = open(relay);
    channel.listen(async ({ n, prompt }) => ({ go: n % 2 === 0 && prompt.length === 300_000 }));
    const results = await Promise.all(Array.from({ length: 12 }, (_, n) => call({ n, prompt: '漢'.repeat(300_000) })));
    expect(results).toEqual(results.map((_, n) => (n % 2 === 0 ? [0, '', ''] : refusal(DECLINED))));
  });

  test('gives the context to a prompt alone, and the reason to a refusal', async () => {
    const { channel, call } = open(relay);
    const context = 'The user put back "漢.txt".\n$HOME';
    channel.listen(async ({ go }) => ({ go, context, reason: 'No room.' }));
    const [code, stdout] = await call({ hook_event_name: 'UserPromptSubmit', go: true });
    expect([code, JSON.parse(stdout)]).toEqual([
      0,
      { hookSpecificOutput: { hookEventName: 'UserPromptSubmit', additionalContext: context } },
    ]);
    expect(await call({ hook_event_name: 'PreToolUse', go: true })).toEqual([0, '', '']);
    expect(await call({ hook_event_name: 'UserPromptSubmit', go: false })).toEqual(refusal('No room.'));
  });

  test.each(['while it decides', 'before it has heard the call'])('ends when codexr is killed %s', async when => {
    const parent = scratchFolder();
    const program = `
      import { HookChannel } from '${new URL('../../src/codex/hook-channel.ts', import.meta.url)}';
      const channel = new HookChannel(process.argv[1], '${relay}');
      channel.listen(() => new Promise(() => console.log('heard')));
      setInterval(() => {}, 1000);
      console.log(channel.command);`;
    const owner = spawn(process.execPath, ['--import', 'tsx', '--input-type', 'module', '-e', program, parent]);
    onTestFinished(() => owner.kill('SIGKILL'));
    const [command] = await once(owner.stdout, 'data');
    if (when !== 'while it decides') owner.kill('SIGSTOP');
    const hook = spawn('sh', ['-c', String(command)]);
    hook.stdin.end('{}');
    if (when === 'while it decides') await once(owner.stdout, 'data');
    else await until(() => fs.readdirSync(parent, { recursive: true }).some(name => name.endsWith('.call')));
    owner.kill('SIGKILL');
    expect(await once(hook, 'exit')).toEqual([1, null]);
  });

  test('lets a waiting call and later ones pass once paused', async () => {
    const { channel, call } = open(relay);
    let heard = false;
    channel.listen(() => new Promise(() => (heard = true)));
    const waiting = call({});
    await until(() => heard);
    channel.pause();
    expect([await waiting, await call({})]).toEqual([
      [0, '', ''],
      [0, '', ''],
    ]);
  });
});

test('a write to the FIFO does not release a call', async () => {
  const { channel, call, folder } = open('sh');
  let answer;
  channel.listen(() => new Promise(resolve => (answer = resolve)));
  const waiting = call({});
  await until(() => answer);
  const wake = join(
    folder,
    fs.readdirSync(folder).find(name => name.endsWith('.wake')),
  );
  await fs.promises.writeFile(wake, 'go\n');
  answer({ go: false });
  expect(await waiting).toEqual([2, '', DECLINED]);
});

test.each(['bash', 'zsh', 'fish', 'dash'].filter(shell => process.env.CODEXR_TEST_ALL_SHELLS || findProgram(shell)))(
  '%s reads the command, whatever the path',
  async shell => {
    const { channel, call } = open('sh', `it's "a" $path \\\\ \`x\` 漢\n(*)`);
    channel.listen(async () => ({ go: false }));
    expect(await call({}, shell)).toEqual([2, '', DECLINED]);
  },
);

test.runIf(process.env.CODEXR_TEST_ALL_SHELLS || findProgram('pwsh'))(
  'PowerShell carries a refusal, whatever the paths',
  async () => {
    const odd = "it's a $path (x86) & 漢";
    const { channel, call, folder } = open('node', odd);
    const node = join(scratchFolder(), odd);
    fs.symlinkSync(process.execPath, node);
    channel.listen(async ({ prompt }) => ({ go: false, reason: prompt }));
    const [code, stdout] = await call({ prompt: '漢' }, 'pwsh', relayCommand('node', folder, node));
    expect([code, JSON.parse(stdout)]).toEqual([0, { decision: 'block', reason: '漢' }]);
  },
);

describe('on a disk of its own', () => {
  function openOnTmpfs(skip) {
    const disk = scratchFolder();
    if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=64k', 'tmpfs', disk]).status !== 0) skip('cannot mount a tmpfs');
    onTestFinished(() => execFileSync('umount', ['--lazy', disk]));
    return { disk, ...open('sh', 'hooks', disk) };
  }

  test('that is full, the listener decides a call that it cannot read', async ({ skip }) => {
    const { disk, channel, call } = openOnTmpfs(skip);
    expect(() => fs.writeFileSync(join(disk, 'filler'), Buffer.alloc(1 << 20))).toThrow('ENOSPC');
    const [answers, errors] = [[{ go: false }, { go: true }], []];
    channel.listen(expect.unreachable, async error => (errors.push(error.message), answers.shift()));
    expect([await call({}), await call({})]).toEqual([
      [2, '', 'Stopped, because the disk is full.'],
      [0, '', ''],
    ]);
    expect(errors[0]).toMatch(/disk .* is full/);
  });

  test('that turns read-only, a call passes and the user is told', async ({ skip }) => {
    const { disk, call } = openOnTmpfs(skip);
    execFileSync('mount', ['-o', 'remount,ro', disk]);
    const [code, stdout] = await call({});
    expect([code, JSON.parse(stdout).systemMessage]).toEqual([0, expect.stringContaining('no snapshot')]);
  });
});
