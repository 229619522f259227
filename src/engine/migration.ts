import fs from 'node:fs';
import { makeFolders, removeFile, sizeOf } from '../base/disk.js';
import { CodexrError, FULL, hasErrno, toCodexrError } from '../base/errors.js';
import { FORMAT_VERSION, type Layout } from '../base/layout.js';
import { Ledger } from '../history/ledger.js';
import { branchesAfter, families } from '../history/lineage.js';
import { allProjects, formatOf, keyOf, writeFormat } from '../store/catalog.js';
import {
  oldPacks,
  readOldStore,
  removeOldStore,
  TreeCopier,
  withOldStoreIdle,
  type OldRecord,
  type OldStore,
} from '../store/format-1.js';
import { writeJournal } from '../store/journals.js';
import { isMigrationDue } from '../store/migration-due.js';
import type { Journal, Restore, Snapshot, StoreRecord } from '../store/records.js';
import type { ForkSources } from './api.js';
import type { Core } from './core.js';
import { countFiles } from './counts.js';
import type { Project } from './projects.js';

type Old<Type> = Extract<OldRecord, { type: Type }>;

/** Those whose migration has run out of room. Every call tries again, and must not fill the disk each time. */
const ranOutOfRoom = new WeakSet<Core>();

/**
 * Gives each project of a format 1 store a store of its own. The new format is named first, which an older codexr
 * refuses, and the old log goes last. So whenever this is cut off, it is simply done again.
 */
export async function migrate(core: Core, forkSources: ForkSources): Promise<void> {
  const { layout } = core;
  try {
    if (ranOutOfRoom.has(core)) requireRoom(layout);
    await withOldStoreIdle(layout, core.waiting, async () => {
      if (!isMigrationDue(layout)) return;
      const [format, old] = [formatOf(layout), readOldStore(layout)];
      // Only the migration itself may have removed the log.
      if (!old && format !== FORMAT_VERSION && oldPacks(layout).length > 0) await makeFolders(layout.damaged);
      await undoneIfItFails(core, format, async () => {
        await writeFormat(layout);
        if (old) await copyProjects(core, old, forkSources);
      });
      if (old?.isDamaged) await makeFolders(layout.damaged);
      await removeOldStore(layout);
    });
  } catch (cause) {
    if (hasErrno(cause, ...FULL)) ranOutOfRoom.add(core);
    throw explained(layout, cause);
  }
}

const bytesNeeded = (layout: Layout): number => oldPacks(layout).reduce((sum, path) => sum + sizeOf(path), 0);

function requireRoom(layout: Layout): void {
  const { bavail, bsize } = fs.statfsSync(layout.root);
  if (bavail * bsize < bytesNeeded(layout))
    throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
}

function explained(layout: Layout, cause: unknown): CodexrError {
  const error = toCodexrError(cause);
  if (error.code !== 'io') return error;
  const megabytes = Math.ceil(bytesNeeded(layout) / 1024 ** 2);
  const advice = hasErrno(error, ...FULL) ? `It needs about ${megabytes} MB of free space` : 'It has to be writable';
  const message = `The snapshot store in ${layout.root} could not be upgraded: ${error.message}`;
  const hint = `Nothing was lost. ${advice}, and the next command tries again.`;
  return new CodexrError('io', message, { path: layout.root, hint, cause });
}

/** Half a copy would only keep a full disk full, and keep the older codexr from freeing space with its `gc`. */
async function undoneIfItFails(core: Core, format: number | undefined, copy: () => Promise<void>): Promise<void> {
  const { layout, projects } = core;
  const earlier = new Set(allProjects(layout));
  const undo = async (): Promise<void> => {
    for (const key of allProjects(layout).filter(one => !earlier.has(one))) await projects.discard(key);
    removeFile(layout.reserve);
    if (format === 1 && earlier.size === 0 && formatOf(layout) !== format) await writeFormat(layout, format);
  };
  try {
    await copy();
  } catch (error) {
    // Whatever this leaves, the next attempt copies over.
    await Promise.allSettled([undo()]);
    throw error;
  }
}

async function copyProjects(core: Core, old: OldStore, forkSources: ForkSources): Promise<void> {
  const { projects, events } = core;
  let done = 0;
  const pace = core.pace(() => {
    events.progress?.('Upgrading the snapshot store', done, old.records.length);
    return core.calls.running <= core.wishes.cancelUpTo;
  });
  for (const [key, records] of await byProject(core, old.records, forkSources)) {
    const project = projects.open(key);
    await projects.prepare(project, [...new Set(records.flatMap(({ roots }) => roots))]);
    const copier = new TreeCopier(old, project.store, pace);
    await project.store.write(() => copyProject(copier, project, records, () => void done++));
    projects.markUsed(project);
    projects.forget(key);
  }
}

