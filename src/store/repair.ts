import { isWithin, type BytePath } from '../base/paths.js';
import type { Progress } from '../base/progress.js';
import type { Entry } from './entry.js';
import { collectGarbage, rewriteLog } from './gc.js';
import type { Hash } from './hash.js';
import { closeJournal, openJournals } from './journals.js';
import { treesOf, type Snapshot, type StoreRecord } from './records.js';
import type { Store } from './store.js';
import { lossFinder, readableObjects, unlessDamaged } from './verify.js';

const LOST: Entry = { kind: 'unknown', reason: 'lost' };

export interface Repair {
  /** Entries of the log that could not be read. Each may have been a snapshot. */
  lostRecords: number;
  /** Interrupted restores that can be neither finished nor rolled back. */
  abandonedRestores: string[];
  /** Snapshots that are whole again, because their files were still on disk. */
  healed: number;
  /** With `dropped`, nothing of that snapshot is left. */
  losses: { id: string; label?: string; paths: BytePath[]; dropped: boolean }[];
}

/** Saves again what the workspace still holds of these snapshots, and of these paths in particular. */
export type Heal = (snapshots: Snapshot[], paths: Set<BytePath>) => Promise<void>;

/** Leaves a store that verifies. What is lost becomes unknown, so no restore ever acts on it. Needs `store.own`. */
export async function repair(store: Store, heal: Heal, progress?: Progress): Promise<Repair> {
  const { objects } = store;
  const lostRecords = store.log.damagedAt.length || Number(store.log.lacksWrite);
  const snapshots = [...store.records.values()].filter(record => record.type === 'snapshot');
  const wasLost = lossFinder(store, readableObjects(store, progress));
  const lostOf = (snapshot: Snapshot): BytePath[] => treesOf(snapshot).flatMap(tree => wasLost(snapshot, tree));
  const broken = snapshots.filter(snapshot => lostOf(snapshot).length > 0);
  const lostPaths = new Set(broken.flatMap(lostOf));
  await salvage(store);
  if (broken.length > 0) await heal(broken, lostPaths);
  await store.commit();

  const lostIn = lossFinder(store, hash => objects.has(hash));
  const losses: Repair['losses'] = [];
  const mended = new Map<string, Snapshot | undefined>();
  for (const snapshot of broken) {
    const paths = [...new Set(treesOf(snapshot).flatMap(tree => lostIn(snapshot, tree)))];
    if (paths.length === 0) continue;
    const dropped = paths.some(path => isWithin(snapshot.roots[0]!, path));
    mended.set(snapshot.id, dropped ? undefined : withoutLosses(store, snapshot, lostIn));
    if (!snapshot.deleted) losses.push({ id: snapshot.id, label: snapshot.label, paths, dropped });
  }
  await store.commit();

  const abandoned = openJournals(store.layout).filter(
    ({ journal }) => !journal || treesOf(journal.safety).some(tree => lostIn(journal.safety, tree).length > 0),
  );
  for (const { id } of abandoned) await closeJournal(store.layout, id);
  const records = [...store.records.values()].flatMap((record): StoreRecord | [] => {
    if (record.type === 'hold') return [];
    if (record.type === 'survey') return { ...record, tree: undefined };
    return mended.has(record.id) ? (mended.get(record.id) ?? []) : record;
  });
  await rewriteLog(store, records);
  await collectGarbage(store, { drop: new Set(), thorough: true, progress });
  return { lostRecords, abandonedRestores: abandoned.map(({ id }) => id), healed: broken.length - mended.size, losses };
}

/** A block that has lost one object may still hold others. */
async function salvage(store: Store): Promise<void> {
  const { objects } = store;
  for (let row = 0, { count } = objects.index; row < count; row++) {
    const bytes = objects.index.locate(row).block.lost && unlessDamaged(() => objects.get(objects.index.hashAt(row)));
    if (bytes) objects.put(bytes);
    if (objects.writer.congested) objects.writer.drain();
  }
  await store.commit();
}

function withoutLosses({ trees }: Store, snapshot: Snapshot, lostIn: ReturnType<typeof lossFinder>): Snapshot {
  const mend = (tree: Hash): Hash =>
    trees.patch(
      tree,
      lostIn(snapshot, tree).map(path => [path, LOST]),
    );
  const mended = { ...snapshot, tree: mend(snapshot.tree), unpinned: snapshot.unpinned && mend(snapshot.unpinned) };
  return mended.kind === 'safety' ? { ...mended, after: mended.after && mend(mended.after) } : mended;
}
