import { expect, test } from 'vitest';
import { keysFor, readKeymap } from '../../src/codex/keymap.ts';
import { bytesOf, strokeOf } from '../../src/terminal/strokes.ts';

test.each([
  ['f9', ['\x1b[20~', '\x1b[20;129:1~', '\x1b[120;67;0;1;0;1_']],
  ['f2', ['\x1bOQ', '\x1b[Q', '\x1b[12~']],
  ['ctrl-j', ['\n', '\x1b[106;5u', '\x1b[27;5;106~', '\x1b[74;36;10;1;8;1_']],
  ['alt-enter', ['\x1b\r', '\x1b[13;3u']],
  ['ctrl-alt-s', ['\x1b\x13', '\x1b[115;7u']],
  ['shift-tab', ['\x1b[Z', '\x1b[9;2u']],
  ['ctrl-space', ['\0', '\x1b[32;5u']],
  ['ctrl-enter', ['\x1b[13;5u']],
  ['f24', ['\x1b[57387u']],
])('%s is known in each encoding, and can be pressed', (stroke, encodings) => {
  for (const bytes of [...encodings, bytesOf(stroke)]) expect(strokeOf(bytes)).toBe(stroke);
});

test('a release is no stroke', () => {
  expect(strokeOf('\x1b[20;1:3~')).toBeUndefined();
});

test("the composer's bindings win over the global ones, also when there are none", () => {
  const keymap = {
    global: { submit: 'f5', queue: 'f6', leader: ['ctrl-a', 'ctrl-b'] },
    composer: { submit: ['leader PgUp', 'Option-Control-Return'], queue: [] },
  };
  const { submit, queue, interrupt } = readKeymap({ tui: { keymap } });
  expect([submit, queue, interrupt]).toEqual([['ctrl-a page-up', 'ctrl-b page-up', 'ctrl-alt-enter'], [], ['esc']]);
  expect([keysFor(submit), keysFor(queue)]).toEqual(['\x1b[13;7u', undefined]);
});
