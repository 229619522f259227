import type { Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { BytePath } from '../base/paths.js';
import { newId, type Snapshot } from '../store/records.js';
import type { Store } from '../store/store.js';
import { canonical, resolveNamed } from '../scan/expand.js';
import { belongsTo, families, type Conversation } from '../history/lineage.js';
import { Scanner, type ScannerOptions } from '../scan/scanner.js';
import type { Scope } from '../scan/scope.js';
import { scanCovering, trackNamed } from '../scan/tracker.js';

// Enough to tell whose change a path is, without a glob's thousands of names in the log.
const NAMED_PATHS_KEPT = 100;

export interface Place {
  roots: BytePath[];
  conversation?: Conversation;
}

export type SnapshotFields = Pick<Snapshot, 'kind' | 'label' | 'thread' | 'turn' | 'keptBy' | 'late' | 'named'>;

export interface Taken {
  snapshot: Snapshot;
  swept: boolean;
}

/** Takes snapshots for one place at a time, with that place's scanner kept warm. Call it inside `store.write`. */
export class Workspace {
  private current: { scanner: Scanner; roots: string; thread: string | undefined } | undefined;
  /** Trees whose paths the next scan must keep tracking. */
  private inherited: Hash[] = [];

  constructor(
    private readonly store: Store,
    private readonly scope: Omit<Scope, 'roots'>,
    private readonly options: ScannerOptions,
  ) {}

  /**
   * Roots are resolved once, so a root that is later swapped for a link is not followed. `recorded` ones already are.
   */
  async enter({ roots, conversation }: Place, recorded = false): Promise<Scanner> {
    const { current, store } = this;
    const key = roots.join('\0');
    const thread = conversation?.thread;
    const sameRoots =
      current !== undefined && (current.roots === key || current.scanner.scope.roots.join('\0') === key);
    if (sameRoots && current.thread === thread) return current.scanner;
    const familyOf = families(store);
    // What one conversation's tools named is none of another's business.
    const samePins =
      !current?.scanner.pinned ||
      (thread !== undefined && current.thread !== undefined && familyOf(thread) === familyOf(current.thread));
    if (sameRoots && samePins) {
      current.thread = thread;
    } else {
      await this.close();
      const scope = { ...this.scope, roots: [...new Set(recorded ? roots : roots.map(canonical))] };
      this.current = { scanner: new Scanner(store, scope, this.options), roots: key, thread };
    }
    // Not one from before a /cd: the folder that was left would stay tracked as a heap of stray paths.
    const [belongs, here] = [belongsTo(store, conversation), this.current!.scanner.scope.roots];
    const latest = [...store.snapshots.values()].findLast(
      snapshot => belongs(snapshot) && snapshot.roots.every(root => here.includes(root)),
    );
    this.inherited = latest ? [latest.after ?? latest.tree] : [];
    return this.current!.scanner;
  }

  async scan(scanner: Scanner, sweep: boolean, covering: Hash[] = []): Promise<{ tree: Hash; swept: boolean }> {
    const { tree, swept } = await scanner.scan(sweep);
    const inherited = this.inherited.splice(0).filter(hash => this.store.objects.has(hash));
    return { tree: await scanCovering(this.store, scanner, tree, [...inherited, ...covering]), swept };
  }

  /** The caller commits it. */
  async take(place: Place, fields: SnapshotFields, sweep: boolean): Promise<Taken> {
    const scanner = await this.enter(place);
    const named = fields.named && resolveNamed(fields.named);
    for (const path of named ?? []) scanner.touch(path);
    const { tree: unpinned, swept } = await this.scan(scanner, sweep);
    const { tree } =
      named && trackNamed(scanner, named, this.scope.limits) ? await scanner.scan(false) : { tree: unpinned };
    const snapshot: Snapshot = {
      ...this.describe(scanner, tree, fields),
      named: named?.length ? named.slice(0, NAMED_PATHS_KEPT) : undefined,
      unpinned: tree === unpinned ? undefined : unpinned,
    };
    return { snapshot, swept };
  }

  describe(scanner: Scanner, tree: Hash, fields: SnapshotFields): Snapshot {
    return {
      type: 'snapshot',
      id: newId(),
      time: Date.now(),
      roots: scanner.scope.roots,
      tree,
      heads: scanner.heads(),
      ...fields,
    };
  }

  /**
   * Sweeps, and corrects a snapshot that relied on the watcher. Only writes that no watcher sees
   * (mmap, a new hard link) are taken in: any other change may already be the turn's.
   */
  async corrected(snapshot: Snapshot): Promise<Snapshot | undefined> {
    if (!this.current) return undefined;
    const { trees } = this.store;
    const { tree, unreported } = await this.current.scanner.scan(true);
    const edits = unreported.map((path): [BytePath, Entry] => [path, trees.lookup(tree, path)]);
    const missed = edits.filter(
      ([path, entry]) => entry.kind === 'file' && trees.lookup(snapshot.tree, path).kind === 'file',
    );
    const patched = missed.length > 0 ? trees.patch(snapshot.tree, missed) : snapshot.tree;
    return patched === snapshot.tree ? undefined : { ...snapshot, tree: patched };
  }

  async saveCache(): Promise<void> {
    await this.current?.scanner.saveCache();
  }

  async close(): Promise<void> {
    const scanner = this.current?.scanner;
    this.current = undefined;
    try {
      await scanner?.saveCache();
    } finally {
      scanner?.close();
    }
  }
}
