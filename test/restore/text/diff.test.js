import { applyPatch, diffArrays } from 'diff';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { carryOver, splitLines } from '../../../src/restore/text/blame.js';
import { countLines, diffText, revertHunks } from '../../../src/restore/text/diff.js';
import { isText, LARGEST_TEXT_BYTES } from '../../../src/restore/text/lines.js';

const bytes = text => Buffer.from(text, 'latin1');
const numbered = (count, line = i => `line ${i}`) => Array.from({ length: count }, (_, i) => `${line(i)}\n`);
const texts = fc
  .tuple(
    fc.array(fc.constantFrom('a\n', 'b\n', 'c\n', '\n', 'a\r\n', '\xe9\xff\n'), { maxLength: 40, size: 'max' }),
    fc.constantFrom('', 'a', 'z'),
  )
  .map(([lines, last]) => lines.join('') + last);
const forAllPairs = check => fc.assert(fc.property(texts, texts, check), { seed: 11, numRuns: 500 });

test('text is any encoding without a zero byte, up to the limit', () => {
  expect([bytes(''), bytes('\xff\xfe'), Buffer.alloc(LARGEST_TEXT_BYTES, 'a')].every(isText)).toBe(true);
  expect([bytes('a\0'), Buffer.alloc(LARGEST_TEXT_BYTES + 1, 'a')].some(isText)).toBe(false);
});

describe('diffText', () => {
  test('gives three lines of context, and marks a missing newline', () => {
    expect(diffText(bytes('1\n2\n3\n4\n5'), bytes('1\n2\n3\n4\n5\n'))).toEqual([
      {
        oldStart: 2,
        oldLines: 4,
        newStart: 2,
        newLines: 4,
        lines: [' 2', ' 3', ' 4', '-5', '\\ No newline at end of file', '+5'],
      },
    ]);
  });

  test('makes patches that another implementation applies', () =>
    forAllPairs((before, after) => {
      const hunks = diffText(bytes(before), bytes(after));
      expect(applyPatch(before, { hunks }, { autoConvertLineEndings: false })).toBe(after);
    }));

  test('changes as few lines as can be', () =>
    forAllPairs((before, after) => {
      const parts = diffArrays(...[before, after].map(text => text.match(/[^\n]*\n|[^\n]+/g) ?? []));
      const total = kind => parts.reduce((sum, part) => sum + (part[kind] ? part.count : 0), 0);
      expect(countLines(bytes(before), bytes(after))).toEqual({ added: total('added'), removed: total('removed') });
    }));

  test.each([
    ['distinct', i => `line ${i}`],
    ['repeated', i => `line ${(i * i) % 97}`],
  ])('finds thousands of swaps among 50,000 %s lines', (_, line) => {
    const before = numbered(50_000, line);
    const after = before.map((text, i) => before[i + ({ 3: 1, 4: -1 }[i % 20] ?? 0)] ?? text);
    const [old, fresh] = [bytes(before.join('')), bytes(after.join(''))];
    expect(countLines(old, fresh).added).toBeLessThan(2600);
    expect(applyPatch(before.join(''), { hunks: diffText(old, fresh) })).toBe(after.join(''));
  });

  test('stays correct where it gives up on finding the fewest changes', () => {
    const noise = seed =>
      Buffer.alloc(1_000_000, '\n').map((byte, i) => (i % 2 ? byte : 97 + ((seed = (seed * 48271) % 0x7fffffff) % 26)));
    const [before, after] = [noise(1), noise(2)];
    const all = diffText(before, after).map((_, index) => index);
    expect(revertHunks(before, after, all).equals(before)).toBe(true);
  });
});

describe('revertHunks', () => {
  test('takes back the chosen hunks and leaves the others', () =>
    fc.assert(
      fc.property(fc.subarray([0, 1, 2, 3]), chosen => {
        const edited = kept => bytes(numbered(40, i => (kept.includes(i / 10) ? `new\nnewer ${i}` : i)).join(''));
        const others = [0, 1, 2, 3].filter(index => !chosen.includes(index));
        expect(revertHunks(edited([]), edited([0, 1, 2, 3]), chosen.toReversed())).toEqual(edited(others));
      }),
      { seed: 11 },
    ));

  test('refuses a hunk that is not there', () => {
    expect(() => revertHunks(bytes('a\n'), bytes('b\n'), [1])).toThrow('no hunk 1 among 1');
  });
});

test('carryOver leads each unchanged line to an equal one, in order', () =>
  forAllPairs((before, after) => {
    const [old, fresh] = [bytes(before), bytes(after)];
    const origins = [...carryOver(old, fresh)];
    const kept = origins.filter(origin => origin >= 0);
    expect(origins.length).toBe(splitLines(fresh).length);
    expect(kept.map(origin => splitLines(old)[origin])).toEqual(splitLines(fresh).filter((_, i) => origins[i] >= 0));
    expect(kept).toEqual([...new Set(kept)].sort((a, b) => a - b));
    expect(origins.length - kept.length).toBe(countLines(old, fresh).added);
  }));
