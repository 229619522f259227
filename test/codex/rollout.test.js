import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { currentRollout, readMeta } from '../../src/codex/rollout-files.ts';
import { Rollout } from '../../src/codex/rollout.ts';
import { Transcript } from '../../src/codex/transcript.ts';

const THREAD = '01a2e134-d475-7431-baff-aaac90210db2';
const line = (type, payload) => `${JSON.stringify({ timestamp: '2027-01-04T12:00:00.000Z', type, payload })}\n`;
const event = (type, more) => line('event_msg', { type, ...more });
const script = input => line('response_item', { type: 'custom_tool_call', call_id: 's', name: 'exec', input });
const direct = (args, id = 'c') =>
  line('response_item', { type: 'function_call', name: 'exec_command', arguments: JSON.stringify(args), call_id: id });
const output = (text, id = 'c') => line('response_item', { type: 'function_call_output', call_id: id, output: text });

function read(...lines) {
  const transcript = new Transcript();
  return { transcript, last: lines.map(text => transcript.read(Buffer.from(text))).at(-1) };
}

function rolloutFile(suffix, content) {
  const home = fs.mkdtempSync(join(tmpdir(), 'rollout-'));
  onTestFinished(() => fs.rmSync(home, { recursive: true }));
  fs.mkdirSync(join(home, 'sessions'));
  const path = join(home, 'sessions', `rollout-2027-01-04T12-00-00-${THREAD}.jsonl${suffix}`);
  fs.writeFileSync(path, content);
  return { home, path };
}

test('an append is seen where the watcher never reports it, as on Windows', async () => {
  const silent = { on: () => silent, close: () => undefined };
  const watch = vi.spyOn(fs, 'watch').mockReturnValue(silent);
  onTestFinished(() => watch.mockRestore());
  const { home, path } = rolloutFile('', line('session_meta', { id: THREAD, cwd: '/a' }));
  const rollout = await Rollout.open(home, path);
  onTestFinished(() => rollout.close());
  const heard = new Promise(resolve => rollout.follow(resolve));
  fs.appendFileSync(path, event('task_started', { turn_id: '1' }));
  expect([await heard, watch.mock.calls.length]).toMatchObject([{ type: 'started' }, 1]);
});

test('a damaged compressed rollout is named, and gives way to its plain twin', () => {
  const { home, path } = rolloutFile('.zst', 'this is no Zstandard frame at all');
  expect(() => readMeta(path)).toThrow(`Cannot unpack ${path}`);
  const plain = path.slice(0, -4);
  for (const other of [plain, `${path}.tmp`]) fs.writeFileSync(other, '');
  expect(currentRollout(home, THREAD).path).toBe(plain);
});

test('turns keep their folder and the start of their reply, and a legacy rollback takes them away', () => {
  const turn = (id, cwd, reply) => [
    event('task_started', { turn_id: id }),
    line('turn_context', { cwd }),
    event('user_message', { message: `prompt ${id}`, local_images: ['a.png'] }),
    event('task_complete', { last_agent_message: reply }),
  ];
  const { transcript } = read(
    ...turn('1', '/a', '😀'.repeat(300)),
    ...turn('2', '/b'),
    event('thread_rolled_back', { num_turns: 1 }),
  );
  expect(transcript.turns).toMatchObject([
    { prompt: { text: 'prompt 1', images: ['a.png'] }, reply: '😀'.repeat(200) },
  ]);
  expect([...transcript.folders]).toEqual(['/a', '/b']);
});

test.each([
  [script('await tools.exec_command({cmd: "x"})'), 'Script completed', 10_000],
  [script('await tools.exec_command({"cmd": "x", "yield_time_ms": 1000})'), 'Script completed', 1000],
  [script('await tools.exec_command({cmd: "x", yield_time_ms: wait})'), 'Script completed', 250],
  [script('tools.exec_command({yield_time_ms: 20000}); tools.exec_command({})'), 'Script completed', 10_000],
  [script(''), [{ type: 'input_text', text: 'Script running with cell ID 1' }], undefined],
  [script(''), 'aborted by user after 1.5s', undefined],
  [script(''), 'Script completed\nOutput:\naborted by user', 10_000],
  [direct({}), 'Wall time: 1.5 seconds\naborted by user', undefined],
  [direct({}), 'Chunk ID: 06e711\nWall time: 0.3 seconds\nProcess running with session ID 5', 0],
  [
    direct({}),
    'Chunk ID: 06e711\nWall time: 0.3 seconds\nProcess exited with code 0\nOutput:\nProcess running',
    Infinity,
  ],
])('how long a command must have run to outlive its call (%#)', (call, text, yieldMs) => {
  expect(read(call, output(text, JSON.parse(call).payload.call_id)).last).toMatchObject({
    type: 'call-returned',
    isLast: true,
    yieldMs,
  });
});

test.each([
  [[direct({ workdir: '/other' }, 'd'), direct({ cmd: 'echo "workdir": "/no"', workdir: 'C:\\a "b"' })], ['C:\\a "b"']],
  [[script("tools.exec_command({workdir: '/a'}); tools.exec_command({ workdir: `/b`, cmd })")], ['/a', '/b']],
  [[script('const dir = "/é"; tools.exec_command({workdir: dir})')], ['/é']],
  [[script('const workdir = "/a"; tools.exec_command({cmd, workdir})')], ['/a']],
  [[script('tools.exec_command({workdir: `${a}/b`})')], []],
  [[direct({ workdir: '/a' }), output('')], []],
])("a command's workdir is read from its call (%#)", (lines, expected) => {
  expect(read(...lines).transcript.calls.workdirs('c')).toEqual(expected);
});
