import { holdersOf, nameHolder } from '../base/holders.js';
import type { Facts } from '../restore/decision.js';
import { hasDatabaseHeader } from '../scan/databases.js';
import type { Scanner } from '../scan/scanner.js';
import { CACHE_FOLDERS, generatedFolderOf } from '../scan/scope.js';
import { latestBirth } from '../scan/clocks.js';
import { stampOf, statOf } from '../scan/stat.js';
import { readContent } from '../store/content.js';
import type { Entry } from '../store/entry.js';
import type { Objects } from '../store/objects.js';
import { unlessDamaged } from '../store/verify.js';
import type { PlanRequest } from './api.js';

export function factsOf(objects: Objects, scanner: Scanner, open: PlanRequest['open']): Facts {
  // What was not saved cannot be looked into, and may well be one.
  const mayBeDatabase = (entry: Entry): boolean => {
    if (entry.kind !== 'file') return entry.kind === 'unknown';
    const [start] = unlessDamaged(() => [readContent(objects, entry).next().value as Buffer]) ?? [];
    return !start || start.length === 0 || hasDatabaseHeader(start);
  };
  return {
    bars: (path, isFolder) => scanner.classifier.barsPath(path, isFolder),
    isIncidental: path => scanner.isIncidental(path),
    isInCache: path =>
      generatedFolderOf(path, scanner.scope.roots, [CACHE_FOLDERS]) !== undefined && scanner.isIncidental(path),
    isDatabase: (...entries) => entries.some(mayBeDatabase),
    statOf(path) {
      const stat = statOf(path);
      return stat && { inode: stat.ino, born: latestBirth(path, stat), stamp: stampOf(stat) };
    },
    holdersOf(paths) {
      const found = [...(open === 'ignore' ? [] : holdersOf(paths))].flatMap(([path, all]) => {
        const holders = all.filter(({ ours }) => !(ours && open === 'others'));
        const holder = holders.find(({ writes }) => writes) ?? holders[0];
        return holder ? [[path, { name: nameHolder(holder), writes: holder.writes }] as const] : [];
      });
      return new Map(found);
    },
  };
}
