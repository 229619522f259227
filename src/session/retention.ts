import { forksOf, listRollouts, type RolloutFile } from '../codex/rollout-files.js';
import type { StoreRecord } from '../store/records.js';
import type { Store } from '../store/store.js';
import { families } from '../history/lineage.js';
import { snapshotsByTurn } from '../engine/turns.js';

const ownerOf = (record: StoreRecord): string | undefined =>
  (record.type === 'snapshot' && record.keptBy) || record.thread;

/** The threads that a rewind or a redo has left behind. */
export function supersededThreads({ restores }: Store): Set<string> {
  const superseded = new Set<string>();
  for (const { thread, from, state } of restores.values()) {
    if (!from || state !== 'done') continue;
    superseded.add(from);
    superseded.delete(thread!);
  }
  return superseded;
}

/** The ids of the records whose conversation Codex no longer has. An archived conversation it still has. */
export function recordsOfDeleted(store: Store, codexHome: string): string[] {
  const familyOf = families(store);
  const records = store.records();
  // A conversation that was never saved, such as `exec --ephemeral`, was not deleted either.
  const saved = records.filter(record => (record.type === 'snapshot' ? record.keptBy : record.from));
  const deleted = new Set(saved.map(record => familyOf(ownerOf(record)!)));
  if (deleted.size === 0) return [];

  const superseded = supersededThreads(store);
  const living = (): RolloutFile[] =>
    listRollouts(codexHome).filter(file => !(file.archived && superseded.has(file.thread)));
  for (const { thread } of living()) deleted.delete(familyOf(thread));
  if (deleted.size === 0) return [];

  // Listed again, since a file that is being unarchived can slip between the two folders.
  const alive = new Set(living().map(file => file.thread));
  const existing = new Set(listRollouts(codexHome).map(file => file.thread));
  for (const thread of new Set(
    records.flatMap(record => [ownerOf(record) ?? [], (record.type === 'restore' && record.from) || []].flat()),
  )) {
    if (!deleted.has(familyOf(thread)) || !existing.has(thread)) continue;
    // A fork inherits its source's turns, and with them their snapshots.
    if (alive.has(thread) || forksOf(codexHome, thread).some(fork => alive.has(fork.thread)))
      deleted.delete(familyOf(thread));
  }
  return records
    .filter(record => ownerOf(record) !== undefined && deleted.has(familyOf(ownerOf(record)!)))
    .map(record => record.id);
}

/** The branches, newest first, that rewinds left behind and that alone keep Codex from deleting a thread. */
export function branchesInTheWay(store: Store, codexHome: string, thread: string): string[] {
  const [superseded, familyOf, forks] = [supersededThreads(store), families(store), forksOf(codexHome, thread)];
  const isBranch = (fork: RolloutFile): boolean =>
    fork.archived && superseded.has(fork.thread) && familyOf(fork.thread) === familyOf(thread);
  return forks.every(isBranch) ? [...new Set(forks.map(fork => fork.thread))].reverse() : [];
}

/** Whole turns, and restores. A snapshot taken by hand stays until it is deleted by hand. */
export function recordsOlderThan(store: Store, time: number): string[] {
  const recent = [...snapshotsByTurn(store).values()].filter(snapshots => snapshots.at(-1)!.time >= time);
  const kept = new Set<StoreRecord>(recent.flat());
  const isOld = (record: StoreRecord): boolean =>
    record.time < time && !kept.has(record) && !(record.type === 'snapshot' && record.kind === 'manual');
  return store
    .records()
    .filter(isOld)
    .map(record => record.id);
}
