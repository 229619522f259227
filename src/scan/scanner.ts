import { join } from 'node:path';
import { hasErrno, toCodexrError, UNWRITABLE } from '../base/errors.js';
import { isWithin, nameOf, parentOf, type BytePath } from '../base/paths.js';
import type { Pace, Progress } from '../base/progress.js';
import { VERSION } from '../base/version.js';
import { keyOf } from '../store/catalog.js';
import type { Hash } from '../store/hash.js';
import type { Arrival, Coverage, Survey } from '../store/records.js';
import type { Store } from '../store/store.js';
import { Classifier } from './classify.js';
import { SIDECARS } from './databases.js';
import { ModelCache } from './model-cache.js';
import { Folder, Model } from './model.js';
import { Pass, type Doubt } from './pass.js';
import type { Pin } from './pins.js';
import { POLICIES } from './reasons.js';
import { Saver } from './saver.js';
import { CACHE_FOLDERS, DEPENDENCY_FOLDERS, generatedFolderOf, type Scope } from './scope.js';
import { statOf } from './stat.js';
import { coverageOf } from './tally.js';

// The cache is written whole, so only once it spares enough reading. What one process had to read at its start, each
// of the next would too, so that counts by its square.
const [CACHE_ROWS_A_CHUNK, CACHE_ROWS_A_REREADING] = [200, 25];
const DATABASE_TRIES = 3;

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

/** Turns a scope on disk into a tree in the store. Call it inside a transaction. */
export class Scanner {
  /** When every path was last looked at. A write that no watcher sees is newer than this, or is in the model. */
  sweptAt = 0;
  readonly classifier: Classifier;
  private readonly saver: Saver;
  private readonly surveyId: string;
  private readonly cache: ModelCache;
  private readonly signature: string;
  private model: Model | undefined;
  /** The model's tree, and the state of the store in which that was whole. */
  private sealed: { tree: Hash; epoch: number } | undefined;
  private isCached = false;
  private chunksAtStart = 0;

  constructor(
    private readonly store: Store,
    readonly scope: Scope,
    private readonly options: ScannerOptions = {},
  ) {
    this.classifier = new Classifier(scope);
    this.saver = new Saver(store, scope.limits, options.progress);
    this.surveyId = keyOf(scope.roots[0]!);
    this.cache = new ModelCache(join(store.layout.cache, this.surveyId));
    this.signature = JSON.stringify({ ...scope, env: undefined, VERSION });
  }

  get pinned(): boolean {
    return this.classifier.pins.size > 0;
  }

  get isWatching(): boolean {
    return this.model?.watcher.active === true;
  }

  get hasBulk(): boolean {
    return (this.model?.tally.pending.size ?? 0) > 0;
  }

