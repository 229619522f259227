import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder, removeFile } from '../base/disk.js';
import { CodexrError, hasErrno, MISSING, UNWRITABLE } from '../base/errors.js';
import { isLocked } from '../base/lock.js';
import { isMilestone, isMoment, turnIdOf } from '../history/ledger.js';
import { familiesIn, missingId, recordsOfFamilies, recordsOlderThan, spentRecords } from '../history/retention.js';
import { withReserve } from '../store/catalog.js';
import { collectGarbage } from '../store/gc.js';
import { closeJournal, openJournals } from '../store/journals.js';
import { dropOf, type LogRecord } from '../store/records.js';
import type { Family, Place } from './api.js';
import type { Core } from './core.js';
import { DISCARDED, type Project } from './projects.js';
import { hasWriters, isAlive } from './writer.js';

// A rollout that is missing may only have been moved, or lie on a volume that is not mounted.
const MISSING_FOR_MS = 14 * 24 * 60 * 60 * 1000;
// Less than this is not worth a look at every tree.
const LOOSE_BYTES = 32 * 1024 * 1024;

/** The ids of families whose rollouts were not found, and of those that the user is known to have deleted. */
export interface Gone {
  missing?: string[];
  deleted?: string[];
}

export interface Collected {
  droppedSnapshots: number;
  freedBytes: number;
}

/** The conversations of the project at this place, or of every project that can be read. */
export async function families(core: Core, place?: Place): Promise<{ project: string; families: Family[] }[]> {
  const found = [];
  for (const { key, store, ledger } of place ? [await core.projects.of(place)] : core.projects.all()) {
    const own = await store.read(() => familiesIn(ledger)).catch((error: unknown) => quietly(error) ?? []);
    found.push({ project: key, families: own });
  }
  return found;
}

/** Housekeeping. It gives way to any call and to any other process, says so, and goes on from there next time. */
export async function tidy(core: Core, key: string, gone: Gone = {}): Promise<{ gaveWay: boolean }> {
  const run = (): Promise<void> => tidyProject(core, core.projects.open(key), gone);
  try {
    await removeUnused(core, key);
    await (gone.deleted?.length ? withReserve(core.layout, run) : run());
    return { gaveWay: false };
  } catch (error) {
    quietly(error);
    return { gaveWay: hasErrno(error, 'cancelled') };
  }
}

async function tidyProject(core: Core, project: Project, gone: Gone): Promise<void> {
  const { store, ledger } = project;
  if (!store.exists()) return;
  await store.write(() => store.commitAll(forgetting(project, gone)));
  const { owesPurge, looseBytes, objects, log } = store;
  // A first capture comes with no snapshot either, and none of it is garbage.
  const inUse = [...ledger.surveys.values()].reduce((sum, { coverage }) => sum + coverage.bytes, 0);
  const hasGarbage = looseBytes > LOOSE_BYTES && store.bytesOnDisk() > inUse + LOOSE_BYTES;
  if (log.damagedAt.length > 0 || !(owesPurge || hasGarbage || objects.losses > 0)) return;
  const { scanner } = core.workspace.current?.project === project ? core.workspace.current : {};
  // Until the cache names it, what a launch saved looks like garbage.
  if (scanner) await store.write(() => scanner.saveCache(true));
  const pace = core.pace(() => core.hasCallsWaiting || isLocked(store.layout.wantedLock, 'exclusive'));
  const collect = (): Promise<number> =>
    collectGarbage(store, {
      drop: new Set([...spentRecords(ledger, new Set()), ...spentHolds(project, owesPurge ? core : undefined)]),
      thorough: store.owesPurge,
      pace,
    });
  await store.own(() => collect().then(() => removeDeadWriters(project)), giveWay);
}

/** Frees all that it can in one project. `before` also drops the turns and restores from before that time. */
export function collect(
  core: Core,
  key: string,
  { deleted = [], before = 0, dryRun = false }: { deleted?: string[]; before?: number; dryRun?: boolean } = {},
): Promise<Collected> {
  const project = core.projects.open(key);
  const { store, ledger } = project;
  const run = async (): Promise<Collected> => {
    const drop = new Set([...recordsOfFamilies(ledger, new Set(deleted)), ...recordsOlderThan(ledger, before)]);
    for (const id of [...spentRecords(ledger, drop), ...spentHolds(project, core)]) drop.add(id);
    const droppedSnapshots = [...ledger.snapshots.values()].filter(one => drop.has(one.id) && isMilestone(one)).length;
    const freedBytes = await collectGarbage(store, { drop, thorough: true, dryRun, progress: core.events.progress });
    return { droppedSnapshots, freedBytes };
  };
  if (!store.exists()) return Promise.resolve({ droppedSnapshots: 0, freedBytes: 0 });
  return dryRun ? store.read(run) : withReserve(core.layout, () => store.own(run));
}

