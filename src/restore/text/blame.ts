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

const SAME_LINE = Int32Array.of(0);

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
  const compareUpTo = (oldEnd: number, newEnd: number, end: Buffer): void => {
    const textOf = (chunks: Chunk[]): Buffer => Buffer.concat([rest, ...chunks.map(({ bytes }) => bytes), end]);
    const [old, fresh] = [textOf(before.slice(oldAt, oldEnd)), textOf(after.slice(newAt, newEnd))];
    const isOneLine = oldEnd === oldAt && newEnd === newAt && end.length > 0;
    const between = isOneLine ? SAME_LINE : carryOver(old, fresh);
    for (let at = 0; at < between.length; at++) origins[newLine + at] = between[at]! < 0 ? -1 : oldLine + between[at]!;
    newLine += between.length;
    oldLine += chunkOf(old).newlines;
  };
  for (const [oldIndex, newIndex] of commonChunks(before, after)) {
    const { bytes, newlines } = after[newIndex]!;
    compareUpTo(oldIndex, newIndex, bytes.subarray(0, bytes.indexOf(NEWLINE) + 1));
    countUp(origins.subarray(newLine, newLine + newlines - 1), oldLine);
    [oldLine, newLine] = [oldLine + newlines - 1, newLine + newlines - 1];
    [oldAt, newAt, rest] = [oldIndex + 1, newIndex + 1, bytes.subarray(bytes.lastIndexOf(NEWLINE) + 1)];
  }
  compareUpTo(before.length, after.length, Buffer.alloc(0));
  return origins;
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
