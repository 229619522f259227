import { isContent, OUTSIDE_SPEC, type Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { BytePath } from '../base/paths.js';
import type { Store } from '../store/store.js';
import { unlessDamaged } from '../store/verify.js';
import { expand } from './expand.js';
import { POLICIES } from './reasons.js';
import type { Scanner } from './scanner.js';
import { isGitPath, type Limits } from './scope.js';

/** Pins what a tool named, with all that it holds. True if any of it was new. */
export function trackNamed(scanner: Scanner, named: BytePath[], limits?: Limits): boolean {
  const { classifier, scope } = scanner;
  // A root has its own rules, and so has a `.git` folder.
  const tops = new Set([...scope.roots, ...scope.enclosing]);
  const gitFolders: BytePath[] = [];
  const skip = (path: BytePath, isFolder: boolean): boolean =>
    classifier.barsPath(path, isFolder) || tops.has(path) || (isGitPath(path) && gitFolders.push(path) > 0);
  const { paths, complete } = expand(named, skip, limits);
  // A folder that is cut short must not let the rest in through the ordinary budget.
  return [...paths, ...gitFolders].filter(path => scanner.pin(path, complete ? 'save' : 'list')).length > 0;
}

/**
 * Scans until the result knows every path that the `earlier` trees know, as far as pins can bring that about.
 * This is what keeps a path tracked across restarts.
 */
export async function scanCovering(store: Store, scanner: Scanner, tree: Hash, earlier: Hash[]): Promise<Hash> {
  while (earlier.filter(other => pinMissing(store, scanner, tree, other)).length > 0)
    ({ tree } = await scanner.scan(false));
  return tree;
}

function pinMissing({ trees }: Store, scanner: Scanner, now: Hash, other: Hash): boolean {
  let news = false;
  const pinKnown = (path: BytePath, entry: Entry): boolean => {
    if (entry.kind === 'unknown') return false;
    if (entry.kind !== 'folder' || trees.restOf(entry.hash) !== OUTSIDE_SPEC) news = scanner.pin(path, 'list') || news;
    return !isGitPath(path);
  };
  // Damage to an earlier snapshot must not fail a new one.
  for (const { path, before, after } of unlessDamaged(() => trees.diff(now, other, isGitPath)) ?? []) {
    if (before.kind !== 'unknown' || after.kind === 'unknown') continue;
    const { overridable, change } = POLICIES[before.reason];
    // What does not fit is saved only when a restore has to replace it.
    if (!overridable || change === 'loss') continue;
    if (isContent(after)) news = trackNamed(scanner, [path]) || news;
    else if (after.kind === 'folder' || before.reason === 'outside')
      unlessDamaged(() => trees.walk(path, after, pinKnown));
  }
  return news;
}
