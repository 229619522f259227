import { ABSENT, ownSpec, type Entry } from '../store/entry.js';
import { nameOf, parentOf, type BytePath } from '../base/paths.js';
import { readFileEntry, readLinkEntry } from '../scan/read-entry.js';
import { inspect, isRacy, modeOf, statOf, tryListNames } from '../scan/stat.js';

/** What is at a path right now. A file that has not changed since `scannedAt` is taken to be `expected`. */
export async function probe(path: BytePath, expected: Entry, scannedAt: number): Promise<Entry> {
  const stat = inspect(path);
  if (stat === undefined) return ABSENT;
  if (typeof stat === 'string') return { kind: 'unknown', reason: stat };
  if (stat.isDirectory()) return { kind: 'folder', mode: modeOf(stat), hash: '' };
  if (stat.isSymbolicLink()) return readLinkEntry(path);
  if (!stat.isFile()) return { kind: 'unknown', reason: 'special' };
  const unchanged = expected.kind === 'file' && expected.size === stat.size && !isRacy(stat, scannedAt);
  return unchanged ? expected : (await readFileEntry(path)).entry;
}

/** Folders are alike whatever they hold and whatever their mode. */
export function alike(a: Entry, b: Entry): boolean {
  return a.kind === 'folder' ? b.kind === 'folder' : ownSpec(a) === ownSpec(b);
}

/** Answers for one moment: make a new one after folders came or went. */
export class Folders {
  private readonly real = new Map<BytePath, boolean>([['', true]]);
  private readonly listings = new Map<BytePath, Set<string>>();

  /** A folder that is reached through folders alone, with no link on the way. */
  isReal(path: BytePath): boolean {
    let real = this.real.get(path);
    if (real === undefined)
      this.real.set(path, (real = this.isReal(parentOf(path)) && statOf(path)?.isDirectory() === true));
    return real;
  }

  deny(path: BytePath): void {
    this.real.set(path, false);
  }

  forget(path: BytePath): void {
    this.real.delete(path);
  }

  nearestReal(path: BytePath): BytePath {
    return this.isReal(path) ? path : this.nearestReal(parentOf(path));
  }

  namesIn(folder: BytePath): Set<string> {
    if (!this.listings.has(folder)) this.listings.set(folder, new Set(this.isReal(folder) ? tryListNames(folder) : []));
    return this.listings.get(folder)!;
  }

  /** By this exact spelling, even where the volume ignores case. */
  holds(path: BytePath): boolean {
    return this.namesIn(parentOf(path)).has(nameOf(path));
  }
}
