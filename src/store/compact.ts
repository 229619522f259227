import fs from 'node:fs';
import { disk, removeFile, sizeOf, syncPath } from '../base/disk.js';
import type { Pace, Progress } from '../base/progress.js';
import type { Block } from './object-index.js';
import { packPath } from './pack-writer.js';
import type { Store } from './store.js';

// What is copied before the blocks that it came from are given back: a share of the free space, up to a limit that
// bounds the work which is lost when housekeeping gives way.
const [ROUND_SHARE, LONGEST_ROUND_BYTES] = [0.25, 16 * 1024 * 1024];

/** A block, and what snapshots need of it. */
interface Part {
  block: Block;
  liveRows: number[];
  /** An estimate, since objects are compressed together. */
  liveBytes: number;
}

export interface Pack {
  name: string;
  bytes: number;
  liveBytes: number;
  hasGarbage: boolean;
  parts: Part[];
}

/** `live` is nonzero for each row of the index that is needed. */
export function packsOf({ objects: { index, folder } }: Store, live: Uint8Array): Pack[] {
  const packs = new Map<string, Pack>();
  let row = 0;
  for (const block of index.blocks) {
    const name = block.pack;
    if (!packs.has(name))
      packs.set(name, { name, bytes: sizeOf(packPath(folder, name)), liveBytes: 0, hasGarbage: false, parts: [] });
    const [pack, liveRows] = [packs.get(name)!, [] as number[]];
    let [all, needed] = [0, 0];
    for (let location; row < index.count && (location = index.locate(row)).block === block; row++) {
      all += location.length + 1;
      if (!live[row]) continue;
      needed += location.length + 1;
      liveRows.push(row);
    }
    const liveBytes = (block.length * needed) / (all || 1);
    pack.parts.push({ block, liveRows, liveBytes });
    pack.liveBytes += liveBytes;
    pack.hasGarbage ||= needed < all;
  }
  for (const pack of packs.values())
    pack.hasGarbage ||= pack.parts.reduce((sum, { block }) => sum + block.length, 0) !== pack.bytes;
  return [...packs.values()];
}

/**
 * Moves what is needed out of these packs, and removes them. Each is eaten from its end in rounds that are durable by
 * themselves, so the room for one block is enough, however large the pack. Those with least to copy go first.
 */
export async function compact(
  store: Store,
  packs: Pack[],
  { pace, progress }: { pace?: Pace; progress?: Progress },
): Promise<void> {
  const { objects } = store;
  const { index, writer } = objects;
  const queue = packs.sort((a, b) => b.liveBytes - a.liveBytes).flatMap(({ parts }) => parts);
  const total = queue.length;
  // The pack that this process was appending to may be one of those.
  writer.abandon();
  writer.freeing = true;
  try {
    while (queue.length > 0) {
      progress?.('Compacting', total - queue.length, total);
      const round = takeRound(queue, objects.folder);
      for (const row of round.flatMap(({ liveRows }) => liveRows)) {
        const hash = index.hashAt(row);
        writer.add(hash, objects.get(hash));
        if (writer.congested) writer.drain();
        await pace?.();
      }
      await retire(store, round, queue.at(-1)?.block.pack);
    }
  } finally {
    writer.freeing = false;
  }
}

/** From the queue's end. Where there is no room to copy, it takes only what needs no copying, or else one block. */
function takeRound(queue: Part[], folder: string): Part[] {
  const { bavail, bsize, blocks } = fs.statfsSync(folder);
  let room = Math.min(LONGEST_ROUND_BYTES, blocks === 0 ? Infinity : bavail * bsize * ROUND_SHARE);
  let first = queue.length - 1;
  for (room -= queue[first]!.liveBytes; first > 0 && queue[first - 1]!.liveBytes <= Math.max(0, room);)
    room -= queue[--first]!.liveBytes;
  return queue.splice(first);
}

/** The copies are durable before the log gives up the blocks, and the log before the bytes go. */
async function retire(store: Store, round: Part[], unfinished: string | undefined): Promise<void> {
  const { objects } = store;
  await store.commit();
  for (const { block } of round) if (objects.lose(block)) objects.unreported.push(block);
  await store.commit();
  // A pack's space is free only once nothing has it open.
  objects.closePacks();
  for (const name of new Set(round.map(({ block }) => block.pack))) {
    const path = packPath(objects.folder, name);
    if (name === unfinished) shorten(path, round[0]!.block.offset);
    else removeFile(path);
  }
  await syncPath(objects.folder);
}

function shorten(path: string, length: number): void {
  if (sizeOf(path) <= length) return;
  const fd = fs.openSync(path, 'r+');
  try {
    disk.truncate(fd, length);
  } finally {
    fs.closeSync(fd);
  }
}
