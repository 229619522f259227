import { isUtf8 } from 'node:buffer';
import { changedWords, pairLines, type Piece } from './changed-words.js';
import type { DiffHunk } from './diff-model.js';
import { count, type Line, type Style } from './text.js';

// A longer run of changed lines is a rewrite, in which marked words would tell nothing.
const MOST_PAIRED_LINES = 200;
// In a longer line, each long stretch loses its middle, and the unchanged ones lose most.
const LONGEST_WHOLE_LINE = 1000;
const KEPT_AROUND_CHANGE = 60;
const MOST_SHOWN_CHARACTERS = 4000;

const STYLES: Record<string, { line: Style; words: Style }> = {
  '+': { line: 'added', words: 'addedWords' },
  '-': { line: 'removed', words: 'removedWords' },
};

export interface HunkLine {
  /** In the old file for a removed line, and otherwise in the new one. */
  number: number | undefined;
  sign: Line;
  text: Line;
}

/** A hunk's lines made fit to read, each only when it is asked for: there can be millions. */
export class HunkLines {
  private readonly numbers: Uint32Array;
  private readonly marked = new Map<number, Piece[] | undefined>();

  constructor(private readonly hunk: DiffHunk) {
    let { oldStart: old, newStart: fresh } = hunk;
    this.numbers = new Uint32Array(hunk.lines.length);
    hunk.lines.forEach((line, i) => {
      this.numbers[i] = line[0] === '-' ? old : fresh;
      if (line[0] === ' ' || line[0] === '-') old++;
      if (line[0] === ' ' || line[0] === '+') fresh++;
    });
  }

  at(index: number): HunkLine {
    const line = this.hunk.lines[index]!;
    const sign = line.charAt(0);
    if (sign === '\\') return { number: undefined, sign: [' '], text: [['(no newline at the end)', 'dim']] };
    const styles = STYLES[sign];
    if (styles && !this.marked.has(index)) this.markAround(index);
    const pieces = this.marked.get(index) ?? [{ text: decode(line).replace(/\r$/, ''), changed: false }];
    return { number: this.numbers[index], sign: [[sign, styles?.line]], text: shorten(pieces, styles) };
  }

  private markAround(index: number): void {
    const { lines } = this.hunk;
    const isChanged = (at: number): boolean => at >= 0 && at < lines.length && lines[at]![0] !== ' ';
    let [first, end] = [index, index];
    while (isChanged(first - 1) && end - first <= MOST_PAIRED_LINES) first--;
    while (isChanged(end) && end - first <= MOST_PAIRED_LINES) end++;
    if (end - first > MOST_PAIRED_LINES) return;

    const run = Array.from({ length: end - first }, (_, i) => first + i);
    for (const at of run) this.marked.set(at, undefined);
    const [removed, added] = [run.filter(at => lines[at]![0] === '-'), run.filter(at => lines[at]![0] === '+')];
    const [before, after] = [removed.map(at => decode(lines[at]!)), added.map(at => decode(lines[at]!))];
    for (const [from, to] of pairLines(before, after)) {
      const [old, fresh] = [before[from]!, after[to]!];
      // A carriage return shows only where it is part of the change.
      const end = old.endsWith('\r') && fresh.endsWith('\r') ? -1 : undefined;
      const [oldPieces, freshPieces] = changedWords(old.slice(0, end), fresh.slice(0, end));
      this.marked.set(removed[from]!, oldPieces).set(added[to]!, freshPieces);
    }
  }
}

/** Without its sign. What is not UTF-8 is shown as Latin-1, in which bytes that differ at least look different. */
function decode(line: string): string {
  const bytes = Buffer.from(line.slice(1), 'latin1');
  return isUtf8(bytes) ? bytes.toString() : line.slice(1);
}

function shorten(pieces: Piece[], styles: { line: Style; words: Style } | undefined): Line {
  const isLong = pieces.reduce((sum, { text }) => sum + text.length, 0) > LONGEST_WHOLE_LINE;
  const keptOfUnchanged = styles && pieces.length === 1 ? MOST_SHOWN_CHARACTERS / 2 : KEPT_AROUND_CHANGE;
  const expand = (text: string): string => text.replaceAll('\t', '    ');
  return pieces.flatMap(({ text, changed }): Line => {
    const style = changed ? styles?.words : styles?.line;
    const kept = changed ? MOST_SHOWN_CHARACTERS / 2 : keptOfUnchanged;
    const hidden = text.length - 2 * kept;
    if (!isLong || hidden < KEPT_AROUND_CHANGE) return [[expand(text), style]];
    return [
      [expand(text.slice(0, kept)), style],
      [` … ${count(hidden, 'character')} … `, 'dim'],
      [expand(text.slice(-kept)), style],
    ];
  });
}
