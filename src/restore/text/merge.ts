import { countEdited, findEdits } from './edits.js';
import { usualLineEnd, withLineEnds, type LineEnd } from './line-ends.js';
import { indexLines, isText, lacksFinalNewline, sliceLines, type Lines } from './lines.js';
import { changedRegions, type Side } from './regions.js';

export type Merged = { clean: true; bytes: Buffer } | { clean: false; marked: Buffer };

/**
 * Makes the changes from `base` to `theirs` in `mine`, the file on disk. Whatever is too large or too different to
 * compare counts as one change, and so conflicts with any other in it.
 */
export function mergeText(base: Buffer, mine: Buffer, theirs: Buffer): Merged {
  if (mine.equals(base)) return { clean: true, bytes: theirs };
  if (theirs.equals(base) || theirs.equals(mine)) return { clean: true, bytes: mine };
  const lineEnd = usualLineEnd(mine);
  if (![base, mine, theirs].every(isText)) return { clean: false, marked: markConflict(mine, theirs, lineEnd) };

  const lines = indexLines(mine);
  const compareMine = (from: Buffer): Comparison => {
    const baseLines = indexLines(from);
    return { baseLines, side: { lines, edits: findEdits(baseLines, lines) } };
  };
  const exact = compareMine(base);
  // If the base is closer to mine with mine's line ends, an editor converted the file, and theirs follows suit.
  const convertedBase = withLineEnds(base, lineEnd);
  const converted = convertedBase.equals(base) ? exact : compareMine(convertedBase);
  return countEdited(converted.side.edits).removed < countEdited(exact.side.edits).removed
    ? combine(converted, withLineEnds(theirs, lineEnd), lineEnd)
    : combine(exact, theirs, lineEnd);
}

interface Comparison {
  baseLines: Lines;
  side: Side;
}

function combine({ baseLines, side }: Comparison, theirBytes: Buffer, lineEnd: LineEnd): Merged {
  const lines = indexLines(theirBytes);
  const regions = changedRegions(baseLines, side, { lines, edits: findEdits(baseLines, lines) });
  const pieces: Buffer[] = [];
  let [copied, clean] = [0, true];
  for (const { start, end, mine, theirs } of regions) {
    const conflicts = mine && theirs && !mine.equals(theirs);
    pieces.push(
      sliceLines(baseLines, copied, start),
      conflicts ? markConflict(mine, theirs, lineEnd) : (mine ?? theirs)!,
    );
    clean &&= !conflicts;
    copied = end;
  }
  const bytes = Buffer.concat([...pieces, sliceLines(baseLines, copied, baseLines.count)]);
  return clean ? { clean, bytes } : { clean, marked: bytes };
}

function markConflict(mine: Buffer, theirs: Buffer, lineEnd: LineEnd): Buffer {
  const marker = (text: string, above?: Buffer): Buffer =>
    Buffer.from((above && lacksFinalNewline(above) ? lineEnd : '') + text + lineEnd);
  return Buffer.concat([
    marker('<<<<<<< yours'),
    mine,
    marker('=======', mine),
    theirs,
    marker('>>>>>>> restored', theirs),
  ]);
}
