import { CodexrError, explain, toCodexrError } from '../base/errors.js';
import { takeLock, withLock } from '../base/lock.js';
import type { BytePath } from '../base/paths.js';
import { chunksOf, inStoredOrder } from '../store/content.js';
import { ABSENT } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { closeJournal, openJournals, writeJournal } from '../store/journals.js';
import type { Journal, Rename, SnapshotOf } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Change, Trees } from '../store/trees.js';
import { applyChanges, type Job, type Skipped } from './apply.js';

export interface Recovery {
  state: 'done' | 'rolled-back';
  /** Paths that were changed since, and so left alone. */
  skipped: BytePath[];
}

/** Reads every byte that the changes would write or destroy. */
export function checkObjects({ objects }: Store, changes: Change[], side: 'before' | 'after'): void {
  const files = changes.flatMap(({ [side]: entry }) => (entry.kind === 'file' ? [entry] : []));
  for (const file of inStoredOrder(objects, files, one => one))
    for (const chunk of chunksOf(objects, file)) objects.get(chunk);
}

/** The diff, less what is moved and what lies beyond the sight of either tree. */
export function changesBetween(trees: Trees, before: Hash, after: Hash, renames: Rename[] = []): Change[] {
  const without = (tree: Hash, end: keyof Rename): Hash =>
    trees.patch(
      tree,
      renames.map(rename => [rename[end], ABSENT]),
    );
  return trees
    .diff(without(before, 'from'), without(after, 'to'))
    .filter(change => change.before.kind !== 'unknown' && change.after.kind !== 'unknown');
}

/** Journals the restore, then makes it. If that fails, the workspace is put back and the failure thrown. */
export function runRestore(store: Store, journal: Journal, job: Omit<Job, 'id' | 'renames'>): Promise<Skipped> {
  const { safety, restore } = journal;
  const run = async (): Promise<Skipped> => {
    await store.commit(safety);
    try {
      await writeJournal(store.layout, journal);
      const skipped = await applyChanges(store.objects, { ...job, id: restore.id, renames: restore.renames });
      await store.commit(restore, ...journal.branches);
      return skipped;
    } catch (cause) {
      await rollBack(store, journal, cause);
      const { code, message, path, hint } = toCodexrError(cause);
      throw new CodexrError(code, `${message}. No file was changed`, { path, hint, cause });
    }
  };
  // The restore is done once the log says so. A journal that outlives that is removed by the next command.
  const close = (skipped: Skipped): Promise<Skipped> =>
    Promise.allSettled([closeJournal(store.layout, restore.id)]).then(() => skipped);
  return withLock(store.layout.restoreLock, 'exclusive', () => run().then(close), store.waiting);
}

/** Ends the restores whose process died. With `wait`, also waits for one that is running. */
export async function recoverRestores(store: Store, wait: boolean): Promise<Recovery[]> {
  const unfinished = (): Journal[] => openJournals(store.layout).flatMap(({ journal }) => journal ?? []);
  const recover = async (): Promise<Recovery[]> => {
    await store.log.refresh();
    const recoveries: Recovery[] = [];
    for (const journal of unfinished()) {
      if (store.records.has(journal.restore.id)) await closeJournal(store.layout, journal.restore.id);
      else recoveries.push(await finish(store, journal));
    }
    return recoveries;
  };
  if (unfinished().length === 0) return [];
  if (wait) return withLock(store.layout.restoreLock, 'exclusive', recover, store.waiting);
  const release = takeLock(store.layout.restoreLock, 'exclusive');
  return release ? recover().finally(release) : [];
}

async function finish(store: Store, journal: Journal): Promise<Recovery> {
  const { restore, branches } = journal;
  const safety = journal.safety as SnapshotOf<'safety'>;
  const changes = changesBetween(store.trees, safety.tree, safety.after!, restore.renames);
  // Damage never causes a write: a restore that could be neither finished nor undone is not taken up again.
  for (const side of ['before', 'after'] as const) checkObjects(store, changes, side);
  let skipped: Skipped;
  try {
    skipped = await applyChanges(store.objects, { id: restore.id, changes, renames: restore.renames });
    await store.commit(safety, restore, ...branches);
  } catch (cause) {
    return { state: 'rolled-back', skipped: [...(await rollBack(store, journal, cause)).keys()] };
  }
  await closeJournal(store.layout, restore.id);
  return { state: 'done', skipped: [...skipped.keys()] };
}

async function rollBack(store: Store, journal: Journal, failure: unknown): Promise<Skipped> {
  const { id, renames: made = [] } = journal.restore;
  const safety = journal.safety as SnapshotOf<'safety'>;
  try {
    const renames = made.map(({ from, to }) => ({ from: to, to: from }));
    const changes = changesBetween(store.trees, safety.after!, safety.tree, renames);
    const skipped = await applyChanges(store.objects, { id, changes, renames });
    await closeJournal(store.layout, id);
    // Where not even this can be written, the state that was never reached is merely kept for nothing.
    await Promise.allSettled([store.note({ ...safety, after: undefined })]);
    return skipped;
  } catch (cause) {
    const hint = `The next codexr command here tries again. Snapshot ${safety.id} holds the files as they were; deleting it gives up.`;
    throw new CodexrError('io', `${explain(failure)} Undoing the restore failed too: ${toCodexrError(cause).message}`, {
      hint,
      cause,
    });
  }
}
