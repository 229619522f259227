import type { BytePath } from '../../base/paths.js';
import { isRefreshOf, isSameButForStat, parseIndex, type IndexEntry, type IndexFile } from './index-file.js';
import type { GitSpan, GitView } from './types.js';
import { bytesOf, cachedReader } from './views.js';

/** A missing or damaged index has no entries. */
export type Index = IndexFile & { isDamaged?: boolean };
type IndexReader = { indexIn: (view: GitView) => Index; isRefresh: (span: GitSpan) => boolean };

export function indexReader(gitDir: BytePath, idSize: number): IndexReader {
  const path = `${gitDir}/index`;
  const bytesIn = cachedReader(path, view => bytesOf(view, path));

  const indexIn = cachedReader(path, (view): Index => {
    const bytes = bytesIn(view);
    const readShared = (id: string): Buffer => bytesOf(view, `${gitDir}/sharedindex.${id}`) ?? Buffer.alloc(0);
    const index = bytes && unlessDamaged(() => parseIndex(bytes, idSize, readShared));
    return index ?? { version: 2, entries: [], isDamaged: bytes !== undefined };
  });

  function isRefresh(span: GitSpan): boolean {
    const [after, before] = [bytesIn(span.after), bytesIn(span.before)];
    return (before && after && unlessDamaged(() => isRefreshOf(before, after, idSize))) ?? false;
  }
  return { indexIn, isRefresh };
}

function unlessDamaged<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** A path's entries: one, up to three in a conflict, or none. */
export function stagesOf({ entries }: Index, path: string): IndexEntry[] {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (entries[middle]!.path < path) low = middle + 1;
    else high = middle;
  }
  return entries.slice(low, low + 3).filter(entry => entry.path === path);
}

/** The paths whose entries may mean something else in one index than in the other. */
export function differingPaths(one: Index, other: Index): Set<string> {
  const paths = new Set<string>();
  for (let [left, right] = [0, 0]; left < one.entries.length || right < other.entries.length;) {
    const [ours, theirs] = [one.entries[left], other.entries[right]];
    if (ours && ours.path === theirs?.path) {
      if (!isSameButForStat(ours, theirs)) paths.add(ours.path);
      left++;
      right++;
    } else if (ours && (!theirs || ours.path < theirs.path)) paths.add(one.entries[left++]!.path);
    else paths.add(other.entries[right++]!.path);
  }
  return paths;
}
