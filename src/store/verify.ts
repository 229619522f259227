import { tolerate } from '../base/errors.js';
import type { BytePath } from '../base/paths.js';
import type { Progress } from '../base/progress.js';
import { chunksOf, WHOLE_FILE_BYTES } from './content.js';
import { fromSpec, type Entry } from './entry.js';
import type { Hash } from './hash.js';
import { openJournals } from './journals.js';
import { treesOf, type Snapshot } from './records.js';
import type { Store } from './store.js';
import { topOf } from './trees.js';

export interface Verdict {
  snapshots: number;
  objects: number;
  /** Offsets in the log. */
  damagedLog: number[];
  /** The ids of the unfinished restores whose journals cannot be read. */
  damagedJournals: string[];
  /** Each snapshot that cannot be restored whole, with the first path that it cannot give back. */
  broken: { id: string; path: BytePath }[];
  /** It was locked, or could not be opened. */
  unchecked?: boolean;
}

/** Gives undefined where the store is damaged. */
export const unlessDamaged = <T>(read: () => T): T | undefined => tolerate(['store-damaged'], read);

/** Reads and hashes every object, then checks that each snapshot has all that it needs. */
export function verify(store: Store, progress?: Progress): Verdict {
  const lostIn = lossFinder(store, readableObjects(store, progress));
  const snapshots = [...store.records.values()].filter(record => record.type === 'snapshot');
  return {
    snapshots: snapshots.filter(snapshot => !snapshot.deleted).length,
    objects: store.objects.index.count,
    damagedLog: store.log.damagedAt,
    damagedJournals: openJournals(store.layout).flatMap(({ id, journal }) => (journal ? [] : id)),
    broken: snapshots.flatMap(snapshot => {
      const [path] = treesOf(snapshot).flatMap(tree => lostIn(snapshot, tree).slice(0, 1));
      return path === undefined ? [] : [{ id: snapshot.id, path }];
    }),
  };
}

/** Marks each block that fails as lost. */
export function readableObjects({ objects, trees }: Store, progress?: Progress): (hash: Hash) => boolean {
  const { index } = objects;
  trees.forget();
  objects.checkPacks();
  const readable = new Uint8Array(index.count);
  for (let row = 0; row < index.count; row++) {
    const hash = index.hashAt(row);
    // A copy in a block that turns out to be lost gives way to any other.
    const read = (): Buffer | undefined => unlessDamaged(() => objects.get(hash));
    if (read() ?? (objects.has(hash) && read())) readable[row] = readable[index.find(hash)!.row] = 1;
    progress?.('Checking objects', row + 1, index.count);
  }
  return hash => readable[index.find(hash)?.row ?? -1] === 1;
}

/** The function that it gives lists the paths that a snapshot's tree cannot give back. */
export function lossFinder(
  { objects, trees }: Store,
  isReadable: (hash: Hash) => boolean,
): (snapshot: Snapshot, tree: Hash) => BytePath[] {
  const NONE: BytePath[] = [];
  const known = new Map<string, BytePath[]>();
  const lostBelow = (entry: Entry, withContents: boolean): BytePath[] => {
    if (entry.kind === 'file' && withContents) {
      const chunks = (): Hash[] => (entry.size <= WHOLE_FILE_BYTES ? [] : chunksOf(objects, entry));
      return isReadable(entry.hash) && unlessDamaged(chunks)?.every(isReadable) ? NONE : [''];
    }
    if (entry.kind !== 'folder') return NONE;
    const key = `${entry.hash}${withContents}`;
    if (!known.has(key)) {
      const tree = isReadable(entry.hash) ? unlessDamaged(() => trees.read(entry.hash)) : undefined;
      const below = ([name, spec]: [string, string]): BytePath[] =>
        lostBelow(fromSpec(spec), withContents).map(path => `/${name}${path}`);
      known.set(key, tree ? [...tree.entries].flatMap(below) : ['']);
    }
    return known.get(key)!;
  };
  return (snapshot, tree) => lostBelow(topOf(tree), !snapshot.deleted);
}
