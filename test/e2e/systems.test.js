import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { HookChannel } from '../../src/codex/hook-channel.ts';
import { hookFlags, predictTrust } from '../../src/codex/hook-flags.ts';
import { filesIn } from '../support/files.js';
import { createWorld, lastRequest, rewind, start } from '../support/world.js';

const EXEC = ['exec', '--skip-git-repo-check'];

describe.each(['sh', 'node'])('through the %s relay, Codex', relay => {
  async function execWith(handler) {
    const { world, files } = await createWorld();
    const channel = new HookChannel(join(world.home, 'hooks'), relay);
    onTestFinished(() => channel.close());
    channel.listen(async call => handler(call));
    await world.run([...hookFlags(channel.command, {}, predictTrust(channel.command, {})), ...EXEC, 'run touch made'], {
      program: codexBin,
    });
    return { world, files };
  }

  test('gives the model the context, and the reason why its tool did not run', async () => {
    const calls = [];
    const { world, files } = await execWith(call => {
      calls.push(call);
      return { go: call.hook_event_name !== 'PreToolUse', context: 'Now 漢 is back.', reason: 'Not this one.' };
    });
    expect(lastRequest(world).slice(-2000)).toMatch(/Now 漢 is back\..*Not this one/);
    expect(files.read('made')).toBeUndefined();
    expect(calls[1]).toMatchObject({ tool_use_id: expect.any(String), tool_input: { command: 'touch made' } });
  });

  test('does not send a refused prompt', async () => {
    let heard = false;
    const { world } = await execWith(() => ({ go: !(heard = true) }));
    expect([heard, world.model.requests]).toEqual([true, []]);
  });
});

test("Enter as one of Windows' key records runs /rewind", async () => {
  const { world, files, tui } = await start({ seed: { a: '1' } });
  await world.turn(tui, 'run rm a');
  expect(files.read('a')).toBeUndefined();
  tui.press('\x1b[200~/rewind 1\x1b[201~');
  await tui.until(() => tui.draft === '/rewind 1');
  tui.press('\x1b[13;28;13;1;0;1_');
  await tui.see('• Rewound');
  expect(files.read('a')).toBe('1');
});

test('what a command reaches outside the workspace comes back', async () => {
  const { world, tui } = await start();
  const outside = filesIn(join(world.workspace, '../outside'));
  const notes = Array.from({ length: 1500 }, (_, i) => [`n/${i}.txt`, String(i)]);
  outside.write({ ...Object.fromEntries(notes), 'apps/one': '1', p1: '1', p2: '2', 'docs/deep/a.md': '1' });
  outside.sh('ln -s ../outside/apps ../project/apps');
  const before = outside.state();
  const script =
    'rm -r apps/; cd ../outside; for f in n/*.txt; do : >"$f"; done; rm p{1..2}; find docs -name "*.md" -delete';
  world.steps.set('clean up', [{ shell: script, options: { shell: 'bash' } }]);
  await world.turn(tui, 'clean up');
  expect(['apps/one', 'n/999.txt', 'p2', 'docs/deep/a.md'].filter(outside.read)).toEqual([]);
  await rewind(tui);
  expect(outside.state()).toEqual(before);
});

test('on Alpine one line says so, and plain Codex runs', async () => {
  const { world, files } = await createWorld();
  // The file by which the loader of native modules knows Alpine.
  const preload = join(world.home, 'alpine.cjs');
  fs.writeFileSync(
    preload,
    "const fs = require('fs'), real = fs.existsSync; fs.existsSync = path => path === '/etc/alpine-release' || real(path);",
  );
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` };
  const { code, stderr } = await world.run(['--enable', 'file_snapshots', ...EXEC, 'run touch made'], { env });
  expect([code, files.read('made')]).toEqual([0, '']);
  expect(stderr.match(/^codexr: .*/gm)).toEqual([expect.stringMatching(/Alpine.*Running plain Codex/)]);
  expect(await world.run(['snapshots', 'list'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Alpine/),
  });
});
