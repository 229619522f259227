import { countEdited, findEdits, type Edit } from './edits.js';
import { indexLines, lineAt, sliceLines, type Lines } from './lines.js';

const CONTEXT_LINES = 3;
// A file can hold millions of lines this short, and few kinds of them, so equal ones share a string.
const SHORT_LINE_BYTES = 4;
const MOST_SHARED_LINES = 20_000;

export interface Hunk {
  /** From 1. Of an empty side it is the line that would follow, so a patch's header gives one less. */
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  /** One character a byte. Each starts with ' ', '-', '+' or '\', and has no "\n". */
  lines: string[];
}

/** A hunk of more than `mostLines` is cut short, and is then only for reading. */
export function diffText(before: Buffer, after: Buffer, mostLines = Infinity): Hunk[] {
  const [old, fresh] = [indexLines(before), indexLines(after)];
  const shared = new Map<string, string>();
  const share = (line: string): string => {
    if (line.length > SHORT_LINE_BYTES) return line;
    if (shared.size < MOST_SHARED_LINES && !shared.has(line)) shared.set(line, line);
    return shared.get(line) ?? line;
  };

  return groupEdits(findEdits(old, fresh)).map(edits => {
    const lines: string[] = [];
    const add = (sign: string, side: Lines, from: number, to: number): void => {
      for (let at = from; at < to && lines.length < mostLines; at++) {
        const line = lineAt(side, at);
        if (line.endsWith('\n')) lines.push(share(sign + line.slice(0, -1)));
        else lines.push(sign + line, '\\ No newline at end of file');
      }
    };
    const [first, last] = [edits[0]!, edits.at(-1)!];
    const above = Math.min(CONTEXT_LINES, first.oldStart);
    const below = Math.min(CONTEXT_LINES, old.count - last.oldEnd);
    edits.forEach((edit, i) => {
      add(' ', old, edits[i - 1]?.oldEnd ?? first.oldStart - above, edit.oldStart);
      add('-', old, edit.oldStart, edit.oldEnd);
      add('+', fresh, edit.newStart, edit.newEnd);
    });
    add(' ', old, last.oldEnd, last.oldEnd + below);
    return {
      oldStart: first.oldStart - above + 1,
      oldLines: above + last.oldEnd - first.oldStart + below,
      newStart: first.newStart - above + 1,
      newLines: above + last.newEnd - first.newStart + below,
      lines,
    };
  });
}

export const countLines = (before: Buffer, after: Buffer): { added: number; removed: number } =>
  countEdited(findEdits(indexLines(before), indexLines(after)));

/** `after`, with those hunks of `diffText` taken back. */
export function revertHunks(before: Buffer, after: Buffer, indexes: number[]): Buffer {
  const [old, fresh] = [indexLines(before), indexLines(after)];
  const hunks = groupEdits(findEdits(old, fresh));
  const missing = indexes.find(index => !hunks[index]);
  if (missing !== undefined) throw new RangeError(`There is no hunk ${missing} among ${hunks.length}`);

  const chosen = new Set(indexes);
  const pieces: Buffer[] = [];
  let copied = 0;
  for (const edit of hunks.filter((_, index) => chosen.has(index)).flat()) {
    pieces.push(sliceLines(fresh, copied, edit.newStart), sliceLines(old, edit.oldStart, edit.oldEnd));
    copied = edit.newEnd;
  }
  return Buffer.concat([...pieces, sliceLines(fresh, copied, fresh.count)]);
}

/** Edits whose context would meet make one hunk. */
function groupEdits(edits: Edit[]): Edit[][] {
  const groups: Edit[][] = [];
  edits.forEach((edit, i) => {
    if (i > 0 && edit.oldStart - edits[i - 1]!.oldEnd <= 2 * CONTEXT_LINES) groups.at(-1)!.push(edit);
    else groups.push([edit]);
  });
  return groups;
}
