import type { Snapshot } from '../store/records.js';
import type { Ledger } from './ledger.js';
import { families } from './lineage.js';

/** A conversation with all its branches, as far as one project knows it. */
export interface Family {
  id: string;
  threads: string[];
  /** Those that a rewind or a redo has left behind. */
  left: string[];
  /** Codex had saved it, so its rollouts can be missed. One that `exec --ephemeral` ran was never there. */
  wasSaved: boolean;
}

const ownerOf = ({ keptBy, thread }: Snapshot): string | undefined => keptBy ?? thread;

export function familiesIn(ledger: Ledger): Family[] {
  const familyOf = families(ledger);
  const found = new Map<string, Family>();
  const add = (thread: string, wasSaved: boolean): void => {
    const id = familyOf(thread);
    const family = found.get(id) ?? { id, threads: [], left: [], wasSaved };
    found.set(id, family);
    family.wasSaved ||= wasSaved;
    if (family.threads.includes(thread)) return;
    family.threads.push(thread);
    if (ledger.branches.get(thread)?.left) family.left.push(thread);
  };
  for (const snapshot of ledger.snapshots.values()) {
    const owner = ownerOf(snapshot);
    if (owner) add(owner, snapshot.keptBy !== undefined);
  }
  for (const thread of ledger.branches.keys()) add(thread, true);
  return [...found.values()];
}

export const missingId = (family: string): string => `missing ${family}`;

export function recordsOfFamilies(ledger: Ledger, ids: Set<string>): string[] {
  const familyOf = families(ledger);
  const isAmong = (thread: string | undefined): boolean => thread !== undefined && ids.has(familyOf(thread));
  const records = [
    ...[...ledger.snapshots.values()].filter(snapshot => isAmong(ownerOf(snapshot))),
    ...[...ledger.restores.values()].filter(({ thread }) => isAmong(thread)),
    ...[...ledger.branches.values()].filter(({ id }) => isAmong(id)),
  ];
  return [...records.map(({ id }) => id), ...[...ids].map(missingId).filter(id => ledger.missing.has(id))];
}

/** Whole turns, and restores. A snapshot taken by hand stays until it is deleted by hand, and lineage for good. */
export function recordsOlderThan(ledger: Ledger, time: number): string[] {
  const kept = new Set<Snapshot>(
    ledger.turns().flatMap(({ moments }) => (moments.at(-1)!.time >= time ? moments : [])),
  );
  const snapshots = [...ledger.snapshots.values()].filter(one => one.kind !== 'manual' && !kept.has(one));
  return [...snapshots, ...ledger.restores.values()].filter(record => record.time < time).map(({ id }) => id);
}

/** A deleted snapshot only tells who changed what since an earlier one. With none before it, it can go. */
export function spentRecords(ledger: Ledger, dropped: Set<string>): string[] {
  const left = [...ledger.snapshots.values()].filter(({ id }) => !dropped.has(id));
  const first = left.findIndex(({ kind, deleted }) => kind !== 'manual' && !deleted);
  const spent = left.slice(0, first < 0 ? undefined : first).filter(({ deleted }) => deleted);
  const restores = spent.flatMap(snapshot => ledger.restoreAfter(snapshot) ?? []).filter(({ from }) => !from);
  const surveys = spent.length === left.length && spent.length + dropped.size > 0 ? ledger.surveys.values() : [];
  return [...spent, ...restores, ...surveys].map(({ id }) => id);
}
