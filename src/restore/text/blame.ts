import { align } from './align.js';
import { matchLines } from './edits.js';
import { indexLines, lacksFinalNewline, NEWLINE } from './lines.js';

/** One character a byte, and without the "\n". There is one for each entry of `carryOver`. */
export function splitLines(bytes: Buffer): string[] {
  const lines = bytes.toString('latin1').split('\n');
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

/** For each line of `after`, its index in `before`, or -1 if it is new or changed. */
export function carryOver(before: Buffer, after: Buffer): Int32Array {
  const [old, fresh] = [indexLines(before), indexLines(after)];
  const { head, tail, origins } = matchLines(old, fresh);
  const all = new Int32Array(fresh.count).fill(-1);
  countUp(all.subarray(0, head), 0);
  for (let at = 0; at < origins.length; at++) if (origins[at]! >= 0) all[head + at] = head + origins[at]!;
  countUp(all.subarray(fresh.count - tail), old.count - tail);
  return all;
}

/** A piece of a file. Versions that have one in common share the object. */
export interface Chunk {
  bytes: Buffer;
  newlines: number;
}

export function chunkOf(bytes: Buffer): Chunk {
  let newlines = 0;
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) newlines++;
  return { bytes, newlines };
}

export const lineCountOf = (chunks: Chunk[]): number =>
  chunks.reduce((sum, { newlines }) => sum + newlines, 0) +
  Number(!!chunks[0] && lacksFinalNewline(chunks.at(-1)!.bytes));

/** As `carryOver`, at the cost of only the chunks that differ. */
export function carryOverChunks(before: Chunk[], after: Chunk[]): Int32Array {
  const origins = new Int32Array(lineCountOf(after));
  let [oldLine, newLine, oldAt, newAt] = [0, 0, 0, 0];
  // What follows the last newline of the latest common chunk.
  let rest: Buffer = Buffer.alloc(0);
  const keep = (lines: number): void => {
    countUp(origins.subarray(newLine, newLine + lines), oldLine);
    [oldLine, newLine] = [oldLine + lines, newLine + lines];
  };
  const compareUpTo = (oldEnd: number, newEnd: number, end: Buffer): void => {
    if (oldEnd === oldAt && newEnd === newAt && end.length > 0) return keep(1);
    const textOf = (chunks: Chunk[]): Buffer => Buffer.concat([rest, ...chunks.map(({ bytes }) => bytes), end]);
    const [old, fresh] = [textOf(before.slice(oldAt, oldEnd)), textOf(after.slice(newAt, newEnd))];
    const [head, tail] = commonEnds(old, fresh);
    const middleOf = (bytes: Buffer): Buffer => bytes.subarray(head, bytes.length - tail);
    keep(lineCountOf([chunkOf(old.subarray(0, head))]));
    const middle = carryOver(middleOf(old), middleOf(fresh));
    origins.set(
      middle.map(origin => (origin < 0 ? -1 : oldLine + origin)),
      newLine,
    );
    [oldLine, newLine] = [oldLine + lineCountOf([chunkOf(middleOf(old))]), newLine + middle.length];
    keep(lineCountOf([chunkOf(old.subarray(old.length - tail))]));
  };
  for (const [oldIndex, newIndex] of commonChunks(before, after)) {
    const { bytes, newlines } = after[newIndex]!;
    compareUpTo(oldIndex, newIndex, bytes.subarray(0, bytes.indexOf(NEWLINE) + 1));
    keep(newlines - 1);
    [oldAt, newAt, rest] = [oldIndex + 1, newIndex + 1, bytes.subarray(bytes.lastIndexOf(NEWLINE) + 1)];
  }
  compareUpTo(before.length, after.length, Buffer.alloc(0));
  return origins;
}

/** The bytes of the whole lines that both begin with, and of those that both end with. Found by native comparisons. */
function commonEnds(a: Buffer, b: Buffer): [number, number] {
  const longest = (most: number, holds: (length: number) => boolean): number => {
    let low = 0;
    for (let high = most; low < high;) {
      const middle = (low + high + 1) >> 1;
      if (holds(middle)) low = middle;
      else high = middle - 1;
    }
    return low;
  };
  const shorter = Math.min(a.length, b.length);
  const start = longest(shorter, length => a.compare(b, 0, length, 0, length) === 0);
  const head = a.subarray(0, start).lastIndexOf(NEWLINE) + 1;
  const end = longest(shorter - head, length => a.compare(b, b.length - length, b.length, a.length - length) === 0);
  const newline = a.indexOf(NEWLINE, a.length - end);
  return [head, newline < 0 ? 0 : a.length - newline - 1];
}

function countUp(numbers: Int32Array, first: number): void {
  for (let at = 0; at < numbers.length; at++) numbers[at] = first + at;
}

/** Pairs of indexes, in order, of chunks in which a line ends. */
function commonChunks(before: Chunk[], after: Chunk[]): [number, number][] {
  const numbers = new Map([...new Set([...before, ...after])].map((chunk, number) => [chunk, number]));
  const numbered = (chunks: Chunk[]): Int32Array => Int32Array.from(chunks, chunk => numbers.get(chunk)!);
  return [...align(numbered(before), numbered(after), numbers.size)].flatMap((origin, at): [number, number][] =>
    origin >= 0 && after[at]!.newlines > 0 ? [[origin, at]] : [],
  );
}
