import { crc32 } from 'node:zlib';
import type { BytePath } from '../base/paths.js';
import type { Progress } from '../base/progress.js';
import { hasContent } from '../store/content.js';
import { ABSENT, fromSpec, toSpec, type Entry, type Reason } from '../store/entry.js';
import type { Objects } from '../store/objects.js';
import { Budget, type Candidate } from './budget.js';
import { sameRules, type Classifier, type Found } from './classify.js';
import { Folder, type Item, type Model } from './model.js';
import { POLICIES } from './reasons.js';
import { failedEntry, readLinkEntry } from './read-entry.js';
import { CACHE_FILES, CACHE_FOLDERS, IGNORE_FILE, isStagingName, PLACEHOLDERS, type Scope } from './scope.js';
import { inspect, listNames, modeOf, stampAt, stampOf, statOf, tryListNames } from './stat.js';

/** What the model cannot be trusted on. Either has every path looked at again. */
export interface Doubt {
  /** The store may have lost what the model names. */
  objects: boolean;
  /** The model was made under other settings. */
  scope: boolean;
}

/** One pass over the stale parts of the model, which decides what is tracked and finds the files to read. */
export class Pass {
  private readonly started = Date.now();
  private readonly required: Candidate[] = [];
  private readonly budget: Budget;
  private turnedAway = 0;
  private seen = 0;

  constructor(
    private readonly model: Model,
    private readonly classifier: Classifier,
    private readonly options: { scope: Scope; objects: Objects; doubt: Doubt; progress?: Progress },
  ) {
    this.budget = new Budget(model, classifier, options.scope.limits, (...rejection) => this.turnAway(...rejection));
  }

  run(): Candidate[] {
    const { top } = this.model;
    const { doubt } = this.options;
    this.visit(top, top.rules.entries === 'listed' ? listNames('') : undefined, doubt.objects || doubt.scope);
    return [...this.required, ...this.budget.admit()];
  }

