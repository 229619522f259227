import type { BytePath } from '../base/paths.js';
import { isGitPath } from '../scan/scope.js';
import { ownSpec, toSpec, type Entry, type Reason } from '../store/entry.js';
import type { Change, Trees } from '../store/trees.js';
import type { Span } from './spans.js';

/** `overlap`: this conversation's turn or another's, which ran at once. */
export type Author = Span['by'] | 'overlap';

export type TreeReader = Pick<Trees, 'diff' | 'diffBelow' | 'lookup'>;

/** One change to one path. A folder's edit is of the folder itself, but a `.git` folder changes as one thing. */
export interface Edit {
  before: Entry;
  after: Entry;
  by: Author;
  span: Span;
  /** It came about while it was left out for this reason, so what it holds has no edits. */
  opaque?: Reason;
}

/** Each changed path's edits, oldest first. */
export type Trails = Map<BytePath, Edit[]>;

/** What other conversations did meanwhile. */
export interface Neighbours {
  restoresIn(span: Span): Change[];
  authorIn(span: Span): (path: BytePath) => Author;
}

/** Of the unknown only the stamp tells, and a snapshot that has none cannot say that it changed. */
export function isSame(path: BytePath, a: Entry, b: Entry): boolean {
  if (a.kind === 'unknown' && b.kind === 'unknown') return !a.stamp || !b.stamp || a.stamp === b.stamp;
  return a.kind === b.kind && (isGitPath(path) ? toSpec(a) === toSpec(b) : ownSpec(a) === ownSpec(b));
}

/**
 * Replays the spans, and says who changed what. With `keepsUndone`, a restore is one more edit and cuts no trail short:
 * a merge may since have brought back what it took, and an undo has to find the turn's edits all the same.
 */
export function trailsOf(trees: TreeReader, spans: Span[], neighbours?: Neighbours, keepsUndone = false): Trails {
  const replay = new Replay(trees, keepsUndone);
  for (const span of spans) replay.play(span, span.by === 'turn' || span.by === 'unsure' ? neighbours : undefined);
  for (const [path, edits] of replay.trails) if (edits.length === 0) replay.trails.delete(path);
  return replay.trails;
}

class Replay {
  readonly trails: Trails = new Map();
  /** The trails that restores cut short, by the state that each had reached: a redo takes one up again. */
  private readonly cut = new Map<string, Edit[]>();
  /** What the conversation stopped looking at, as it was then. What changed there afterwards was not its doing. */
  private readonly lastSeen = new Map<BytePath, Entry>();

  constructor(
    private readonly trees: TreeReader,
    private readonly keepsUndone: boolean,
  ) {}

  play(span: Span, neighbours?: Neighbours): void {
    const { trees } = this;
    const authorOf = neighbours?.authorIn(span) ?? (() => span.by);
    const restored = new Map<BytePath, Entry>();
    for (const { path, before, after } of neighbours?.restoresIn(span) ?? []) {
      const earlier = restored.get(path) ?? trees.lookup(span.from, path);
      if (earlier.kind === 'unknown' || /\/\.git\//i.test(path)) continue;
      this.add({ path, before: earlier, after: before }, authorOf(path), span);
      this.add({ path, before, after }, 'user', span, true);
      restored.set(path, after);
    }
    for (const change of trees.diff(span.from, span.to, isGitPath))
      if (!restored.has(change.path)) this.record(change, authorOf(change.path), span);
    for (const [path, before] of restored)
      this.record({ path, before, after: trees.lookup(span.to, path) }, authorOf(path), span);
    for (const change of span.revealed ? trees.diff(span.to, span.revealed, isGitPath) : []) {
      const isRevealed = change.before.kind === 'unknown' && change.after.kind !== 'unknown';
      if (isRevealed && !this.lastSeen.has(change.path)) this.reveal(change);
      else this.record(change, authorOf(change.path), span);
    }
  }

  private record(change: Change, by: Author, span: Span): void {
    const { path, before, after } = change;
    if (after.kind === 'unknown' && after.reason === 'outside') return void this.lastSeen.set(path, before);
    if (before.kind === 'unknown' && before.reason === 'outside') {
      const seen = this.lastSeen.get(path);
      this.lastSeen.delete(path);
      const unseen = seen && { path, before: seen, after };
      for (const one of unseen ? [unseen, ...this.below(unseen)] : []) this.record(one, 'user', span);
      return;
    }
    // Saving what had been left out is no change, and certainly not the user's.
    if (by === 'user' && before.kind === 'unknown' && after.kind !== 'unknown') {
      const isReproducible = before.reason === 'dependency' || before.reason === 'cache';
      if (isReproducible && after.kind !== 'absent') return this.reveal(change);
      if (after.kind === 'folder' || (after.kind !== 'absent' && !before.stamp)) return;
    }
    this.add(change, by, span, by === 'restore');
  }

  /** A restore to a state that the path had before takes back the edits since, whoever made them. */
  private add({ path, before, after }: Change, by: Author, span: Span, isRestore = false): void {
    if (isSame(path, before, after)) return;
    const edits = this.trails.get(path) ?? [];
    this.trails.set(path, edits);
    if (isRestore && !this.keepsUndone && !isGitPath(path)) {
      const earlier = edits.findLastIndex(edit => isSame(path, edit.before, after));
      const cut = this.cut.get(`${path}\0${ownSpec(after)}`);
      const isRedo = cut !== undefined && span.restore?.undoes !== undefined;
      const resumed = earlier < 0 || isRedo ? cut : edits.slice(0, earlier);
      this.cut.set(`${path}\0${ownSpec(before)}`, [...edits]);
      if (resumed) return void this.trails.set(path, [...resumed]);
    }
    edits.push({ before, after, by, span });
  }

  /** Now it is known what the path's last edit led to. */
  private reveal({ path, before, after }: Change): void {
    const last = this.trails.get(path)?.at(-1);
    if (last?.after.kind !== 'unknown' || !isSame(path, last.after, before)) return;
    const { reason } = last.after;
    last.after = after;
    if (last.before.kind === 'folder')
      for (const one of this.below({ path, before: last.before, after })) this.record(one, last.by, last.span);
    else if (after.kind === 'folder' || reason === 'cache') last.opaque = reason;
    if (isSame(path, last.before, after)) this.trails.get(path)!.pop();
  }

  private below(change: Change): Change[] {
    const isOpen = change.before.kind !== 'unknown' && change.after.kind !== 'unknown' && !isGitPath(change.path);
    return isOpen ? this.trees.diffBelow(change, isGitPath) : [];
  }
}
