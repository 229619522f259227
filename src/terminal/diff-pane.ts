import type { FileDiff } from './diff-model.js';
import { HunkLines } from './hunk-lines.js';
import { fold, indent, wrap } from './layout.js';
import { grouped, type Line } from './text.js';

// Narrower than this, line numbers take too much from the code.
const NUMBERED_COLUMNS = 60;
const HEADING = -1;
const NOTES = -1;
const MOST_CACHED_LINES = 2000;

/** A row on screen. The notes come before hunk 0, and a hunk's heading before its line 0. */
interface Position {
  hunk: number;
  line: number;
  row: number;
}

const isBefore = (a: Position, b: Position): boolean => (a.hunk - b.hunk || a.line - b.line || a.row - b.row) < 0;

/** Scrolls through one file's diff. Only the lines in view are laid out. */
export class DiffPane {
  /** The one that a tick would apply to. */
  hunk = 0;
  height = 1;
  private width = 80;
  private top: Position;
  private readonly start: Position;
  private readonly digits: number;
  private readonly hunks = new Map<number, HunkLines>();
  private readonly laidOut = new Map<string, Line[]>();

  constructor(readonly diff: FileDiff) {
    const last = diff.hunks.at(-1);
    this.digits = last ? String(Math.max(last.oldStart, last.newStart) + last.lines.length).length : 0;
    this.start = { hunk: diff.notes?.length || !last ? NOTES : 0, line: HEADING, row: 0 };
    this.top = this.start;
  }

  get hasMoreBelow(): boolean {
    return isBefore(this.top, this.lastTop());
  }

  scroll(rows: number): void {
    const lastTop = this.lastTop();
    if (Number.isFinite(rows)) this.top = this.walk(this.top, rows);
    else this.top = rows < 0 ? this.start : lastTop;
    if (isBefore(lastTop, this.top)) this.top = lastTop;
    this.hunk = Math.max(0, this.top.hunk, Math.min(this.hunk, this.bottom().hunk));
  }

  /** Goes on to the next hunk once all of this one has been in view, and scrolls until then. */
  step(direction: 1 | -1): void {
    const next = this.hunk + direction;
    const edge = direction > 0 ? this.endOf(this.hunk) : { hunk: this.hunk, line: HEADING, row: 0 };
    const isHidden = direction > 0 ? isBefore(this.bottom(), edge) : isBefore(edge, this.top);
    if (isHidden || !this.diff.hunks[next]) return this.scroll(direction);
    this.hunk = next;
    const [heading, end] = [{ hunk: next, line: HEADING, row: 0 }, this.endOf(next)];
    if (isBefore(this.bottom(), end)) this.top = this.walk(end, 1 - this.height);
    if (isBefore(heading, this.top)) this.top = heading;
  }

  /** `decorate` finishes each hunk's heading. */
  render(width: number, height: number, decorate: (heading: string, hunk: number) => Line): Line[] {
    if (width !== this.width) {
      this.laidOut.clear();
      this.top = { ...this.top, row: 0 };
    }
    [this.width, this.height] = [width, Math.max(1, height)];
    this.scroll(0);
    const rows: Line[] = [];
    for (let at: Position | undefined = this.top; at && rows.length < height; at = this.next(at)) {
      const isHeading = at.hunk !== NOTES && at.line === HEADING;
      rows.push(isHeading ? decorate(this.headingOf(at.hunk), at.hunk) : this.rowsOf(at)[at.row]!);
    }
    return rows;
  }

  /** Of the current hunk, if its heading has scrolled out of view. */
  hiddenHeading(): string | undefined {
    return this.top.hunk === this.hunk && this.top.line !== HEADING ? this.headingOf(this.hunk) : undefined;
  }

  private headingOf(hunk: number): string {
    return `change ${grouped(hunk + 1)} of ${grouped(this.diff.hunks.length)}`;
  }

  private bottom(): Position {
    return this.walk(this.top, this.height - 1);
  }

  private lastTop(): Position {
    return this.walk(this.endOf(this.diff.hunks.length - 1), 1 - this.height);
  }

  private endOf(hunk: number): Position {
    const lines = this.diff.hunks[hunk]?.lines;
    return this.lastRowOf(lines ? hunk : NOTES, (lines?.length ?? 0) - 1);
  }

  private lastRowOf(hunk: number, line: number): Position {
    return { hunk, line, row: this.rowsOf({ hunk, line }).length - 1 };
  }

  private walk(from: Position, rows: number): Position {
    let at = from;
    for (let left = Math.abs(rows); left > 0; left--) at = (rows > 0 ? this.next(at) : this.previous(at)) ?? at;
    return at;
  }

  private next({ hunk, line, row }: Position): Position | undefined {
    if (row + 1 < this.rowsOf({ hunk, line }).length) return { hunk, line, row: row + 1 };
    if (line + 1 < (this.diff.hunks[hunk]?.lines.length ?? 0)) return { hunk, line: line + 1, row: 0 };
    return this.diff.hunks[hunk + 1] && { hunk: hunk + 1, line: HEADING, row: 0 };
  }

  private previous({ hunk, line, row }: Position): Position | undefined {
    if (row > 0) return { hunk, line, row: row - 1 };
    if (line > HEADING) return this.lastRowOf(hunk, line - 1);
    return hunk > this.start.hunk ? this.endOf(hunk - 1) : undefined;
  }

  private rowsOf({ hunk, line }: Omit<Position, 'row'>): Line[] {
    if (this.laidOut.size > MOST_CACHED_LINES) this.laidOut.clear();
    const key = `${hunk} ${line}`;
    return this.laidOut.getOrInsertComputed(key, () => this.layOut(hunk, line));
  }

  private layOut(hunk: number, line: number): Line[] {
    if (hunk === NOTES) {
      const notes = this.diff.notes?.length ? this.diff.notes : ['No lines changed.'];
      return indent(notes.flatMap(note => wrap(note, this.width - 3, 'dim')));
    }
    if (line === HEADING) return [[]];
    const lines = this.hunks.getOrInsertComputed(hunk, () => new HunkLines(this.diff.hunks[hunk]!));
    const { number = '', sign, text } = lines.at(line);
    const gutter = this.width >= NUMBERED_COLUMNS ? `  ${String(number).padStart(this.digits)} ` : '  ';
    return fold(text, this.width - gutter.length - 2).map((row, i): Line =>
      i === 0 ? [[gutter, 'dim'], ...sign, ...row] : [[`${' '.repeat(gutter.length)}↳`, 'dim'], ...row],
    );
  }
}
