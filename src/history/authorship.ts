import { ownSpec, type Entry, type Reason, type Spec } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { parentOf, type BytePath } from '../base/paths.js';
import type { Snapshot } from '../store/records.js';
import type { Change, Trees } from '../store/trees.js';

/** Who changed a path: this conversation's turns, somebody else, both, or either of two turns that ran at once. */
export type Author = 'turns' | 'outside' | 'both' | 'overlap';

const TURNS = 1;
const OUTSIDE = 2;
const RESTORE = 4;

interface Trail {
  authors: number;
  first: Spec;
  /** The authors that each earlier state had: a restore to that state undoes the later ones. */
  earlier: Map<Spec, number>;
  /** It changed while unknown, so whatever it holds changed by the same hands. */
  opaque: boolean;
}

/** Replays a conversation's snapshots, from the one to go back to up to now. */
export class History {
  /** The first snapshot's tree, filled in with paths that were first saved later, just before a tool changed them. */
  target: Hash;
  /** Filled in, but a turn had changed them before that. */
  readonly savedTooLate = new Map<BytePath, Reason>();
  /** When this conversation was working. */
  readonly busy: [from: number, to: number][] = [];
  private readonly trails = new Map<BytePath, Trail>();
  /** Roots that the conversation left, as they were then. What changed there afterwards was not its doing. */
  private readonly lastSeen = new Map<BytePath, Entry>();

  /** `blind` holds the times of turns that have no snapshots. */
  constructor(
    private readonly trees: Trees,
    [first, ...later]: [Snapshot, ...Snapshot[]],
    now: Hash | undefined,
    blind: number[] = [],
  ) {
    this.target = first.tree;
    let last = first;
    for (const next of now ? [...later, undefined] : later) {
      if (last.after) this.replay(last.tree, last.after, RESTORE);
      const time = next?.time ?? Date.now();
      const working = last.kind !== 'end' && last.kind !== 'safety';
      // Without the turn's end, as after a crash, there is no telling its changes from later ones.
      const certain = working
        ? next?.kind === 'step' || next?.kind === 'end'
        : !blind.some(at => at > last.time && at < time);
      const authors = certain ? (working ? TURNS : OUTSIDE) : TURNS | OUTSIDE;
      if (working) this.busy.push([last.time, time]);
      this.replay(last.after ?? last.tree, next?.unpinned ?? next?.tree ?? now!, authors);
      if (next?.unpinned) this.replay(next.unpinned, next.tree, authors, true);
      last = next ?? last;
    }
  }

  authorOf(path: BytePath): Author {
    let trail = this.trails.get(path);
    for (let above = path; !trail && above !== ''; above = parentOf(above)) {
      if (this.trails.get(above)?.opaque) trail = this.trails.get(above);
    }
    const authors = trail?.authors ?? OUTSIDE;
    return authors & TURNS ? (authors & OUTSIDE ? 'both' : 'turns') : 'outside';
  }

  private replay(from: Hash, to: Hash, authors: number, pinning = false): void {
    const revealed: [BytePath, Entry][] = [];
    for (const change of this.trees.diff(from, to)) {
      const { path, before, after } = change;
      const isRevealed =
        before.kind === 'unknown' && after.kind !== 'unknown' && (pinning || before.reason === 'outside');
      if (after.kind === 'unknown' && after.reason === 'outside') this.lastSeen.set(path, before);
      else if (!isRevealed) this.attribute(change, authors);
      else if (this.lastSeen.has(path)) {
        for (const unseen of this.trees.diffBelow({ ...change, before: this.lastSeen.get(path)! }))
          this.attribute(unseen, OUTSIDE);
      } else if (this.trees.lookup(this.target, path).kind === 'unknown') {
        if (this.trails.has(path) && this.authorOf(path) !== 'outside') this.savedTooLate.set(path, before.reason);
        this.trails.delete(path);
        revealed.push([path, after]);
      }
    }
    if (revealed.length > 0) this.target = this.trees.patch(this.target, revealed);
  }

  private attribute({ path, before, after }: Change, authors: number): void {
    const [was, is] = [ownSpec(before), ownSpec(after)];
    // The restore's own scan saves what is in its way. That is no change, and certainly not the user's.
    const justSaved =
      authors === OUTSIDE &&
      before.kind === 'unknown' &&
      after.kind === 'file' &&
      before.stamp?.startsWith(`${after.size}-`);
    if (was === is || justSaved) return;
    const trail = this.trails.get(path) ?? { authors: 0, first: was, earlier: new Map<Spec, number>(), opaque: false };
    this.trails.set(path, trail);
    trail.earlier.set(was, trail.authors);
    trail.opaque ||= before.kind === 'unknown' || after.kind === 'unknown';
    if (is === trail.first) trail.authors = 0;
    else if (authors === RESTORE) trail.authors = trail.earlier.get(is) ?? trail.authors | TURNS;
    else trail.authors |= authors;
  }
}
