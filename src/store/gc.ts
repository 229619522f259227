import fs from 'node:fs';
import { join } from 'node:path';
import { CodexrError } from '../base/errors.js';
import { CHUNK_BYTES, chunksOf } from './content.js';
import { listFolder, removeFile, syncPath } from '../base/disk.js';
import type { Hash } from './hash.js';
import { packPath } from './pack-writer.js';
import { treesOf, type Snapshot, type StoreRecord } from './records.js';
import { blockFrame, recordFrame, type Store } from './store.js';
import { topOf } from './trees.js';
import type { Progress } from './verify.js';

// Each process starts a pack of its own; merging the small ones keeps the store quick to open.
const SMALL_PACK_BYTES = 1024 * 1024;

export interface Collected {
  droppedSnapshots: number;
  freedBytes: number;
}

/** Drops the records that `choose` names, then every byte that the others do not need. */
export async function collectGarbage(store: Store, choose: () => Set<string>, progress?: Progress): Promise<Collected> {
  if (!store.exists()) return { droppedSnapshots: 0, freedBytes: 0 };
  return store.own(async () => {
    if (store.log.damagedAt.length > 0) {
      const hint = 'Nothing was deleted. Snapshots that `codexr snapshots list` shows can still be restored.';
      throw new CodexrError('store-damaged', `The snapshot log is damaged at byte ${store.log.damagedAt[0]}`, {
        path: store.log.path,
        hint,
      });
    }
    const before = { bytes: store.bytesOnDisk(), snapshots: store.snapshots.size };
    const records = survivors(store, choose());
    const live = markLive(
      store,
      records.filter(record => record.type === 'snapshot'),
    );
    const { index, writer } = store.objects;

    const stale = packsToRewrite(store, live);
    // The pack that this process was appending to may be one of those.
    writer.abandon();
    for (let row = 0; row < index.count; row++) {
      if (!live[row] || !stale.has(index.locate(row).block.pack)) continue;
      const hash = index.hashAt(row);
      writer.add(hash, store.objects.get(hash));
      if (writer.congested) await writer.drain();
      progress?.('Compacting', row + 1, index.count);
    }
    const blocks = [...index.blocks.filter(block => !stale.has(block.pack)), ...(await writer.flush())];
    await store.log.rewrite([...blocks.map(blockFrame), ...records.map(recordFrame)]);
    await store.log.refresh();

    await removeLeftovers(store, live.includes(0));
    return {
      droppedSnapshots: before.snapshots - store.snapshots.size,
      freedBytes: Math.max(0, before.bytes - store.bytesOnDisk()),
    };
  });
}

/** An unfinished restore still needs its journal, whatever was chosen. */
function survivors(store: Store, dropped: Set<string>): StoreRecord[] {
  for (const { id, state, safety = id } of store.restores.values()) {
    if (state === 'started') [id, safety].forEach(needed => dropped.delete(needed));
  }
  return store.records().filter(record => !dropped.has(record.id));
}

function markLive({ objects, trees }: Store, snapshots: Snapshot[]): Uint8Array {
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
  for (const top of snapshots.flatMap(treesOf)) {
    trees.walk('', topOf(top), (_, entry) => {
      if (entry.kind !== 'file' && entry.kind !== 'folder') return false;
      const seen = entry.kind === 'folder' ? seenTrees : entry.size > CHUNK_BYTES ? seenLists : undefined;
      if (seen?.has(entry.hash)) return false;
      seen?.add(entry.hash);
      mark(entry.hash);
      if (seen) (entry.kind === 'file' ? chunksOf(objects, entry) : trees.partsOf(entry.hash)).forEach(mark);
      return true;
    });
  }
  return live;
}

function packsToRewrite({ objects }: Store, live: Uint8Array): Set<string> {
  const stale = new Set<string>();
  const used = new Map<string, number>();
  for (const { pack, length, lost } of objects.index.blocks) {
    used.set(pack, (used.get(pack) ?? 0) + length);
    if (lost) stale.add(pack);
  }
  live.forEach((isLive, row) => isLive || stale.add(objects.index.locate(row).block.pack));
  for (const [pack, bytes] of used) {
    if (stale.has(pack)) continue;
    if (bytes < SMALL_PACK_BYTES || fs.statSync(packPath(objects.folder, pack)).size !== bytes) stale.add(pack);
  }
  return stale;
}

async function removeLeftovers({ layout, objects }: Store, freedObjects: boolean): Promise<void> {
  const needed = new Set(objects.index.blocks.map(block => packPath(layout.packs, block.pack)));
  const filesIn = (folder: string): string[] => listFolder(folder).map(name => join(folder, name));
  for (const path of filesIn(layout.packs)) if (!needed.has(path)) removeFile(path);
  for (const path of filesIn(layout.root)) if (path.endsWith('.tmp')) removeFile(path);
  // The caches hold the names of files, which should not outlive their snapshots.
  if (freedObjects) filesIn(layout.cache).forEach(removeFile);
  await syncPath(layout.packs);
}
