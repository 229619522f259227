import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { commandHasEnded, parsePs } from '../../src/codex/command-processes.ts';

function idle() {
  const child = spawn('sleep', ['600']);
  onTestFinished(() => child.kill());
  return child;
}

test('a command has ended only once its process has, whatever began before it', async () => {
  idle();
  await sleep(100);
  const [from, command] = [Date.now(), idle()];
  let looks = 0;
  const ended = await commandHasEnded(from, Date.now(), () => ++looks !== 3 || command.kill());
  expect([ended, command.signalCode]).toEqual([true, 'SIGTERM']);
});

test('ages are read as ps writes them', () => {
  const began = parsePs('  1     0 2-01:00:00\n 20     1   01:00:01\n300    20      00:05\n', 0).map(one => one.began);
  expect(began).toEqual([-49 * 3600_000, -3601_000, -5000]);
});