/** Drops a snapshot with what belongs to it: a turn's steps, or a restore's place in the redo stack. */
export async function remove(core: Core, place: Place, id: string): Promise<void> {
  const [{ store, ledger }, snapshot] = await core.projects.withSnapshot(place, id);
  const drop = async (): Promise<void> => {
    const own = (isMilestone(snapshot) && ledger.turn(turnIdOf(snapshot))?.moments) || [snapshot];
    const blanked = own.map(one => ({
      ...one,
      deleted: true,
      label: undefined,
      ...(isMoment(one) && { named: undefined }),
    }));
    await store.commitAll(snapshot.kind === 'manual' ? [dropOf(snapshot)] : blanked);
    for (const { id: restore, journal } of openJournals(store.layout))
      if (journal?.safety.id === snapshot.id) await closeJournal(store.layout, restore);
  };
  await withReserve(core.layout, () => store.write(drop));
}

function forgetting({ ledger }: Project, { missing = [], deleted = [] }: Gone): LogRecord[] {
  const now = Date.now();
  const isLongGone = (family: string): boolean => now - (ledger.missing.get(missingId(family)) ?? now) > MISSING_FOR_MS;
  const gone = new Set([...deleted, ...missing.filter(isLongGone)]);
  const awaited = new Set(missing.filter(family => !gone.has(family)).map(missingId));
  const dropped = new Set(recordsOfFamilies(ledger, gone));
  return [
    ...[...ledger.missing.keys()].filter(id => !awaited.has(id)).map((id): LogRecord => ({ type: 'drop', id })),
    ...[...awaited].filter(id => !ledger.missing.has(id)).map((id): LogRecord => ({ type: 'missing', id, time: now })),
    ...[...dropped, ...(dropped.size > 0 ? spentRecords(ledger, dropped) : [])].map(id => dropOf({ id })),
  ];
}

/** A launch saves the workspace before any prompt. If none ever came, the next launch elsewhere removes all that. */
async function removeUnused({ layout, projects }: Core, own: string): Promise<void> {
  for (const key of listFolder(layout.unused).filter(name => name !== own)) {
    if (key.endsWith(DISCARDED)) {
      fs.rmSync(join(layout.unused, key), { recursive: true, force: true });
      continue;
    }
    const { store, ledger } = projects.open(key);
    const remove = async (): Promise<void> => {
      const isUnused = ledger.snapshots.size + ledger.restores.size + store.log.damagedAt.length === 0;
      if (isUnused && hasWriters(store.layout)) return;
      if (isUnused) await projects.discard(key);
      removeFile(join(layout.unused, key));
    };
    if (!store.exists()) removeFile(join(layout.unused, key));
    else if (!hasWriters(store.layout)) await store.own(remove, giveWay).catch(quietly);
    projects.forget(key);
  }
}

/** Those of dead processes. When the user wants something gone, the plan that `own` last made does not keep it. */
function spentHolds({ store }: Project, own?: Core): string[] {
  const holds = [...store.records.values()].filter(record => record.type === 'hold').map(({ id }) => id);
  return holds.filter(id => id === own?.workspace.current?.writer.id || !isAlive(store.layout, id));
}

function removeDeadWriters({ store: { layout }, ledger }: Project): void {
  const awaited = new Set(ledger.unfinished().map(({ writer }) => writer));
  for (const writer of listFolder(layout.writers))
    if (!awaited.has(writer) && !isAlive(layout, writer)) removeFile(join(layout.writers, writer));
}

function giveWay(): never {
  throw new CodexrError('cancelled', 'The store is in use');
}

/** Nobody asked for housekeeping. What keeps it from its work is reported by the commands that the user does run. */
function quietly(error: unknown): undefined {
  if (!hasErrno(error, 'cancelled', 'store-damaged', 'busy', 'EIO', 'EISDIR', ...MISSING, ...UNWRITABLE)) throw error;
  return undefined;
}
