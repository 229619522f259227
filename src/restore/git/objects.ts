import { inflateSync } from 'node:zlib';
import type { BytePath } from '../../base/paths.js';
import { LARGEST_OBJECT, parsePackIndex, readPacked, type GitObject, type PackIndex } from './pack.js';
import type { GitView } from './types.js';
import { namesIn } from './views.js';

/** A view gives only whole files, so this is all the memory that packs may take. Beyond it, less is said. */
const PACK_BUDGET = 32 << 20;

export interface Objects {
  /** False also when the snapshot cannot tell. */
  has(id: string): boolean;
  /** Undefined if it is missing, damaged, not saved or in a large pack. */
  read(id: string): GitObject | undefined;
  /** `pack` is a path without its extension. */
  indexOf(pack: BytePath): PackIndex | undefined;
}

export const packsIn = (view: GitView, folder: BytePath): BytePath[] =>
  namesIn(view, `${folder}/pack`)
    .filter(name => name.endsWith('.pack'))
    .map(name => `${folder}/pack/${name.slice(0, -'.pack'.length)}`);

/** The objects in one view of an `objects` folder. Nothing is read until it is asked for. */
export function readObjects(view: GitView, folder: BytePath, idSize: number): Objects {
  const indexes = new Map<BytePath, PackIndex | undefined>();
  const loaded = new Map<BytePath, Buffer | undefined>();
  let packs: BytePath[] | undefined;
  let budget = PACK_BUDGET;

  const loosePath = (id: string): BytePath => `${folder}/${id.slice(0, 2)}/${id.slice(2)}`;
  const packWith = (id: string): BytePath | undefined =>
    (packs ??= packsIn(view, folder)).find(pack => indexOf(pack)?.offsetOf(id) !== undefined);

  function indexOf(pack: BytePath): PackIndex | undefined {
    if (!indexes.has(pack)) {
      const bytes = view.read(`${pack}.idx`);
      indexes.set(pack, bytes && parsePackIndex(bytes, idSize));
    }
    return indexes.get(pack);
  }

  function load(pack: BytePath): Buffer | undefined {
    const entry = view.entry(`${pack}.pack`);
    if (!loaded.has(pack) && entry.kind === 'file' && entry.size <= budget) {
      budget -= entry.size;
      loaded.set(pack, view.read(`${pack}.pack`));
    }
    return loaded.get(pack);
  }

  function read(id: string): GitObject | undefined {
    const loose = view.read(loosePath(id));
    const pack = loose ? undefined : packWith(id);
    const bytes = pack && load(pack);
    try {
      if (bytes) return readPacked(bytes, indexOf(pack)!, id);
      return loose && parseLoose(loose);
    } catch {
      // Only decoding can fail here, and callers make do without an object that is damaged.
      return undefined;
    }
  }

  function has(id: string): boolean {
    const path = loosePath(id);
    const { kind } = view.entry(path);
    // Everything under a folder that was not listed is unknown, whether it is there or not.
    const isListed = kind === 'unknown' && namesIn(view, `${folder}/${id.slice(0, 2)}`).includes(id.slice(2));
    return kind === 'file' || isListed || packWith(id) !== undefined;
  }
  return { has, read, indexOf };
}

function parseLoose(bytes: Buffer): GitObject {
  const data = inflateSync(bytes, { maxOutputLength: LARGEST_OBJECT });
  return { type: data.toString('latin1', 0, data.indexOf(' ')), body: data.subarray(data.indexOf(0) + 1) };
}
