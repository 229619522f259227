import { align } from './align.js';
import { internLines } from './intern.js';
import { isSameLine, type Lines } from './lines.js';

// Bounds the memory that edits take. The last one covers whatever is left.
const MOST_EDITS = 100_000;

/** Old lines give way to new ones. Indexes start at 0, and an end is past the last line. */
export interface Edit {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** The lines that differ lie between `head` and `tail` lines that do not. `origins` counts from the head. */
interface Match {
  head: number;
  tail: number;
  origins: Int32Array;
}

export function matchLines(before: Lines, after: Lines): Match {
  const shorter = Math.min(before.count, after.count);
  let [head, tail] = [0, 0];
  while (head < shorter && isSameLine(before, head, after, head)) head++;
  while (head + tail < shorter && isSameLine(before, before.count - 1 - tail, after, after.count - 1 - tail)) tail++;
  if (head + tail === shorter) return { head, tail, origins: new Int32Array(after.count - shorter).fill(-1) };

  const { old, fresh } = internLines(before, after, head, tail);
  // Lines that only one side has cannot match. Without them, most edits and all rewrites cost the search nothing.
  const [oldShared, freshShared] = [sharedPlaces(old), sharedPlaces(fresh)];
  const aligned = align(
    oldShared.map(at => old[at]!),
    freshShared.map(at => fresh[at]!),
    old.length,
  );

  // Among repeated lines many matches are as long. That lines were replaced where they stand is the likeliest.
  const staysPut = (at: number): boolean => fresh[at]! >= 0 && fresh[at] === old[at];
  if (old.length === fresh.length && countWhere(fresh, staysPut) >= countWhere(aligned, at => aligned[at]! >= 0))
    return { head, tail, origins: fresh.map((_, at) => (staysPut(at) ? at : -1)) };

  const origins = fresh.fill(-1);
  aligned.forEach((origin, at) => (origins[freshShared[at]!] = origin < 0 ? -1 : oldShared[origin]!));
  return { head, tail, origins };
}

/** In order, and with at least one unchanged line between any two. */
export function findEdits(before: Lines, after: Lines): Edit[] {
  const { head, tail, origins } = matchLines(before, after);
  const edits: Edit[] = [];
  let [oldStart, newStart] = [head, head];
  const reachMatch = (oldEnd: number, newEnd: number): void => {
    if (oldEnd > oldStart || newEnd > newStart) edits.push({ oldStart, oldEnd, newStart, newEnd });
    oldStart = oldEnd + 1;
    newStart = newEnd + 1;
  };
  for (let at = 0; at < origins.length && edits.length < MOST_EDITS; at++)
    if (origins[at]! >= 0) reachMatch(head + origins[at]!, head + at);
  reachMatch(before.count - tail, after.count - tail);
  return edits;
}

export function countEdited(edits: Edit[]): { added: number; removed: number } {
  return {
    added: edits.reduce((sum, edit) => sum + edit.newEnd - edit.newStart, 0),
    removed: edits.reduce((sum, edit) => sum + edit.oldEnd - edit.oldStart, 0),
  };
}

function countWhere({ length }: Int32Array, test: (at: number) => boolean): number {
  let count = 0;
  for (let at = 0; at < length; at++) if (test(at)) count++;
  return count;
}

function sharedPlaces(numbers: Int32Array): Int32Array {
  const places = new Int32Array(numbers.length);
  let count = 0;
  for (let at = 0; at < numbers.length; at++) if (numbers[at]! >= 0) places[count++] = at;
  return places.subarray(0, count);
}
