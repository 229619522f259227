import { hasErrno, toCodexrError } from '../base/errors.js';
import type { Hash } from '../store/hash.js';
import type { BytePath } from '../base/paths.js';
import type { Store } from '../store/store.js';
import type { Progress } from '../store/verify.js';
import { Classifier } from './classify.js';
import { Model, newFolder } from './model.js';
import type { Pin } from './pins.js';
import { Scan } from './pass.js';
import type { Scope } from './scope.js';
import { StatCache } from './stat-cache.js';

// The cache is written whole, so only once it spares enough reading.
const CACHE_ROWS_A_CHUNK = 200;

export interface ScannerOptions {
  /** It will scan again and again, so a sweep helper pays off. */
  resident?: boolean;
  watch?: boolean;
  progress?: Progress;
}

export interface Scanned {
  tree: Hash;
  /** Every path was looked at, not only those that the watcher reported. */
  swept: boolean;
  /** What the sweep found and the watcher had missed. */
  unreported: BytePath[];
}

/** Turns a scope on disk into a tree in the store. Call it inside `store.write`. */
export class Scanner {
  /** When every path was last looked at. A write that no watcher sees is newer than this, or is in the model. */
  sweptAt = 0;
  private readonly classifier: Classifier;
  private model: Model | undefined;
  private cache: StatCache | undefined;
  private last: { tree: Hash; losses: number } | undefined;
  /** What the next process would have to read again, given the cache on disk. */
  private uncachedChunks = 0;

  constructor(
    private readonly store: Store,
    readonly scope: Scope,
    private readonly options: ScannerOptions = {},
  ) {
    this.classifier = new Classifier(scope);
  }

  get pinned(): boolean {
    return this.classifier.pins.size > 0;
  }

  /** The next scan looks at the path, whatever the watcher says. */
  touch(path: BytePath): void {
    this.model?.touch(path);
  }

  /** True if this is news. */
  pin(path: BytePath, pin: Pin): boolean {
    this.touch(path);
    return this.classifier.pins.add(path, pin);
  }

  async scan(sweep: boolean): Promise<Scanned> {
    const { store, classifier, options } = this;
    if (sweep || !this.model) store.objects.checkPacks();
    // gc, damage or a failed commit may have taken objects that the model counts on.
    if (this.model && !(this.last?.losses === store.objects.losses && store.objects.has(this.last.tree))) this.forget();
    this.last = undefined;
    classifier.rereadRules();
    const started = Date.now();
    const found = this.model ? await this.markStale(this.model, sweep) : { swept: true, unreported: [] };
    const model = (this.model ??= this.newModel());
    const scan = new Scan(store, model, classifier, {
      limits: this.scope.limits,
      cache: this.cache,
      progress: options.progress,
    });
    try {
      this.last = { tree: await scan.run(), losses: store.objects.losses };
    } catch (error) {
      // Stamps may be ahead of their specs now, so not even a cache is made from this model.
      this.close();
      throw toCodexrError(error);
    }
    this.cache = undefined;
    if (found.swept) this.sweptAt = started;
    this.uncachedChunks += scan.chunksRead;
    if (options.resident) model.stamps.startHelper();
    return { tree: this.last.tree, ...found };
  }

  heads(): Record<BytePath, string> | undefined {
    const heads = this.scope.roots.flatMap(root => {
      const head = this.classifier.repositories.get(root)?.head();
      return head === undefined ? [] : [[root, head] as const];
    });
    return heads.length > 0 ? Object.fromEntries(heads) : undefined;
  }

  async saveCache(): Promise<void> {
    if (!this.model || this.uncachedChunks * CACHE_ROWS_A_CHUNK <= this.model.stamps.paths.length) return;
    if (!this.store.exists()) return;
    this.uncachedChunks = 0;
    try {
      await StatCache.of(this.model.stamps, this.model.savedFiles()).save(
        this.store.layout.cache,
        this.scope.roots[0]!,
      );
    } catch (error) {
      // The cache is disposable: neither a full disk nor a gc that sweeps it away fails a snapshot.
      if (!hasErrno(error, 'ENOSPC', 'EDQUOT', 'EFBIG', 'ENOENT')) throw error;
    }
  }

  close(): void {
    this.model?.close();
    this.model = undefined;
  }

  private forget(): void {
    this.cache = this.model && StatCache.of(this.model.stamps, this.model.savedFiles());
    this.close();
  }

  private newModel(): Model {
    for (const repository of this.classifier.repositories.values()) repository.refresh();
    const model = new Model(newFolder('', this.classifier.top()));
    if (!this.options.watch || model.top.context.listed) model.watcher.close();
    this.cache ??= StatCache.load(this.store.layout.cache, this.scope.roots[0]!);
    return model;
  }

  private async markStale(model: Model, sweep: boolean): Promise<Omit<Scanned, 'tree'>> {
    let differing = sweep || !model.watcher.active ? model.stamps.sweep() : undefined;
    const { changed, complete } = await model.watcher.drain();
    if (!complete) differing ??= model.stamps.sweep();
    const newlyTracked = [...this.classifier.repositories.values()].flatMap(repository => repository.refresh());
    for (const paths of [this.scope.roots, changed, differing ?? model.stamps.changedLinks(), newlyTracked]) {
      for (const path of paths) model.touch(path);
    }
    return {
      swept: differing !== undefined,
      unreported: complete ? (differing ?? []).filter(path => !changed.has(path)) : [],
    };
  }
}
