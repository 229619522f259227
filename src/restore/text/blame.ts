import { matchLines } from './edits.js';
import { indexLines } from './lines.js';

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
