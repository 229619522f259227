import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../../scripts/offline/terminal.ts';
import { DECLINED, HookChannel } from '../../src/codex/hook-channel.ts';
import { findProgram } from '../../src/base/find-program.ts';
import { scratchFolder } from '../support/files.js';

function open(relay, name = 'hooks') {
  const parent = join(scratchFolder(), name);
  const channel = new HookChannel(parent, relay);
  onTestFinished(() => channel.close());
  const call = async (payload, shell = 'sh') => {
    const child = spawn(shell, ['-c', channel.command]);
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
