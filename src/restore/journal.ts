import { CodexrError, explain, toCodexrError } from '../base/errors.js';
import { chunksOf } from '../store/content.js';
import type { Hash } from '../store/hash.js';
import { withLock } from '../base/lock.js';
import type { BytePath } from '../base/paths.js';
import type { Restore, Snapshot } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Change } from '../store/trees.js';
import { applyChanges, type Job } from './apply.js';
import { overlap } from '../history/lineage.js';

export interface Recovery {
  state: 'done' | 'rolled-back';
  /** Paths that were changed since, and so left alone. */
  skipped: BytePath[];
}

/** Reads every byte that the changes would write or destroy. */
export function checkObjects({ objects }: Store, changes: Change[], side: 'before' | 'after'): void {
  for (const { [side]: entry } of changes) {
    if (entry.kind === 'file') for (const chunk of chunksOf(objects, entry)) objects.get(chunk);
  }
}

/** The diff, less what lies beyond the sight of either tree: the rest of a folder that was never listed. */
export function changesBetween(store: Store, before: Hash, after: Hash): Change[] {
  return store.trees
    .diff(before, after)
    .filter(change => change.before.kind !== 'unknown' && change.after.kind !== 'unknown');
}

/** Journals the restore, then makes it. If that fails, the workspace is put back and the failure thrown. */
export function runRestore(
  store: Store,
  restore: Restore,
  safety: Snapshot,
  job: Omit<Job, 'id'>,
): Promise<BytePath[]> {
  return withLock(store.layout.restoreLock, 'exclusive', async () => {
    await store.commit(safety, restore);
    try {
      const skipped = await applyChanges(store.objects, { ...job, id: restore.id });
      await store.commit({ ...restore, state: 'done' });
      return skipped;
    } catch (cause) {
      await rollBack(store, restore, safety, cause);
      const { code, message, path, hint } = toCodexrError(cause);
      throw new CodexrError(code, `${message}. No file was changed`, { path, hint, cause });
    }
  });
}

/** Waits for a restore that is running in these roots, and ends one whose process died. */
export async function recoverRestores(store: Store, roots: BytePath[]): Promise<Recovery[]> {
  const unfinished = (): Restore[] =>
    [...store.restores.values()].filter(restore => restore.state === 'started' && overlap(restore.roots, roots));
  if (unfinished().length === 0) return [];
  return withLock(store.layout.restoreLock, 'exclusive', async () => {
    await store.log.refresh();
    const recoveries: Recovery[] = [];
    for (const restore of unfinished())
      recoveries.push(await finish(store, restore, store.snapshots.get(restore.safety!)!));
    return recoveries;
  });
}

async function finish(store: Store, restore: Restore, safety: Snapshot): Promise<Recovery> {
  try {
    const skipped = await applyChanges(store.objects, {
      id: restore.id,
      changes: changesBetween(store, safety.tree, safety.after!),
    });
    await store.commit({ ...restore, state: 'done' });
    return { state: 'done', skipped };
  } catch (cause) {
    return { state: 'rolled-back', skipped: await rollBack(store, restore, safety, cause) };
  }
}

async function rollBack(store: Store, restore: Restore, safety: Snapshot, failure: unknown): Promise<BytePath[]> {
  try {
    const skipped = await applyChanges(store.objects, {
      id: restore.id,
      changes: changesBetween(store, safety.after!, safety.tree),
    });
    await store.commit({ ...safety, after: undefined }, { ...restore, state: 'rolled-back' });
    return skipped;
  } catch (cause) {
    const hint = `The next codexr command here tries again. Snapshot ${safety.id} holds the files as they were; deleting it gives up.`;
    throw new CodexrError('io', `${explain(failure)} Undoing the restore failed too: ${toCodexrError(cause).message}`, {
      hint,
      cause,
    });
  }
}
