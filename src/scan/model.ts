import { ABSENT_SPEC, OUTSIDE_SPEC, toSpec, type Spec } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { namesOf, type BytePath } from '../base/paths.js';
import type { Trees } from '../store/trees.js';
import type { Context } from './classify.js';
import { Stamps } from './stamps.js';
import { Watcher } from './watcher.js';

export interface Item {
  slot: number;
  spec: Spec;
  folder: Folder | undefined;
}

export interface Folder {
  path: BytePath;
  context: Context;
  items: Map<string, Item>;
  /** Names to look at again. A stale name makes every folder above it stale too. */
  stale: Set<string> | undefined;
  /** Undefined once an item has changed. */
  hash: Hash | undefined;
  /** Files over the budget and older than this have no item. */
  forgottenAt: number;
}

export function newFolder(path: BytePath, context: Context): Folder {
  return { path, context, items: new Map(), stale: undefined, hash: undefined, forgottenAt: 0 };
}

/** The workspace as last seen, kept in memory so that a capture costs what changed. */
export class Model {
  readonly stamps = new Stamps();
  readonly watcher = new Watcher();

  constructor(readonly top: Folder) {}

  /** Marks the path stale, or the nearest thing above it that the model holds. */
  touch(path: BytePath): void {
    let folder: Folder | undefined = this.top;
    for (const name of namesOf(path)) {
      if (!folder) return;
      (folder.stale ??= new Set()).add(name);
      folder = folder.items.get(name)?.folder;
    }
  }

  item(folder: Folder, name: string, path: BytePath): Item {
    let item = folder.items.get(name);
    if (!item) folder.items.set(name, (item = { slot: this.stamps.add(path), spec: '', folder: undefined }));
    return item;
  }

  set(folder: Folder, item: Item, spec: Spec): void {
    if (item.spec === spec) return;
    item.spec = spec;
    folder.hash = undefined;
  }

  remove(folder: Folder, name: string): void {
    const item = folder.items.get(name);
    if (!item) return;
    this.leave(item);
    this.stamps.remove(item.slot);
    folder.items.delete(name);
    folder.hash = undefined;
  }

  /** Forgets what the item holds as a folder. */
  leave(item: Item): void {
    if (!item.folder) return;
    this.watcher.unwatch(item.folder.path);
    for (const name of item.folder.items.keys()) this.remove(item.folder, name);
    item.folder = undefined;
  }

  seal(folder: Folder, trees: Trees): Hash {
    const complete = folder.forgottenAt ? toSpec({ kind: 'unknown', reason: 'over-budget' }) : ABSENT_SPEC;
    const rest = folder.context.listed ? complete : OUTSIDE_SPEC;
    return (folder.hash ??= trees.write(rest, folder.items.keys(), name => folder.items.get(name)!.spec));
  }

  savedFiles(folder = this.top, files: Item[] = []): Item[] {
    for (const item of folder.items.values()) {
      if (item.folder) this.savedFiles(item.folder, files);
      else if (item.spec[0] === 'f') files.push(item);
    }
    return files;
  }

  close(): void {
    this.watcher.close();
    this.stamps.close();
  }
}
