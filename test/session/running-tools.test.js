import { expect, test } from 'vitest';
import { activityOf, countCommands, NOTHING_RUNNING, toolOf, trackTools } from '../../src/session/running-tools.ts';

const held = (id, kind = 'command', writer = 'main') => ({ type: 'held', tool: { id, kind, writer, turn: 't' } });
const runs = (id, ...rest) => [held(id, ...rest), { type: 'released', id, time: 1000 }];
const finished = (id, more) => ({ type: 'tool-finished', id, writer: 'main', inCall: true, ...more });
const returned = more => ({
  type: 'call-returned',
  id: 'call',
  writer: 'main',
  isScript: true,
  isLast: true,
  time: 1100,
  yieldMs: 10_000,
  ...more,
});
const yielded = returned({ time: 11_000 });
const over = { type: 'turn-over', writer: 'main' };
const after = events => events.flat().reduce(trackTools, NOTHING_RUNNING);

test.each([
  ['a held tool is live, but runs no command yet', [held('a')], 1, 0],
  ['a refused tool is gone', [held('a'), { type: 'refused', id: 'a' }], 0, 0],
  ["a finished command stays live for the user's hooks", [runs('a'), finished('a')], 1, 0],
  ['until its call returns', [runs('a'), finished('a'), returned()], 0, 0],
  ['a command that was blocked reports no end', [runs('a'), returned()], 0, 0],
  ['a command that yielded lives on', [runs('a'), yielded, returned(), over], 1, 1],
  ['until it ends', [runs('a'), yielded, over, finished('a', { inCall: false })], 0, 0],
  ['or no process of it is left', [runs('a'), over, { type: 'vanished', id: 'a' }], 0, 0],
  ['a patch never yields', [runs('a', 'other'), yielded], 0, 0],
  ['a script that goes on keeps its tools', [runs('a', 'other'), returned({ yieldMs: undefined })], 1, 0],
  ['an interrupt leaves a command running', [runs('a'), returned({ yieldMs: undefined }), over], 1, 1],
  ['but no other tool, nor one still held', [runs('a', 'other'), held('b'), over], 0, 0],
  [
    'one of two calls ends only its own tool',
    [runs('a'), runs('b'), returned({ id: 'a', isScript: false, isLast: false })],
    1,
    1,
  ],
  [
    'nor does its yield keep the other',
    [runs('a'), runs('b'), returned({ id: 'a', isScript: false, yieldMs: 0 })],
    1,
    1,
  ],
  ["a call says nothing of a sub-agent's tools", [runs('a', 'command', 'agent'), returned(), over], 1, 1],
  ['nor of one that is still held', [held('a'), returned()], 1, 0],
  ['nor of a !command', [runs('a', 'typed'), returned()], 1, 1],
  ['which ends under an id of its own', [runs('a', 'typed'), finished('x', { typed: true })], 0, 0],
  ['a stop ends everything', [runs('a'), yielded, runs('b'), { type: 'all-stopped' }], 0, 0],
])('%s', (_, events, live, commands) => {
  const state = after(events);
  expect([activityOf(state).turns.length, countCommands(state)]).toEqual([live, commands]);
});

test('the late end of a stopped command is no surprise', () => {
  const stopped = after([runs('a'), yielded, { type: 'all-stopped' }]);
  expect([toolOf(stopped, finished('a'))?.id, toolOf(stopped, finished('b'))]).toEqual(['a', undefined]);
  expect(trackTools(stopped, finished('a'))).toEqual(NOTHING_RUNNING);
});

test('sub-agents are at work until the last has ended', () => {
  const agent = (thread, running) => ({ type: 'agent', thread, running });
  const events = [agent('a', true), agent('a', true), agent('b', true), agent('a', false)];
  expect(activityOf(after(events)).agents).toBe(true);
  expect(activityOf(after([...events, agent('b', false)])).agents).toBe(false);
});
