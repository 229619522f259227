import { ABSENT, ownSpec, type Entry } from '../store/entry.js';
import { MISSING, tolerate } from '../base/errors.js';
import { nameOf, parentOf, type BytePath } from '../base/paths.js';
import { isUntouchedSince } from '../scan/clocks.js';
import { readFileEntry, readLinkEntry } from '../scan/read-entry.js';
import { fold } from '../scan/spelling.js';
import { inspect, listNames, modeOf, statOf, tryListNames, UNREADABLE } from '../scan/stat.js';

/** What is at a path right now. A file that has not changed since `scannedAt` is taken to be `expected`. */
export async function probe(path: BytePath, expected: Entry, scannedAt: number): Promise<Entry> {
  const stat = inspect(path);
  if (stat === undefined) return ABSENT;
  if (typeof stat === 'string') return { kind: 'unknown', reason: stat };
  if (stat.isDirectory()) return { kind: 'folder', mode: modeOf(stat), hash: '' };
  if (stat.isSymbolicLink()) return readLinkEntry(path);
  if (!stat.isFile()) return { kind: 'unknown', reason: 'special' };
  const unchanged = expected.kind === 'file' && expected.size === stat.size && isUntouchedSince(path, stat, scannedAt);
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
    return this.listings.getOrInsertComputed(folder, () => new Set(this.isReal(folder) ? tryListNames(folder) : []));
  }

  /** What answers to `path` under another spelling, on a volume that ignores case. */
  namesakeOf(path: BytePath): BytePath | undefined {
    if (!statOf(path) || this.holds(path)) return undefined;
    const name = [...this.namesIn(parentOf(path))].find(other => fold(other) === fold(nameOf(path)));
    return name && `${parentOf(path)}/${name}`;
  }

  /** It answers, but is not there: FUSE remembers the other spellings of what was removed for a second. */
  isGhost(path: BytePath): boolean {
    const isUnlisted = (folders: Folders): boolean => !folders.holds(path) && !folders.namesakeOf(path);
    // A folder that cannot be listed proves nothing.
    const isListable = (): boolean =>
      tolerate([...MISSING, ...UNREADABLE], () => listNames(parentOf(path))) !== undefined;
    return isUnlisted(this) && isListable() && isUnlisted(new Folders());
  }

  /** `alias` reaches `path` only because the volume ignores case. */
  isAlias(alias: BytePath, path: BytePath): boolean {
    if (alias === path || fold(alias) !== fold(path)) return false;
    const isRespelt = nameOf(alias) !== nameOf(path) && this.namesakeOf(alias) !== undefined;
    return isRespelt || this.isAlias(parentOf(alias), parentOf(path));
  }

  /** By this exact spelling, even where the volume ignores case. */
  holds(path: BytePath): boolean {
    return this.namesIn(parentOf(path)).has(nameOf(path));
  }
}
