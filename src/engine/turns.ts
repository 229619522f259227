import { tolerate } from '../base/errors.js';
import type { Snapshot } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Change } from '../store/trees.js';
import { History } from '../history/authorship.js';
import { diffFile, fileChanges } from '../cli/snapshots/unified-diff.js';

// Counting lines reads both sides of every file.
const MOST_BYTES_TO_COUNT = 32 * 1024 * 1024;

export interface TurnStats {
  files: number;
  /** It also changed something that no snapshot holds. */
  unsaved: boolean;
  /** Left out where the turn changed too much to count quickly. */
  lines?: { added: number; removed: number };
}

/** Each turn's snapshots in order, the one before it first. A draft that never became a turn stands for itself. */
export function snapshotsByTurn({ snapshots }: Store): Map<string, [Snapshot, ...Snapshot[]]> {
  const turns = new Map<string, [Snapshot, ...Snapshot[]]>();
  for (const snapshot of snapshots.values()) {
    const known = turns.get(snapshot.turn ?? snapshot.id);
    if (known) known.push(snapshot);
    else if (snapshot.kind === 'turn' || snapshot.kind === 'draft') turns.set(snapshot.turn ?? snapshot.id, [snapshot]);
  }
  return turns;
}

function changesOfTurn({ trees }: Store, snapshots: [Snapshot, ...Snapshot[]]): Change[] {
  const start = snapshots.some(snapshot => snapshot.unpinned)
    ? new History(trees, snapshots, undefined).target
    : snapshots[0].tree;
  return trees.diff(start, snapshots.at(-1)!.tree);
}

/** Undefined where the store is damaged: that must fail neither a new snapshot nor the list that shows the way out. */
export function unlessDamaged<T>(read: () => T): T | undefined {
  return tolerate(['store-damaged'], read);
}

export const countChanges = (store: Store, snapshots: [Snapshot, ...Snapshot[]]): number | undefined =>
  snapshots.at(-1)!.changed ?? unlessDamaged(() => fileChanges(changesOfTurn(store, snapshots)).length);

export function statsOf(store: Store, snapshots: [Snapshot, ...Snapshot[]]): TurnStats {
  const all = changesOfTurn(store, snapshots);
  const changes = fileChanges(all);
  const unsaved = all.some(({ before }) => before.kind === 'unknown' && before.stamp !== undefined);
  const bytes = changes
    .flatMap(({ before, after }) => [before, after])
    .reduce((sum, entry) => sum + (entry.kind === 'file' ? entry.size : 0), 0);
  if (bytes > MOST_BYTES_TO_COUNT) return { files: changes.length, unsaved };
  const lines = { added: 0, removed: 0 };
  for (const change of changes) {
    const { added, removed } = diffFile(store.objects, change);
    lines.added += added;
    lines.removed += removed;
  }
  return { files: changes.length, unsaved, lines };
}