/** A conversation goes whole to the project in which it began, with its branches, its forks and what `/cd` made of it. */
async function byProject(
  core: Core,
  records: OldRecord[],
  forkSources: ForkSources,
): Promise<Map<string, OldRecord[]>> {
  const sources = await forkSources(new Set(records.flatMap(({ thread }) => thread ?? [])));
  const [ofRoot, ofName, groups] = [
    new Map<string, string>(),
    new Map<string, string>(),
    new Map<string, OldRecord[]>(),
  ];
  const moves = new Map(
    records.flatMap(one => (one.type === 'restore' && one.from && !one.undoes ? [[one.thread, one.from]] : [])),
  );
  for (const record of [
    ...records.filter(({ type }) => type === 'snapshot'),
    ...records.filter(({ type }) => type === 'restore'),
  ]) {
    const {
      id,
      thread,
      roots: [root = ''],
    } = record;
    const links = record.type === 'snapshot' ? [record.turn, record.keptBy] : [record.safety, record.from];
    const names = [...links, thread, moves.get(thread), sources.get(thread!), id].filter(name => name !== undefined);
    const key =
      names.map(name => ofName.get(name)).find(Boolean) ??
      ofRoot.getOrInsertComputed(root, () => keyOf(core.projects.folderOf(root)));
    for (const name of names) if (!ofName.has(name)) ofName.set(name, key);
  }
  for (const record of records) {
    const key = ofName.get(record.id)!;
    groups.getOrInsert(key, []).push(record);
  }
  return groups;
}

async function copyProject(
  copier: TreeCopier,
  { store }: Project,
  records: OldRecord[],
  copied: () => void,
): Promise<void> {
  const ledger = new Ledger();
  const [copies, journals, latest] = [[] as StoreRecord[], [] as Journal[], new Map<string, Snapshot>()];
  const add = (record: StoreRecord): void => void (copies.push(record), ledger.accept(record));
  for (const record of records.filter(one => one.type === 'snapshot')) {
    const snapshot = await copySnapshot(copier, record);
    copied();
    const previous = latest.get(snapshot.roots[0]!);
    if (snapshot.kind === 'manual' && previous)
      snapshot.changed = countFiles(
        store.trees,
        (previous.kind === 'safety' && previous.after) || previous.tree,
        snapshot.tree,
      );
    latest.set(snapshot.roots[0]!, snapshot);
    add(snapshot);
  }
  for (const { state, ...fields } of records.filter(one => one.type === 'restore')) {
    // The model has long since seen whatever came of it.
    const restore: Restore = { ...fields, told: true };
    const safety = ledger.snapshots.get(restore.safety!);
    const branches = branchesAfter(ledger, restore, firstTurnLeft(ledger, restore, safety));
    if (state === 'done') [restore, ...branches].forEach(add);
    else if (state === 'started' && safety?.kind === 'safety' && safety.after)
      journals.push({ safety, restore, branches });
  }
  await store.commitAll(copies);
  for (const journal of journals) await writeJournal(store.layout, journal);
}

async function copySnapshot(copier: TreeCopier, old: Old<'snapshot'>): Promise<Snapshot> {
  const tree = await copier.tree(old.tree);
  const unpinned = old.unpinned && (await copier.tree(old.unpinned));
  const after = old.after && (await copier.tree(old.after));
  const isMoment = old.kind !== 'manual' && old.kind !== 'safety';
  // Format 1 took all of a turn's time for the turn's.
  const next = old.kind === 'end' ? 'user' : 'turn';
  return { ...old, tree, unpinned, after, ...(isMoment && { next, turn: old.turn ?? old.id }) } as Snapshot;
}

/** Format 1 did not record where a rewind forked. It is the turn that the files went back to, or at least the last. */
function firstTurnLeft(ledger: Ledger, { from, time }: Restore, safety: Snapshot | undefined): string | undefined {
  if (!from) return undefined;
  const familyOf = families(ledger);
  const earlier = ledger
    .turns()
    .filter(({ before }) => before.time <= time && before.kind === 'turn')
    .filter(({ before }) => familyOf(before.thread!) === familyOf(from));
  const target = safety?.kind === 'safety' ? earlier.findLast(({ before }) => before.tree === safety.after) : undefined;
  return (target ?? earlier.findLast(({ before }) => before.thread === from))?.id;
}
