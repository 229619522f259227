import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Keyboard } from '../../src/terminal/keyboard.ts';
import { KeyDecoder } from '../../src/terminal/keys.ts';

const KNOWN = [
  ['\r', 'enter'],
  ['\x1b[13u', 'enter'],
  ['\x1b[13;65u', 'enter'],
  ['\x1b[13;129:1u', 'enter'],
  ['\x1b[57414u', 'enter'],
  ['\x1b[13;2u', 'other'],
  ['\x1b\r', 'other'],
  ['\n', 'other'],
  ['\x1b[13;1:3u', 'passive'],
  ['\x1b[<35;10;5M', 'passive'],
  ['\t', 'tab'],
  ['\x1b[27u', 'escape'],
  ['\x7f', 'backspace'],
  ['\x03', 'ctrl-c'],
  ['\x1b[99;5u', 'ctrl-c'],
  ['\x1a', 'ctrl-z'],
  ['\x1b[122;133u', 'ctrl-z'],
  ['\x1b[27;5;122~', 'ctrl-z'],
  ['\x1b[A', 'up'],
  ['\x1bOB', 'down'],
  ['\x1b[1;129C', 'right'],
  ['\x1b[1;5D', 'other'],
  ['\x1b[6~', 'page-down'],
  ['a', 'text'],
  ['é', 'text'],
  ['漢', 'text'],
  ['😀', 'text'],
  ['\x1b[100;1u', 'text'],
  ['\x1b[12;40R', 'report'],
  ['\x1b[?7u', 'report'],
  ['\x1b[8;0$y', 'report'],
  ['\x1b[I', 'report'],
  ['\x1b]11;rgb:0000/0000/0000\x1b\\', 'report'],
  ['\x1b]10;rgb:1/1/1\x07', 'report'],
  ['\x1bP>|term\x1b\\', 'report'],
  ['\x1b[13;28;13;1;0;1_', 'enter'],
  ['\x1b[13;28;13;1;288;1_', 'enter'],
  ['\x1b[13;28;13;0;0;1_', 'passive'],
  ['\x1b[13;28;13;1;16;1_', 'other'],
  ['\x1b[16;42;0;1;16;1_', 'passive'],
  ['\x1b[27;1;27;1_', 'escape'],
  ['\x1b[38;72;;1;256;1_', 'up'],
  ['\x1b[67;46;3;1;8;1_', 'ctrl-c'],
  ['\x1b[65;30;65;1;16;1_', 'text'],
  ['\x1b[81;16;64;1;9;1_', 'text'],
  ['\x1b[65;30;97;1;2;1_', 'other'],
  ['\x1b[0;0;28450;1;0;1_', 'text'],
];
const paste = fc
  .array(fc.constantFrom('x', '\r', '/rewind', '漢', '\x1b', '\x1b[20', '\x1b[13u'))
  .map(parts => [`\x1b[200~${parts.join('')}\x1b[201~`, 'paste']);

function decode(pieces) {
  const decoder = new KeyDecoder();
  const keys = [];
  for (const { bytes, name } of [...pieces.flatMap(piece => decoder.push(piece)), ...decoder.flush()]) {
    // A paste goes on as it comes, so its pieces depend on the reads.
    if (name === 'paste' && keys.at(-1)?.[1] === 'paste' && !keys.at(-1)[0].endsWith('\x1b[201~'))
      keys.at(-1)[0] += bytes;
    else keys.push([bytes, name]);
  }
  return keys;
}

const splits = bytes => [
  [...bytes].map(byte => Buffer.of(byte)),
  ...Array.from({ length: bytes.length + 1 }, (_, at) => [bytes.subarray(0, at), bytes.subarray(at)]),
];

test('keys decode the same, split at every byte', async () => {
  const property = fc.property(
    fc.array(fc.oneof({ arbitrary: fc.constantFrom(...KNOWN), weight: 6 }, paste), { maxLength: 8 }),
    keys => {
      const expected = keys.map(([text, name]) => [Buffer.from(text).toString('latin1'), name]);
      for (const pieces of splits(Buffer.from(keys.map(([text]) => text).join(''))))
        expect(decode(pieces)).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 13, numRuns: 300 });
});

test("a paste and an answer that Windows' console wraps in key records are still known", () => {
  const wrap = text => [...text].map(unit => `\x1b[0;0;${unit.charCodeAt(0)};1;0;1_`).join('');
  const enter = '\x1b[13;28;13;1;0;1_';
  for (const pieces of splits(Buffer.from(wrap('\x1b[200~') + enter + wrap('\x1b[201~\x1b[3;3R') + enter)))
    expect(decode(pieces)).toEqual([
      [`\x1b[200~${enter}\x1b[201~`, 'paste'],
      ['\x1b[3;3R', 'report'],
      [enter, 'enter'],
    ]);
});

test('any bytes at all come out once and in order', async () => {
  const byte = fc.oneof(fc.integer({ min: 0, max: 255 }), fc.constantFrom(...Buffer.from('\x1b\x1b[[]O;201~u\\')));
  const property = fc.property(fc.array(byte, { maxLength: 24 }), list => {
    const bytes = Buffer.from(list);
    for (const pieces of splits(bytes))
      expect(
        decode(pieces)
          .map(([text]) => text)
          .join(''),
      ).toBe(bytes.toString('latin1'));
  });
  await fc.assert(property, { seed: 27, numRuns: 500 });
});

test("keys wait behind a held Enter, but the terminal's answers do not", async () => {
  let [sent, release] = [''];
  const held = new Promise(resolve => (release = resolve));
  const keyboard = new Keyboard({
    forward: bytes => (sent += bytes),
    route: key => (key.name === 'enter' ? () => held.then(() => (sent += '\r')) : 'forward'),
  });
  keyboard.receive(Buffer.from('a\rb'));
  keyboard.receive(Buffer.from('c\x1b[3;3R'));
  expect(sent).toBe('a\x1b[3;3R');
  release();
  await expect.poll(() => sent).toBe('a\x1b[3;3R\rbc');
});
