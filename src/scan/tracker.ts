import { isContent, OUTSIDE_SPEC, type Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { isWithin, type BytePath } from '../base/paths.js';
import type { Store } from '../store/store.js';
import { expand } from './expand.js';
import { snapshotIgnoreRules } from './ignore-rules.js';
import type { Scanner } from './scanner.js';
import { OVERRIDABLE, type Limits } from './scope.js';

/** Pins what a tool named, with all that it holds. True if any of it was new. */
export function trackNamed(scanner: Scanner, named: BytePath[], limits?: Limits): boolean {
  const { roots, codexHome } = scanner.scope;
  const rules = snapshotIgnoreRules(roots);
  const inCodexHome = (path: BytePath): boolean =>
    isWithin(path, codexHome) &&
    !roots.some(root => root !== codexHome && isWithin(root, codexHome) && isWithin(path, root));
  const { paths, complete } = expand(
    named,
    (path, isFolder) => inCodexHome(path) || rules.ignores(path, isFolder),
    limits,
  );
  // A folder that is cut short must not let the rest in through the ordinary budget, and a root keeps its own rules.
  return paths.filter(path => scanner.pin(path, complete && !roots.includes(path) ? 'save' : 'list')).length > 0;
}

/**
 * Scans until the result knows every path that the `earlier` trees know, as far as pins can bring that about.
 * This is what keeps a path tracked across restarts, and what saves a file of any size before it is replaced.
 */
export async function scanCovering(store: Store, scanner: Scanner, tree: Hash, earlier: Hash[]): Promise<Hash> {
  while (earlier.filter(other => pinMissing(store, scanner, tree, other)).length > 0)
    ({ tree } = await scanner.scan(false));
  return tree;
}

function pinMissing({ trees }: Store, scanner: Scanner, now: Hash, other: Hash): boolean {
  let news = false;
  const pinKnown = (path: BytePath, entry: Entry): void => {
    if (entry.kind === 'unknown' || (entry.kind === 'folder' && trees.restOf(entry.hash) === OUTSIDE_SPEC)) return;
    news = scanner.pin(path, 'list') || news;
  };
  /** The folder that stands where `other` has a file. */
  let obstacle: BytePath | undefined;
  for (const { path, before, after } of trees.diff(now, other)) {
    if (before.kind === 'folder' && isContent(after)) obstacle = path;
    if (before.kind !== 'unknown' || !OVERRIDABLE.has(before.reason) || after.kind === 'unknown') continue;
    if ((obstacle !== undefined && isWithin(path, obstacle)) || isContent(after)) {
      news = trackNamed(scanner, [path]) || news;
    } else if (after.kind === 'folder' || before.reason === 'outside' || before.reason === 'over-budget') {
      trees.walk(path, after, pinKnown);
    }
  }
  return news;
}
