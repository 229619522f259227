import { isWithin, parentOf, type BytePath } from '../base/paths.js';
import { families, inFamily } from '../history/lineage.js';
import { canonical } from '../scan/expand.js';
import { gitFolderOf } from '../scan/git.js';
import { Scanner, type ScannerOptions } from '../scan/scanner.js';
import { isGitPath, type Scope } from '../scan/scope.js';
import { birthOf, isFolderStamp, stampAt, statOf } from '../scan/stat.js';
import { scanCovering } from '../scan/tracker.js';
import { keyOf } from '../store/catalog.js';
import { isContent, type Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Snapshot } from '../store/records.js';
import { unlessDamaged } from '../store/verify.js';
import type { Place } from './api.js';
import type { Project, Projects } from './projects.js';
import { Writer } from './writer.js';

export type BaseScope = Omit<Scope, 'roots' | 'enclosing' | 'gitFolders'>;

/** One place that is being worked in, with its scanner kept warm. */
export interface Bench {
  project: Project;
  scanner: Scanner;
  writer: Writer;
  thread: string | undefined;
  /** The conversation's latest snapshot. */
  last: Snapshot | undefined;
  /** Trees whose paths the next scan must keep tracking. */
  inherited: Hash[];
  isSavingRest?: boolean;
}

/** Holds the bench of one place at a time. */
export class Workspace {
  current: Bench | undefined;
  private given = '';
  /** A turn may go on in a project that is no longer the current one. */
  private readonly writers = new Map<string, Writer>();

  constructor(
    private readonly projects: Projects,
    readonly scope: BaseScope,
    private readonly options: ScannerOptions,
  ) {}

  /**
   * Call it inside a transaction. Roots are resolved once, so a root that is later swapped for a link is not
   * followed. `recorded` ones already are.
   */
  enter(project: Project, place: Place, recorded = false): Bench {
    const { roots, conversation } = place;
    const { current } = this;
    const { ledger } = project;
    const thread = conversation?.thread;
    const denied = [...new Set([...this.scope.denied, ...(place.denied ?? [])])].sort();
    const known = current?.project === project ? current.scanner.scope : undefined;
    const isSamePlace =
      known !== undefined &&
      [this.given, known.roots.join('\0')].includes(roots.join('\0')) &&
      known.denied.join('\0') === denied.join('\0');
    if (isSamePlace && current!.thread === thread) return current!;
    const familyOf = families(ledger);
    // What one conversation's tools named is none of another's business.
    const keepsPins =
      !current?.scanner.pinned || (!!thread && !!current.thread && familyOf(thread) === familyOf(current.thread));
    let scanner = current?.scanner;
    if (!scanner || !isSamePlace || !keepsPins) {
      scanner?.close();
      const resolved = [...new Set(recorded ? roots : roots.map(canonical))];
      scanner = this.scannerFor(project, resolved, denied);
      this.given = roots.join('\0');
    }
    const own = [...ledger.snapshots.values()].filter(inFamily(ledger, conversation));
    // Not one from before a /cd: the folder that was left would stay tracked as a heap of stray paths.
    const latestHere = own.findLast(snapshot => snapshot.roots.every(root => scanner.scope.roots.includes(root)));
    const writer = this.writers.getOrInsertComputed(project.key, () => new Writer(project.store.layout));
    const inherited = latestHere ? [ledger.treeAfter(latestHere)] : [];
    const last = own.findLast(({ kind }) => kind !== 'draft');
    return (this.current = { project, scanner, writer, thread, last, inherited });
  }

  scannerFor(project: Project, roots: BytePath[], denied = this.scope.denied): Scanner {
    const around = roots.map(root => this.projects.folderOf(root));
    // The repository that the project was named for may have lost its `.git` since.
    for (let above = roots[0]!; above !== ''; above = parentOf(above))
      if (keyOf(above) === project.key) around.push(above);
    const enclosing = [...new Set(around)].filter(folder => !roots.some(root => isWithin(folder, root)));
    const tops = [...roots, ...enclosing];
    const gitFolders = tops
      .flatMap(top => /^.*?\/\.git(?=\/|$)/i.exec(canonical(gitFolderOf(top)))?.[0] ?? [])
      .filter(folder => !tops.some(top => isWithin(folder, top)));
    return new Scanner(project.store, { ...this.scope, roots, enclosing, gitFolders, denied }, this.options);
  }

  close(): void {
    this.current?.scanner.close();
    this.current = undefined;
    for (const writer of this.writers.values()) writer.close();
  }
}

export async function scan(
  bench: Bench,
  sweep: boolean,
  covering: Hash[] = [],
): Promise<{ tree: Hash; swept: boolean }> {
  const { project, scanner } = bench;
  const { tree, swept } = await scanner.scan(sweep);
  const earlier = [...new Set([...bench.inherited.splice(0), ...covering])];
  return { tree: await scanCovering(project.store, scanner, tree, earlier), swept };
}

/** Keeps these trees from gc for as long as this process lives, or until it holds others. */
export function hold({ project, writer }: Bench, trees: Hash[]): Promise<void> {
  writer.announce();
  return project.store.note({ type: 'hold', id: writer.id, trees });
}

/**
 * `tree`, but with the files that `earlier` had not saved as their stamps. Those tell whether such a file has changed
 * since, or has only been saved.
 */
export function withStamps({ store: { trees } }: Project, earlier: Hash | undefined, tree: Hash): Hash {
  const changes = (earlier && unlessDamaged(() => trees.diff(earlier, tree, isGitPath))) || [];
  const stamps = changes.flatMap(({ path, before, after }): [BytePath, Entry][] => {
    const wasStamped = before.kind === 'unknown' && before.stamp !== undefined && !isFolderStamp(before.stamp);
    return wasStamped && isContent(after) ? [[path, { ...before, stamp: stampAt(path) ?? 'gone' }]] : [];
  });
  return stamps.length > 0 ? trees.patch(tree, stamps) : tree;
}

/** What has to be put back as `earlier` had it for `tree` to stand for an earlier time. Deletions have no time. */
export function writtenSince(
  { store: { trees } }: Project,
  earlier: Hash,
  tree: Hash,
  time: number,
): [BytePath, Entry][] {
  const changes = unlessDamaged(() => trees.diff(earlier, tree, isGitPath)) ?? [];
  return changes.flatMap(({ path, before, after }): [BytePath, Entry][] => {
    const stat = after.kind === 'absent' || before.kind === 'folder' ? undefined : statOf(path);
    const written = stat && Math.floor(stat.isDirectory() ? birthOf(stat) : stat.ctimeMs);
    // A time in the future is another machine's clock, and tells nothing.
    return written !== undefined && written > time && written <= Date.now() ? [[path, before]] : [];
  });
}
