import type { DiffFile, UndoTicks } from './diff-model.js';

/** Which files and hunks are ticked to be undone. At first, all are. */
export class UndoChoice {
  private readonly exceptions = new Map<string, false | number[]>();

  get ticks(): UndoTicks {
    return Object.fromEntries(this.exceptions);
  }

  /** How many of `undoable` files have anything ticked. */
  countAmong(undoable: number): number {
    let count = undoable;
    for (const tick of this.exceptions.values()) if (tick === false) count--;
    return count;
  }

  boxOf({ path, lost }: DiffFile): string {
    if (lost) return ' ! ';
    const tick = this.exceptions.get(path);
    if (tick === undefined) return '[x]';
    return tick ? '[~]' : '[ ]';
  }

  hasHunk({ path }: DiffFile, hunk: number): boolean {
    const tick = this.exceptions.get(path);
    return tick === undefined || (tick !== false && tick.includes(hunk));
  }

  /** Unticks them all, or ticks them all if none is ticked. */
  toggleFiles(files: readonly DiffFile[]): void {
    const undoable = files.filter(file => !file.lost);
    const anyTicked = undoable.some(({ path }) => this.exceptions.get(path) !== false);
    for (const { path } of undoable) {
      if (anyTicked) this.exceptions.set(path, false);
      else this.exceptions.delete(path);
    }
  }

  toggleHunk({ path }: DiffFile, hunk: number, total: number): void {
    const tick = this.exceptions.get(path) ?? Array.from({ length: total }, (_, index) => index);
    const ticked = new Set(tick || []);
    if (!ticked.delete(hunk)) ticked.add(hunk);
    if (ticked.size === total) this.exceptions.delete(path);
    else this.exceptions.set(path, ticked.size > 0 && [...ticked].sort((a, b) => a - b));
  }
}
