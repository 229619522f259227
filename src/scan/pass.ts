import type { Stats } from 'node:fs';
import { CHUNK_BYTES, hasContent } from '../store/content.js';
import { ABSENT, fromSpec, toSpec, type Entry, type FileEntry, type Reason } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { BytePath } from '../base/paths.js';
import type { Store } from '../store/store.js';
import type { Progress } from '../store/verify.js';
import { Budget } from './budget.js';
import { inGit, sameContext, type Classifier, type Found } from './classify.js';
import { newFolder, type Folder, type Item, type Model } from './model.js';
import { failedEntry, readFileEntry, readLinkEntry } from './read-entry.js';
import { IGNORE_FILE, inspect, isStagingName, listNames, modeOf, stampOf, statOf, type Limits } from './scope.js';
import type { StatCache } from './stat-cache.js';

interface Pending {
  folder: Folder;
  name: string;
  item: Item;
  size: number;
  mtime: number;
  /** Known without reading the file. */
  spec: string | undefined;
}

/** One pass over the stale parts of the model: decide what is tracked, read what changed, write the trees. */
export class Scan {
  chunksRead = 0;
  private readonly started = Date.now();
  private readonly required: Pending[] = [];
  private readonly budget: Budget<Pending>;
  private overBudget = 0;
  private seen = 0;
  /** Children before parents. */
  private readonly entered: { parent: Folder; item: Item; folder: Folder; mode: number }[] = [];

  constructor(
    private readonly store: Store,
    private readonly model: Model,
    private readonly classifier: Classifier,
    private readonly options: { limits: Limits; cache?: StatCache; progress?: Progress },
  ) {
    this.budget = new Budget(
      options.limits,
      ({ folder, item }) => inGit(model.stamps.paths[item.slot]!, folder.context),
      pending => this.leaveOverBudget(pending),
    );
  }

  async run(): Promise<Hash> {
    const { model, store } = this;
    this.visit(model.top, model.top.context.listed ? listNames('') : undefined, false);
    await this.save([...this.required, ...this.budget.admitted()]);
    for (const { parent, item, folder, mode } of this.entered) {
      model.set(parent, item, toSpec({ kind: 'folder', mode, hash: model.seal(folder, store.trees) }));
    }
    return model.seal(model.top, store.trees);
  }

  /** `listing` is given where the folder's names may have changed. With `deep`, all below is decided anew. */
  private visit(folder: Folder, listing: string[] | undefined, deep: boolean): void {
    const { items, context } = folder;
    const stale = folder.stale ?? new Set();
    folder.stale = undefined;
    if (!context.listed) {
      for (const name of this.classifier.pins.namesIn(folder.path) ?? []) this.look(folder, name, deep);
      return;
    }
    if (listing && items.size === 0) {
      for (const name of listing) this.look(folder, name, false);
      return;
    }
    if (listing) {
      const present = new Set(listing);
      for (const name of listing) if (!items.has(name)) stale.add(name);
      // By the listing, not by a stat: where case is ignored, a renamed file still answers to its old name.
      for (const name of items.keys()) {
        if (present.has(name)) continue;
        deep ||= isRuleFile(name);
        this.model.remove(folder, name);
      }
      for (const name of stale) if (!present.has(name)) stale.delete(name);
    }
    // Where not every name is recorded, a pinned one has to be recorded as absent.
    if (folder.forgottenAt) for (const name of this.classifier.pins.namesIn(folder.path) ?? []) stale.add(name);
    deep ||= [...stale].some(isRuleFile);
    for (const name of deep ? new Set([...items.keys(), ...stale]) : stale) this.look(folder, name, deep);
  }

  private look(parent: Folder, name: string, deep: boolean): void {
    if (isStagingName(name)) return;
    this.options.progress?.('Looking at files', ++this.seen, 0);
    const path = [parent.path, name].join('/');
    const stat = inspect(path);
    if (stat === undefined) return this.settle(parent, name, path, ABSENT);
    if (typeof stat === 'string') return this.settle(parent, name, path, { kind: 'unknown', reason: stat });
    const known = parent.items.get(name);
    const tracked = stat.isDirectory() ? known?.folder !== undefined : known?.spec[0] === 'f' || known?.spec[0] === 'l';
    const found: Found = { path, name, stat, parent, tracked };
    if (stat.isDirectory()) this.lookAtFolder(parent, found, deep);
    else this.lookAtFile(parent, found, known);
  }

