import { join } from 'node:path';
import { listFolder, removeFile, sizeOf } from '../base/disk.js';
import { CodexrError } from '../base/errors.js';
import type { Pace, Progress } from '../base/progress.js';
import { compact, packsOf, type Pack } from './compact.js';
import { chunksOf, WHOLE_FILE_BYTES } from './content.js';
import { fromSpec } from './entry.js';
import type { Hash } from './hash.js';
import { openJournals } from './journals.js';
import { packPath } from './pack-writer.js';
import { dropOf, treesOf, type StoreRecord } from './records.js';
import { blockFrames, recordFrame, TIDIED_FRAME, type Store } from './store.js';

// Each process starts a pack of its own; merging the small ones keeps the store quick to open.
const SMALL_PACK_BYTES = 1024 * 1024;
// Housekeeping leaves a pack alone unless this share of it is garbage.
const WORTH_COPYING = 0.25;

export interface Collection {
  /** The ids of the records to drop. */
  drop: Set<string>;
  /** Frees every byte that no snapshot needs. Otherwise the caches stay good, and so does what is not worth copying. */
  thorough: boolean;
  dryRun?: boolean;
  pace?: Pace;
  progress?: Progress;
}

/** Drops records, then the bytes that the others do not need, and gives how many. Call it inside `store.own`. */
export async function collectGarbage(store: Store, collection: Collection): Promise<number> {
  const { thorough, dryRun } = collection;
  const { log, objects, layout } = store;
  if (log.damagedAt.length > 0) {
    throw new CodexrError('store-damaged', `The snapshot log is damaged at byte ${log.damagedAt[0]}`, {
      path: log.path,
      hint: 'Nothing was deleted. Run `codexr snapshots repair`.',
    });
  }
  // An unfinished restore still needs its snapshot, whatever was chosen.
  const needed = openJournals(layout).flatMap(({ journal }) => journal?.safety ?? []);
  const records = [...store.records.values()];
  const dropped = new Set(records.filter(({ id }) => collection.drop.has(id) && !needed.some(one => one.id === id)));
  const live = await markLive(store, [...needed, ...records.filter(record => !dropped.has(record))], collection);
  const packs = packsOf(store, live);
  const named = new Set(packs.map(({ name }) => packPath(layout.packs, name)));
  const strays = filesIn(layout.packs).filter(path => !named.has(path));
  if (dryRun) return Math.round(sum(packs.map(pack => pack.bytes - pack.liveBytes)) + sum(strays.map(sizeOf)));

  const before = store.bytesOnDisk();
  const isLive = (tree: Hash | undefined): boolean =>
    tree !== undefined && live[objects.index.find(tree)?.row ?? -1] === 1;
  const surveys = records.filter(record => record.type === 'survey').filter(survey => !dropped.has(survey));
  // A cache holds the names of files, which should not outlive their snapshots.
  const cached = new Set(surveys.filter(({ tree }) => isLive(tree)).map(({ id }) => join(layout.cache, id)));
  const leftovers = filesIn(layout.root).filter(path => path.endsWith('.tmp'));
  for (const path of [...strays, ...leftovers, ...filesIn(layout.cache)]) if (!cached.has(path)) removeFile(path);
  const uncached = surveys.filter(({ tree }) => tree && !isLive(tree)).map(survey => ({ ...survey, tree: undefined }));
  await store.commitAll([...[...dropped].map(dropOf), ...uncached]);

  const isStale = ({ bytes, liveBytes, hasGarbage, parts }: Pack): boolean =>
    // The new log names no lost block, so what can still be read of one has to move.
    parts.some(({ block }) => block.lost) ||
    bytes < SMALL_PACK_BYTES ||
    (hasGarbage && (thorough || liveBytes < bytes * (1 - WORTH_COPYING)));
  await compact(store, packs.filter(isStale), collection);
  await rewriteLog(store, [...store.records.values()]);
  return Math.max(0, before - store.bytesOnDisk());
}

export async function rewriteLog(store: Store, records: StoreRecord[]): Promise<void> {
  const blocks = store.objects.index.blocks.filter(block => !block.lost);
  await store.log.rewrite([...blockFrames(blocks), ...records.map(recordFrame), TIDIED_FRAME]);
  await store.log.refresh();
}

async function markLive(store: Store, records: StoreRecord[], { thorough, pace }: Collection): Promise<Uint8Array> {
  const { objects, trees } = store;
  objects.checkPacks();
  trees.forget();
  const live = new Uint8Array(objects.index.count);
  const mark = (hash: Hash): void => {
    const location = objects.index.find(hash);
    if (!location || location.block.lost) objects.get(hash);
    live[location!.row] = 1;
  };
  // Apart from `live`, since a file's bytes may equal those of a tree or a chunk list.
  const [seenTrees, seenLists] = [new Set<Hash>(), new Set<Hash>()];
  const markTrees = async (queue: Hash[], withContents: boolean): Promise<void> => {
    for (let tree; (tree = queue.pop());) {
      if (seenTrees.has(tree)) continue;
      seenTrees.add(tree);
      await pace?.();
      [tree, ...trees.partsOf(tree)].forEach(mark);
      for (const spec of trees.read(tree).entries.values()) {
        const entry = fromSpec(spec);
        if (entry.kind === 'folder') queue.push(entry.hash);
        if (entry.kind !== 'file' || !withContents) continue;
        mark(entry.hash);
        if (entry.size <= WHOLE_FILE_BYTES || seenLists.has(entry.hash)) continue;
        seenLists.add(entry.hash);
        chunksOf(objects, entry).forEach(mark);
      }
    }
  };
  const snapshots = records.filter(record => record.type === 'snapshot');
  const surveyed = thorough ? [] : records.flatMap(record => (record.type === 'survey' && record.tree) || []);
  const held = records.flatMap(record => (record.type === 'hold' ? record.trees : []));
  await markTrees([...held, ...snapshots.filter(snapshot => !snapshot.deleted).flatMap(treesOf), ...surveyed], true);
  // A tree that was marked without its contents must not pass for a whole one, so the caches are judged by these.
  const whole = live.slice();
  await markTrees(snapshots.filter(snapshot => snapshot.deleted).flatMap(treesOf), false);
  return live.map((isLive, row) => (whole[row] ? 1 : isLive * 2));
}

const filesIn = (folder: string): string[] => listFolder(folder).map(name => join(folder, name));
const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);
