import { isSameLine, type Lines } from './lines.js';

// With this many lines in one run of slots, the table is being flooded: the line counts as matching nothing.
const MOST_PROBES = 128;

/**
 * Numbers the lines that lie between a common head and tail, so that equal lines have equal numbers. The numbers are
 * below the length of `old`. A line that the other side lacks gets -1.
 */
export function internLines(
  before: Lines,
  after: Lines,
  head: number,
  tail: number,
): { old: Int32Array; fresh: Int32Array } {
  const old = new Int32Array(before.count - head - tail);
  const fresh = new Int32Array(after.count - head - tail);
  // Each slot holds 1 + the number of a line's first occurrence. Pages that stay zero take no memory.
  const slots = new Int32Array(2 ** Math.ceil(Math.log2(old.length * 2 + 2)));
  const numberOf = (lines: Lines, line: number, ifNew: number): number => {
    const hash = hashLine(lines, line);
    for (let probe = 0; probe < MOST_PROBES; probe++) {
      const slot = (hash + probe) & (slots.length - 1);
      const known = slots[slot]! - 1;
      if (known < 0) {
        slots[slot] = ifNew + 1;
        return ifNew;
      }
      if (isSameLine(before, head + known, lines, line)) return known;
    }
    return -1;
  };

  const shared = new Uint8Array(old.length);
  for (let i = 0; i < old.length; i++) old[i] = numberOf(before, head + i, i);
  for (let i = 0; i < fresh.length; i++) {
    fresh[i] = numberOf(after, head + i, -1);
    if (fresh[i]! >= 0) shared[fresh[i]!] = 1;
  }
  for (let i = 0; i < old.length; i++) if (old[i]! >= 0 && !shared[old[i]!]) old[i] = -1;
  return { old, fresh };
}

/** FNV-1a, mixed so that the low bits depend on all the others. */
function hashLine({ bytes, starts }: Lines, line: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = starts[line]!, end = starts[line + 1]!; at < end; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return (hash ^ (hash >>> 13)) >>> 1;
}
