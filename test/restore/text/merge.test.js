import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { LARGEST_TEXT_BYTES } from '../../../src/restore/text/lines.js';
import { mergeText } from '../../../src/restore/text/merge.js';

function merge(...texts) {
  const { clean, bytes, marked } = mergeText(...texts.map(text => Buffer.from(text, 'latin1')));
  return { clean, text: (bytes ?? marked).toString('latin1') };
}

test.each([
  ['separate edits', 'a\nb\nc\n', 'A\nb\nc\n', 'a\nb\nC\n', 'A\nb\nC\n'],
  ['neighbouring lines', 'a\nb\n', 'A\nb\n', 'a\nB\n', 'A\nB\n'],
  ['my line after lines that go', 'a\nturn\n', 'a\nturn\nmine\n', 'a\n', 'a\nmine\n'],
  ['one edit on both sides', 'a\nb\nc\nd\n', 'A\nb\nc\nD\n', 'A\nb\nc\nd\n', 'A\nb\nc\nD\n'],
  ['one of three equal lines gone on both sides', 'a\nb\nx\nx\nx\n', 'A\nb\nx\nx\n', 'a\nb\nx\nx\n', 'A\nb\nx\nx\n'],
  ['CRLF', 'a\r\nb\r\nc\r\n', 'A\r\nb\r\nc\r\n', 'a\r\nb\r\nC\r\n', 'A\r\nb\r\nC\r\n'],
  ['my conversion to CRLF', 'a\nb\nc\n', 'A\r\nb\r\nc\r\n', 'a\nb\nC\nD\n', 'A\r\nb\r\nC\r\nD\r\n'],
  ['my conversion to LF', 'a\r\nb\r\n', 'a\nb\n', 'a\r\nB\r\n', 'a\nB\n'],
  ['my repair of mixed line ends', 'a\r\nturn\nc\r\n', 'a\r\nturn\r\nc\r\n', 'a\r\nb\r\nc\r\n', 'a\r\nb\r\nc\r\n'],
  ['line ends that stay mixed', 'a\r\nb\nc\nd\n', 'a\r\nB\nc\nd\n', 'a\r\nb\nc\nD\r\n', 'a\r\nB\nc\nD\r\n'],
  ['no final newline', 'a\nb\nc', 'A\nb\nc', 'a\nb\nC', 'A\nb\nC'],
  ['my removal of the final newline', 'a\nb\nc\n', 'a\nb\nc', 'A\nb\nc\n', 'A\nb\nc'],
  ['Latin-1 and Shift JIS', '\xe9\n-\n\x83\x5c\n', '\xe8\n-\n\x83\x5c\n', '\xe9\n-\n\x82\xa0\n', '\xe8\n-\n\x82\xa0\n'],
])('merges %s', (_, base, mine, theirs, text) => {
  expect(merge(base, mine, theirs)).toEqual({ clean: true, text });
});

test.each([
  ['my line among lines that go', 'a\nb\nc\n', 'a\nb\nmine\nc\n', 'a\n'],
  ['my line in one of two like blocks', '{\na\n}\n{\nb\n}\n', '{\nmine\na\n}\n{\nb\n}\n', '{\nb\n}\n'],
  ['two additions in one place', 'a\n', 'a\nmine\n', 'a\ntheirs\n'],
  ['a line that would come out twice', 'a\nY\n', 'a\nx\nY\n', 'a\nx\ny\n'],
  ['lines that would run together', 'a\nb\n', 'a\nb\nmine\n', 'a\nB'],
  ['my edit in a file whose line ends would go back', 'a\r\nb\r\nc\r\n', 'a\r\nB\r\nc\r\n', 'a\nb\nc\n'],
  ['binary data', 'a\n\0\nc\n', 'A\n\0\nc\n', 'a\n\0\nC\n'],
])('leaves %s to the user', (_, base, mine, theirs) => {
  expect(merge(base, mine, theirs).clean).toBe(false);
});

test('marks only the conflict, with my line ends, on lines of its own', () => {
  expect(merge('a\r\nb\r\nc', 'a\r\nb\r\nmine', 'A\r\nb\r\nold').text).toBe(
    'A\r\nb\r\n<<<<<<< yours\r\nmine\r\n=======\r\nold\r\n>>>>>>> restored\r\n',
  );
});

const ACTIONS = {
  keep: line => line,
  drop: () => '',
  replace: (_, added) => added,
  insert: (line, added) => line + added,
  double: line => line + line,
};
const action = fc.constantFrom('keep', 'keep', 'keep', 'keep', ...Object.keys(ACTIONS));
const plans = line => fc.array(fc.record({ line, mine: action, theirs: action }), { maxLength: 14 });
const edit = (plan, side) => plan.map((step, i) => ACTIONS[step[side] ?? 'keep'](step.line, `${side} ${i}\n`)).join('');

test('every line that either side wrote is there once, whole and in order', () =>
  fc.assert(
    fc.property(plans(fc.constantFrom('x\n', 'y\n', '\n', '}\n')), fc.nat(7), (plan, unfinished) => {
      const texts = ['base', 'mine', 'theirs'].map((side, i) =>
        edit(plan, side).slice(0, (unfinished >> i) & 1 ? -1 : undefined),
      );
      const { text } = merge(...texts);
      for (const [written, own] of [
        [texts[1], /^mine \d+$/gm],
        [texts[2], /^theirs \d+$/gm],
      ])
        expect(text.match(own)).toEqual(written.match(own));
    }),
    { seed: 10, numRuns: 3000 },
  ));

test('edits in separate parts of a file are both made, whatever my line ends', () =>
  fc.assert(
    fc.property(plans(fc.constant('')), fc.constantFrom('\n', '\r\n'), (steps, lineEnd) => {
      const build = (...sides) =>
        steps
          .map((step, i) => {
            const side = i % 2 ? 'mine' : 'theirs';
            return `fixed ${i}\n${ACTIONS[sides.includes(side) ? step[side] : 'keep'](`line ${i}\n`, `new ${i}\n`)}`;
          })
          .join('');
      const convert = text => text.replaceAll('\n', lineEnd);
      const text = convert(build('mine', 'theirs'));
      expect(merge(build(), convert(build('mine')), build('theirs'))).toEqual({ clean: true, text });
    }),
    { seed: 10, numRuns: 500 },
  ));

test.each([
  ['50,000 distinct', 50_000, 20, i => `line ${i}\n`],
  ['50,000 equal', 50_000, 20, () => 'x\n'],
  ['3.5 million short', 3_500_000, 100_000, i => `${i % 7}\n`],
])('merges scattered edits in %s lines', (_, length, period, line) => {
  const build = edits => Array.from({ length }, (_, i) => edits[i % period] ?? line(i)).join('');
  const { clean, text } = merge(build({}), build({ 3: 'mine\n' }), build({ 13: 'theirs\n' }));
  expect([clean, text === build({ 3: 'mine\n', 13: 'theirs\n' })]).toEqual([true, true]);
});

test('a huge line is one line, and past the limit any two changes conflict', () => {
  const around = size => {
    const long = 'x'.repeat(size);
    return merge(`a\n${long}\nc\n`, `A\n${long}\nc\n`, `a\n${long}\nC\n`);
  };
  expect(around(7_000_000).text.replace(/x+/, 'x')).toBe('A\nx\nC\n');
  expect(around(LARGEST_TEXT_BYTES).clean).toBe(false);
});