  get coverage(): Coverage {
    return coverageOf(this.model!.tally);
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

  /** Hidden files and build products that git does not track change all the time, and by the user's tools. */
  isIncidental(path: BytePath): boolean {
    const root = this.scope.roots.find(folder => isWithin(path, folder));
    if (root === undefined) return true;
    let folder: Folder | undefined;
    for (let above = path; !folder;) folder = this.model!.folderAt((above = parentOf(above)));
    const isHidden = path.includes('/.', root.length);
    const isGenerated = folder.rules.build ?? generatedFolderOf(path, [root], [DEPENDENCY_FOLDERS, CACHE_FOLDERS]);
    return (isHidden || isGenerated !== undefined) && !this.classifier.inGit(path, folder.rules);
  }

  async scan(sweep: boolean): Promise<Scanned> {
    const { store, options } = this;
    if (sweep || !this.model) store.objects.checkPacks();
    this.classifier.rereadRules();
    const started = Date.now();
    const isFirst = !this.model;
    const doubt = this.model ? { objects: !this.isWhole(), scope: false } : this.open();
    const found = await this.markStale(this.model!, sweep || isFirst);
    await this.guarded(model => this.refresh(model, doubt));
    if (isFirst) this.chunksAtStart = this.saver.uncachedChunks;
    if (found.swept) this.sweptAt = started;
    // A first capture is the peak of memory already.
    if (options.resident && (this.isCached || !isFirst)) this.model!.stamps.startHelper('often');
    return { tree: this.sealed!.tree, swept: found.swept, unreported: isFirst ? [] : found.unreported };
  }

  /** Saves pending bulk, after a scan. If `pace` ends it, the tree holds what was saved until then. */
  async saveBulk(wanted: (path: BytePath) => boolean = () => true, pace?: Pace): Promise<Hash> {
    await this.guarded(async model => {
      for (let tries = 1; ; tries++) {
        const unsettled = await this.saver.saveBulk(model, wanted, pace).catch((error: unknown) => {
          if (hasErrno(error, 'cancelled')) return [];
          throw error;
        });
        if (unsettled.length === 0 || tries === DATABASE_TRIES) return;
        touchDatabases(model, unsettled);
        await this.refresh(model, { objects: false, scope: false });
      }
    });
    return this.sealed!.tree;
  }

  /** What was moved since the last call. */
  takeArrivals(): Arrival[] {
    return this.model!.arrivals.take();
  }

  /** The record that tells what the latest scan covers, unless the store has it already. */
  survey(tree = this.storedSurvey?.tree): Survey[] {
    const [known, { coverage }] = [this.storedSurvey, this];
    if (known && known.tree === tree && JSON.stringify(known.coverage) === JSON.stringify(coverage)) return [];
    return [{ type: 'survey', id: this.surveyId, time: Date.now(), roots: this.scope.roots, coverage, tree }];
  }

  get wantsCaching(): boolean {
    if (!this.model || !this.sealed) return false;
    const worth = this.saver.uncachedChunks * CACHE_ROWS_A_CHUNK + this.chunksAtStart ** 2 * CACHE_ROWS_A_REREADING;
    return !this.isCached || worth > this.model.stamps.paths.length;
  }

  /** What was just read has been replaced, so a cache of it would spare the next process nothing. */
  forgoCaching(): void {
    this.saver.uncachedChunks = this.chunksAtStart = 0;
  }

  /** With `always`, even if it would spare the next process little. */
  async saveCache(always = false): Promise<void> {
    const { model, classifier } = this;
    if (!model || !this.isWhole()) return;
    if (!this.wantsCaching && !(always && this.storedSurvey?.tree !== this.sealed!.tree)) return;
    [this.saver.uncachedChunks, this.chunksAtStart, this.isCached] = [0, 0, true];
    const repositories = [...classifier.repositories].map(([folder, { stamp }]): [BytePath, string] => [folder, stamp]);
    try {
      await this.store.note(...this.survey(this.sealed!.tree));
      await this.cache.save(model, { signature: this.signature, pinnedIn: [...classifier.pinnedIn], repositories });
    } catch (error) {
      // The cache is disposable: a full disk fails no snapshot.
      if (!hasErrno(error, ...UNWRITABLE, 'ENOENT')) throw error;
    }
  }

  close(): void {
    this.model?.close();
    [this.model, this.sealed] = [undefined, undefined];
  }

  private get storedSurvey(): Survey | undefined {
    const record = this.store.records.get(this.surveyId);
    return record?.type === 'survey' ? record : undefined;
  }

  /** gc, damage or a failed commit may have taken objects that the model counts on. */
  isWhole(): boolean {
    const { objects } = this.store;
    return this.sealed?.epoch === objects.epoch && objects.has(this.sealed.tree);
  }

  private open(): Doubt {
    const { classifier, store } = this;
    const { model = new Model(new Folder('', classifier.top())), sidecar } = this.cache.load() ?? {};
    this.model = model;
    model.top.rules = classifier.top();
    if (!this.options.watch || model.top.rules.entries === 'listed') model.watcher.close();
    if (!sidecar) return { objects: false, scope: false };
    model.stamps.startHelper('once');
    const tree = model.top.hash!;
    const isKept = this.storedSurvey?.tree === tree && store.objects.losses === 0 && store.objects.has(tree);
    const doubt = { objects: !isKept, scope: sidecar.signature !== this.signature };
    this.isCached = !doubt.objects && !doubt.scope;
    if (doubt.scope) model.largeBuilds.clear();
    for (const [folder, stamp] of sidecar.repositories) classifier.repository(folder, stamp);
    for (const path of sidecar.pinnedIn) {
      const folder = model.folderAt(parentOf(path));
      if (folder) model.remove(folder, nameOf(path));
      model.touch(path);
    }
    for (const path of classifier.pins.paths()) model.touch(path);
    for (const [slot, isSummed] of model.watcher.active ? model.folders : []) {
      const path = model.stamps.paths[slot]!;
      const stat = !isSummed || model.watcher.hasSpare ? statOf(path) : undefined;
      if (stat) model.watcher.watch(path, stat.dev);
    }
    return doubt;
  }

  private async markStale(model: Model, sweep: boolean): Promise<Omit<Scanned, 'tree'>> {
    let differing = sweep || !model.watcher.active ? model.stamps.sweep() : undefined;
    const { changed, complete } = await model.watcher.drain();
    if (!complete) differing ??= model.stamps.sweep();
    const stale = [this.scope.roots, changed, differing ?? model.stamps.changedLinks(), model.placeholders];
    for (const paths of [...stale, this.newlyTracked(model)]) for (const path of paths) model.touch(path);
    return {
      swept: differing !== undefined,
      unreported: complete ? (differing ?? []).filter(path => !changed.has(path)) : [],
    };
  }

  private newlyTracked({ tally }: Model): BytePath[] {
    const changed = [...this.classifier.repositories.values()].filter(repository => repository.refresh());
    if (changed.length === 0) return [];
    return [...tally.leftOut].flatMap(([path, reason]) => {
      const isTracked = changed.some(known => isWithin(path, known.folder) && known.tracks(path));
      return POLICIES[reason].overridable && isTracked ? [path] : [];
    });
  }

  private async refresh(model: Model, doubt: Doubt): Promise<void> {
    const { scope, store, options } = this;
    for (let tries = 1; tries <= DATABASE_TRIES; tries++) {
      const pass = new Pass(model, this.classifier, {
        scope,
        objects: store.objects,
        doubt,
        progress: options.progress,
      });
      const unsettled = await this.saver.save(model, pass.run());
      if (unsettled.length === 0) return;
      touchDatabases(model, unsettled);
      doubt = { objects: false, scope: false };
    }
  }

  /** After a failure stamps may be ahead of their specs, so the model is given up. */
  private async guarded(change: (model: Model) => Promise<void>): Promise<void> {
    const model = this.model!;
    const { epoch } = this.store.objects;
    this.sealed = undefined;
    try {
      await change(model);
      this.sealed = { tree: model.seal(this.store.trees), epoch };
    } catch (error) {
      this.close();
      throw toCodexrError(error);
    }
  }
}

function touchDatabases(model: Model, databases: BytePath[]): void {
  for (const path of databases) for (const suffix of ['', ...SIDECARS]) model.touch(path + suffix);
}