  /** `listing` is given where the folder's names may have changed. With `deep`, all below is decided anew. */
  private visit(folder: Folder, listing: string[] | undefined, deep: boolean): void {
    const { items, rules } = folder;
    const stale = folder.stale ?? new Set();
    folder.stale = undefined;
    if (this.options.doubt.objects || this.options.doubt.scope) folder.changed();
    if (rules.entries === 'summed') return this.sumUp(folder, listing, stale);
    if (rules.entries === 'named') {
      const named = this.classifier.pins.namesIn(folder.path) ?? new Set();
      for (const name of items.keys()) if (!named.has(name)) this.model.remove(folder, name);
      for (const name of named) this.look(folder, name, deep);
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

  /** Only its folders have items, so a sweep of a dependency folder costs a tenth of what its files would. */
  private sumUp(folder: Folder, listing: string[] | undefined, stale: Set<string>): void {
    const { items, path } = folder;
    if (listing || [...stale].some(name => !items.has(name) && !isScratchName(name))) {
      const [files, folders] = [[] as string[], new Set<string>()];
      for (const name of listing ?? tryListNames(path)) {
        const stat = isScratchName(name) ? undefined : statOf(`${path}/${name}`);
        if (stat?.isDirectory()) folders.add(name);
        else if (stat) files.push(`${name}/${stat.size}/${stat.mtimeMs}`);
      }
      for (const name of items.keys()) if (!folders.has(name)) this.model.remove(folder, name);
      stale = new Set([...folders].filter(name => stale.has(name) || !items.has(name)));
      folder.filesDigest = crc32(files.sort().join('/'));
      folder.changed();
    } else {
      stale = new Set([...stale].filter(name => items.has(name)));
    }
    for (const name of stale) this.look(folder, name, false);
  }

  private look(parent: Folder, name: string, deep: boolean): void {
    if (isStagingName(name)) return;
    const { model, options } = this;
    options.progress?.('Looking at files', ++this.seen, 0);
    const path = [parent.path, name].join('/');
    const stat = inspect(path);
    if (typeof stat === 'string') return this.settle(parent, name, path, { kind: 'unknown', reason: stat });
    if (name[0] === '.' && PLACEHOLDERS.has(name) && options.scope.roots.includes(parent.path)) {
      const isEmpty = stat?.isDirectory() ? tryListNames(path).length === 0 : stat?.size === 0;
      model.placeholders[isEmpty ? 'add' : 'delete'](path);
      if (isEmpty) return this.settle(parent, name, path, ABSENT);
    }
    if (!stat || (parent.rules.entries === 'summed' && !stat.isDirectory()))
      return this.settle(parent, name, path, ABSENT);
    const known = parent.items.get(name);
    if (!known || !model.stamps.sameInode(known.slot, stat)) {
      if (known) model.arrivals.departed(path, model.stamps.inodeAt(known.slot));
      if (parent.rules.entries === 'listed' && !parent.rules.git) model.arrivals.appeared(path, stat);
    }
    const found: Found = {
      path,
      name,
      stat,
      parent,
      tracked: !options.doubt.scope && isTracked(known, stat.isDirectory()),
    };
    if (stat.isDirectory()) this.lookAtFolder(parent, found, deep);
    else this.lookAtFile(parent, found, known);
  }

  private lookAtFolder(parent: Folder, found: Found, deep: boolean): void {
    const { model } = this;
    const { path, name, stat } = found;
    const rules = this.classifier.folder(found);
    if (typeof rules === 'string') return this.leaveOut(parent, found, rules);
    const item = model.item(parent, name, path);
    model.charge(item, undefined);
    // Another folder in its place shares nothing with it, and our watches went with the old one.
    if (!model.stamps.sameInode(item.slot, stat) || item.folder?.rules.entries !== rules.entries) model.leave(item);
    const known = item.folder;
    // A folder whose mode changed may have become searchable, or stopped being so.
    const isAltered = known !== undefined && (!sameRules(known.rules, rules) || known.mode !== modeOf(stat));
    const hasChanged = !known || !model.stamps.matches(item.slot, stat);
    let listing: string[] | undefined;
    if (rules.entries !== 'named' && (hasChanged || (known.forgottenAt > 0 && this.options.doubt.scope))) {
      model.folders.set(item.slot, rules.entries === 'summed');
      if (rules.entries === 'listed' || model.watcher.hasSpare) model.watcher.watch(path, stat.dev);
      try {
        listing = listNames(path);
      } catch (error) {
        return this.settle(parent, name, path, failedEntry(error));
      }
    }
    model.stamps.set(item.slot, stat, this.started);
    const folder = (item.folder ??= new Folder(path, rules, parent));
    if (!known) parent.changed();
    if (isAltered) folder.changed();
    if (this.options.doubt.scope) folder.forgottenAt = 0;
    [folder.rules, folder.mode] = [rules, modeOf(stat)];
    this.visit(folder, listing, isAltered || deep);
  }

  private lookAtFile(parent: Folder, found: Found, known: Item | undefined): void {
    const { model, classifier } = this;
    const { doubt, scope } = this.options;
    const { path, name, stat, tracked } = found;
    const verdict = classifier.file(found);
    if (verdict !== 'save' && verdict !== 'budget') return this.leaveOut(parent, found, verdict);
    const unchanged = known !== undefined && model.stamps.matches(known.slot, stat);
    // Git touches an object that it finds it already has, and never changes one.
    const isSameObject = parent.rules.git === 'objects' && known && model.stamps.sameInode(known.slot, stat);
    if (known && (unchanged || isSameObject) && this.stillHolds(known, stat.size))
      return void (unchanged || model.stamps.set(known.slot, stat, this.started));
    const forgotten = stat.ctimeMs < parent.forgottenAt && parent.forgottenAt < this.started;
    const wasTurnedAway = known ? unchanged && /^u (over-budget|build)/.test(known.spec) : forgotten;
    if (verdict === 'budget' && wasTurnedAway && !doubt.scope && !classifier.inGit(path, parent.rules)) return;

    const item = model.item(parent, name, path);
    model.leave(item);
    model.stamps.set(item.slot, stat, this.started);
    if (stat.isSymbolicLink()) return model.set(parent, item, toSpec(readLinkEntry(path)));
    const candidate = { folder: parent, name, item, size: stat.size };
    // A tracked file stays so, unless it has grown into bulk that the budget has no room for.
    if (verdict === 'save' || (tracked && stat.size <= scope.limits.bulkBytes))
      return void this.required.push(candidate);
    model.charge(item, undefined);
    this.budget.offer(candidate);
  }

  private stillHolds({ spec }: Item, size: number): boolean {
    const { doubt, objects } = this.options;
    const entry = fromSpec(spec);
    if (entry.kind === 'file') return entry.size === size && (!doubt.objects || hasContent(objects, entry));
    return entry.kind === 'link';
  }

  private leaveOut(parent: Folder, { path, name, stat }: Found, reason: Reason): void {
    // A folder's stamp is its inode, by which it is moved back with the rest.
    const isWatched = POLICIES[reason].change !== 'nothing' || stat.isDirectory();
    this.settle(parent, name, path, { kind: 'unknown', reason, stamp: isWatched ? stampOf(stat) : undefined });
    this.model.stamps.set(parent.items.get(name)!.slot, stat, this.started);
  }

  private turnAway({ folder, name, item }: Candidate, reason: Reason): void {
    const { model } = this;
    if (++this.turnedAway <= this.options.scope.limits.namedOverBudget)
      return model.set(folder, item, toSpec(unknownAt(model.stamps.paths[item.slot]!, reason)));
    model.remove(folder, name);
    folder.forgottenAt = this.started;
    model.tally.leftOut.set(folder.path, reason);
  }

  private settle(parent: Folder, name: string, path: BytePath, entry: Entry): void {
    settle(this.model, parent, name, path, entry);
  }
}

/** Records an entry that holds nothing. Its stamp is not trusted, so the next sweep tries it again. */
export function settle(model: Model, parent: Folder, name: string, path: BytePath, entry: Entry): void {
  if (entry.kind === 'absent' && parent.rules.entries !== 'named' && !parent.forgottenAt)
    return model.remove(parent, name);
  const item = model.item(parent, name, path);
  model.leave(item);
  model.charge(item, undefined);
  model.stamps.distrust(item.slot);
  model.set(parent, item, toSpec(entry));
}

export const unknownAt = (path: BytePath, reason: Reason): Entry => ({ kind: 'unknown', reason, stamp: stampAt(path) });

function isTracked(known: Item | undefined, isFolder: boolean): boolean {
  if (isFolder) return known?.folder !== undefined && known.folder.rules.entries !== 'summed';
  return known !== undefined && (known.spec[0] === 'f' || known.spec[0] === 'l' || known.spec.startsWith('u pending'));
}

const isRuleFile = (name: string): boolean =>
  name[0] === '.' && [IGNORE_FILE, '.gitignore'].includes(name.toLowerCase());

/** What tools leave among dependencies while they run. */
const isScratchName = (name: string): boolean =>
  CACHE_FOLDERS.has(name) || CACHE_FILES.has(name) || name === '.tmp' || name === '.vitest';
