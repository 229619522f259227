import { CodexrError } from '../base/errors.js';
import { CHUNK_BYTES, chunksOf } from './content.js';
import { fromSpec, type Entry } from './entry.js';
import type { Hash } from './hash.js';
import type { BytePath } from '../base/paths.js';
import { treesOf } from './records.js';
import type { Store } from './store.js';
import { topOf } from './trees.js';

export type Progress = (task: string, done: number, total: number) => void;

export interface Verdict {
  snapshots: number;
  objects: number;
  /** Offsets in the log. */
  damagedLog: number[];
  /** Each snapshot that cannot be restored whole, with the first path that it cannot give back. */
  broken: { id: string; path: BytePath }[];
}

/** Reads and hashes every object, then checks that each snapshot has all that it needs. */
export function verify(store: Store, progress?: Progress): Promise<Verdict> {
  return store.read(() => {
    const { objects, trees } = store;
    const { index } = objects;
    const readable = new Uint8Array(index.count);
    for (let row = 0; row < index.count; row++) {
      try {
        objects.get(index.hashAt(row));
        readable[row] = 1;
      } catch (error) {
        if (!(error instanceof CodexrError)) throw error;
      }
      progress?.('Checking objects', row + 1, index.count);
    }
    const isReadable = (hash: Hash): boolean => readable[index.find(hash)?.row ?? -1] === 1;

    const faults = new Map<Hash, BytePath | undefined>();
    const faultIn = (entry: Entry): BytePath | undefined => {
      if (entry.kind === 'file') {
        return isReadable(entry.hash) && (entry.size <= CHUNK_BYTES || chunksOf(objects, entry).every(isReadable))
          ? undefined
          : '';
      }
      if (entry.kind !== 'folder') return undefined;
      if (!faults.has(entry.hash))
        faults.set(
          entry.hash,
          isReadable(entry.hash) && trees.partsOf(entry.hash).every(isReadable) ? faultBelow(entry.hash) : '',
        );
      return faults.get(entry.hash);
    };
    const faultBelow = (tree: Hash): BytePath | undefined => {
      for (const [name, spec] of trees.read(tree).entries) {
        const fault = faultIn(fromSpec(spec));
        if (fault !== undefined) return `/${name}${fault}`;
      }
      return undefined;
    };

    const broken = [...store.snapshots.values()].flatMap(snapshot => {
      const path = treesOf(snapshot)
        .map(tree => faultIn(topOf(tree)))
        .find(fault => fault !== undefined);
      return path === undefined ? [] : [{ id: snapshot.id, path }];
    });
    return { snapshots: store.snapshots.size, objects: index.count, damagedLog: store.log.damagedAt, broken };
  });
}
