import fs from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../../scripts/offline/terminal.ts';
import { withAppServer } from '../support/app-server.js';
import { createWorld, lastRequest, quit, redo, rewind, start, threadOf } from '../support/world.js';

test('a legacy thread rewinds, also in a fork that copied its prompts', async () => {
  const { world, files } = await createWorld();
  const thread = await withAppServer(world, [], async ({ call, turn }) => {
    const { id } = (await call('thread/start', { historyMode: 'legacy' })).thread;
    await turn(id, 'first');
    return id;
  });
  const tui = await world.launch(['resume', thread]);
  await world.turn(tui, 'run echo 1 > a');
  await world.turn(tui, '!echo 2 > a');
  expect(fs.readFileSync(world.rollouts()[0], 'utf8')).toContain('"user_message"');
  await rewind(tui);
  expect([files.read('a'), tui.draft]).toEqual(['1\n', '!echo 2 > a']);
  await redo(tui);
  expect([files.read('a'), world.rollouts().map(threadOf), world.rollouts('archived_sessions')]).toEqual([
    '2\n',
    [thread],
    [],
  ]);
  await rewind(tui);
  await tui.clear();
  await rewind(tui);
  expect([files.state(), tui.draft]).toEqual([{}, 'run echo 1 > a']);
  await tui.clear();
  await world.turn(tui, 'next');
  expect(lastRequest(world)).toContain('"first"');
  expect(lastRequest(world)).not.toContain('echo 1');
});

test('a conversation that Codex has compressed rewinds, into the prompts that it inherits', async () => {
  const { world, files, tui } = await start();
  for (const n of [1, 2, 3]) await world.turn(tui, `run echo ${n} > a`);
  await rewind(tui);
  await quit(tui);
  const fork = threadOf(world.rollouts()[0]);
  const plain = () => [...world.rollouts(), ...world.rollouts('archived_sessions')];
  for (const path of plain()) fs.utimesSync(path, 1e9, 1e9);
  await withAppServer(world, ['--enable', 'local_thread_store_compression'], () => until(() => plain().length === 0));

  const again = await world.launch(['resume', fork]);
  await rewind(again, '2');
  expect([files.state(), again.draft]).toEqual([{}, 'run echo 1 > a']);
  await redo(again);
  expect(files.read('a')).toBe('2\n');
  await again.enter('/redo');
  await again.until(() => files.read('a') === '3\n');
});