  private lookAtFolder(parent: Folder, found: Found, deep: boolean): void {
    const { model } = this;
    const { path, name, stat } = found;
    const context = this.classifier.folder(found);
    if (typeof context === 'string') return this.leaveOut(parent, found, context);
    const item = model.item(parent, name, path);
    // Another folder in its place shares nothing with it, and our watches went with the old one.
    if (!model.stamps.sameInode(item.slot, stat) || item.folder?.context.listed !== context.listed) model.leave(item);
    deep ||= item.folder !== undefined && !sameContext(item.folder.context, context);
    let listing: string[] | undefined;
    if (context.listed && (!item.folder || !model.stamps.matches(item.slot, stat))) {
      model.watcher.watch(path, stat.dev);
      try {
        listing = listNames(path);
      } catch (error) {
        return this.settle(parent, name, path, failedEntry(error));
      }
      // A folder whose mode changed may have become searchable, or stopped being so.
      deep ||= item.folder !== undefined && (fromSpec(item.spec) as { mode?: number }).mode !== modeOf(stat);
    }
    model.stamps.set(item.slot, stat, this.started);
    const folder = (item.folder ??= newFolder(path, context));
    folder.context = context;
    this.visit(folder, listing, deep);
    this.entered.push({ parent, item, folder, mode: modeOf(stat) });
  }

  private lookAtFile(parent: Folder, found: Found, known: Item | undefined): void {
    const { model } = this;
    const { path, name, stat, tracked } = found;
    const verdict = this.classifier.file(found);
    if (verdict !== 'save' && verdict !== 'budget') return this.leaveOut(parent, found, verdict);
    const unchanged = known !== undefined && model.stamps.matches(known.slot, stat);
    if (unchanged && tracked) return;
    // What the budget once turned away comes in only when it changes. Otherwise each capture would admit as much again.
    const forgotten = stat.ctimeMs < parent.forgottenAt && parent.forgottenAt < this.started;
    const turnedAway = known ? unchanged && known.spec.startsWith('u over-budget') : forgotten;
    if (verdict === 'budget' && turnedAway && !inGit(path, parent.context)) return;

    const item = model.item(parent, name, path);
    model.leave(item);
    model.stamps.set(item.slot, stat, this.started);
    const spec = stat.isSymbolicLink() ? toSpec(readLinkEntry(path)) : this.cachedSpec(path, stat);
    const pending = { folder: parent, name, item, size: stat.size, mtime: stat.mtimeMs, spec };
    if (verdict === 'save') this.required.push(pending);
    else this.budget.offer(pending);
  }

  private cachedSpec(path: BytePath, stat: Stats): string | undefined {
    const spec = this.options.cache?.specFor(path, stat);
    return spec && hasContent(this.store.objects, fromSpec(spec) as FileEntry) ? spec : undefined;
  }

  private async save(files: Pending[]): Promise<void> {
    const { model } = this;
    for (const [done, { folder, name, item, size, spec }] of files.entries()) {
      if (spec) {
        model.set(folder, item, spec);
        continue;
      }
      this.options.progress?.('Saving files', done, files.length);
      const path = model.stamps.paths[item.slot]!;
      const moment = Date.now();
      const { entry, stat } = await readFileEntry(path, this.store.objects);
      this.chunksRead += 1 + Math.floor(size / CHUNK_BYTES);
      // A long capture that is cut off then leaves work that the next one can use.
      if (this.store.objects.writer.overdue) await this.store.commit();
      if (stat) {
        model.set(folder, item, toSpec(entry));
        model.stamps.set(item.slot, stat, moment);
      } else {
        this.settle(folder, name, path, entry.kind === 'unknown' ? withStamp(path, entry.reason) : entry);
      }
    }
  }

  private leaveOut(parent: Folder, { path, name, stat }: Found, reason: Reason): void {
    this.settle(parent, name, path, {
      kind: 'unknown',
      reason,
      stamp: reason === 'ignored' ? undefined : stampOf(stat),
    });
    this.model.stamps.set(parent.items.get(name)!.slot, stat, this.started);
  }

  private leaveOverBudget({ folder, name, item }: Pending): void {
    if (++this.overBudget <= this.options.limits.namedOverBudget) {
      return this.model.set(folder, item, toSpec(withStamp(this.model.stamps.paths[item.slot]!, 'over-budget')));
    }
    this.model.remove(folder, name);
    folder.forgottenAt = this.started;
  }

  /** Records an entry that holds nothing. Its stamp is not trusted, so the next sweep tries it again. */
  private settle(parent: Folder, name: string, path: BytePath, entry: Entry): void {
    const { model } = this;
    if (entry.kind === 'absent' && parent.context.listed && !parent.forgottenAt) return model.remove(parent, name);
    const item = model.item(parent, name, path);
    model.leave(item);
    model.stamps.distrust(item.slot);
    model.set(parent, item, toSpec(entry));
  }
}

const isRuleFile = (name: string): boolean => name === IGNORE_FILE || name === '.gitignore';

function withStamp(path: BytePath, reason: Reason): Entry {
  const stat = statOf(path);
  return { kind: 'unknown', reason, stamp: stat && stampOf(stat) };
}
