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
  return new Int32Array(fresh.count).map((_, line) => {
    if (line < head) return line;
    if (line >= fresh.count - tail) return line + old.count - fresh.count;
    const origin = origins[line - head]!;
    return origin < 0 ? -1 : head + origin;
  });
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
  const compareUpTo = (oldEnd: number, newEnd: number, end: Buffer): void => {
    const textOf = (chunks: Chunk[]): Buffer => Buffer.concat([rest, ...chunks.map(({ bytes }) => bytes), end]);
    const [old, fresh] = [textOf(before.slice(oldAt, oldEnd)), textOf(after.slice(newAt, newEnd))];
    for (const origin of carryOver(old, fresh)) origins[newLine++] = origin < 0 ? -1 : oldLine + origin;
    oldLine += chunkOf(old).newlines;
  };
  for (const [oldIndex, newIndex] of commonChunks(before, after)) {
    const { bytes, newlines } = after[newIndex]!;
    compareUpTo(oldIndex, newIndex, bytes.subarray(0, bytes.indexOf(NEWLINE) + 1));
    for (let line = 1; line < newlines; line++) origins[newLine++] = oldLine++;
    [oldAt, newAt, rest] = [oldIndex + 1, newIndex + 1, bytes.subarray(bytes.lastIndexOf(NEWLINE) + 1)];
  }
  compareUpTo(before.length, after.length, Buffer.alloc(0));
  return origins;
}

/** Pairs of indexes, in order, of chunks in which a line ends. */
function commonChunks(before: Chunk[], after: Chunk[]): [number, number][] {
  const numbers = new Map([...new Set([...before, ...after])].map((chunk, number) => [chunk, number]));
  const numbered = (chunks: Chunk[]): Int32Array => Int32Array.from(chunks, chunk => numbers.get(chunk)!);
  return [...align(numbered(before), numbered(after), numbers.size)].flatMap((origin, at): [number, number][] =>
    origin >= 0 && after[at]!.newlines > 0 ? [[origin, at]] : [],
  );
}
