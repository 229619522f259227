import { crc32 } from 'node:zlib';
import { namesOf, type BytePath } from '../base/paths.js';
import { ABSENT_SPEC, OUTSIDE_SPEC, toSpec, type Spec } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Trees } from '../store/trees.js';
import { Arrivals } from './arrivals.js';
import type { FolderRules } from './classify.js';
import { Stamps } from './stamps.js';
import { folderStamp } from './stat.js';
import { countEntry, newTally, type Tally } from './tally.js';
import { Watcher } from './watcher.js';

export interface Item {
  slot: number;
  spec: Spec;
  folder: Folder | undefined;
  /** The bytes that it counts against the budget; negative for bulk. */
  charge: number | undefined;
}

/** Where a folder's items lie in the cache, until they are needed. */
export interface Shelved {
  offset: number;
  length: number;
  load(folder: Folder): Map<string, Item>;
}

export class Folder {
  /** Names to look at again. A stale name makes every folder above it stale too. */
  stale: Set<string> | undefined = undefined;
  /** Its tree, or its digest if it is only summed up. Undefined once anything below has changed. */
  hash: Hash | undefined = undefined;
  mode = 0;
  /** Files over the budget and older than this have no item. */
  forgottenAt = 0;
  /** In a folder that is summed up, this stands for its own files, which have no items. */
  filesDigest = 0;
  shelved: Shelved | undefined = undefined;
  private loaded: Map<string, Item> | undefined = undefined;

  constructor(
    readonly path: BytePath,
    public rules: FolderRules,
    readonly parent?: Folder,
  ) {}

  get items(): Map<string, Item> {
    if (!this.loaded) [this.loaded, this.shelved] = [this.shelved?.load(this) ?? new Map<string, Item>(), undefined];
    return this.loaded;
  }

  changed(): void {
    if (this.hash === undefined) return;
    this.hash = undefined;
    this.parent?.changed();
  }
}

/** The workspace as last seen, kept in memory so that a capture costs what changed. */
export class Model {
  readonly watcher = new Watcher();
  readonly arrivals = new Arrivals();
  /** The slots of the folders that are listed or summed up, each with whether it is only the latter. */
  folders = new Map<number, boolean>();
  /** The sandbox's empty files and folders, which count as absent until they hold something. */
  placeholders = new Set<BytePath>();
  /** Build folders that have outgrown their limit. */
  largeBuilds = new Set<BytePath>();

  constructor(
    readonly top: Folder,
    readonly stamps = new Stamps(),
    readonly tally: Tally = newTally(),
  ) {}

  /** Marks the path stale, or the nearest thing above it that the model holds. */
  touch(path: BytePath): void {
    let folder: Folder | undefined = this.top;
    for (const name of namesOf(path)) {
      if (!folder) return;
      (folder.stale ??= new Set()).add(name);
      folder = folder.items.get(name)?.folder;
    }
  }

  folderAt(path: BytePath): Folder | undefined {
    return namesOf(path).reduce<Folder | undefined>((folder, name) => folder?.items.get(name)?.folder, this.top);
  }

  item(folder: Folder, name: string, path: BytePath): Item {
    let item = folder.items.get(name);
    if (item) return item;
    folder.items.set(name, (item = { slot: this.stamps.add(path), spec: '', folder: undefined, charge: undefined }));
    folder.changed();
    return item;
  }

  set(folder: Folder, item: Item, spec: Spec): void {
    if (item.spec === spec) return;
    if (folder.rules.entries !== 'summed') {
      const [path, inGitFolder] = [this.stamps.paths[item.slot]!, folder.rules.git !== undefined];
      countEntry(this.tally, path, item.spec, -1, inGitFolder);
      countEntry(this.tally, path, spec, 1, inGitFolder);
    }
    item.spec = spec;
    folder.changed();
  }

  charge(item: Item, charge: number | undefined): void {
    const { charged } = this.tally;
    for (const [bytes, sign] of [[item.charge, -1] as const, [charge, 1] as const]) {
      if (bytes === undefined) continue;
      charged.files += sign;
      charged[bytes < 0 ? 'bulkBytes' : 'smallBytes'] += sign * Math.abs(bytes);
    }
    item.charge = charge;
  }

  remove(folder: Folder, name: string): void {
    const item = folder.items.get(name);
    if (!item) return;
    this.leave(item);
    this.set(folder, item, '');
    this.charge(item, undefined);
    this.arrivals.departed(this.stamps.paths[item.slot]!, this.stamps.inodeAt(item.slot));
    this.stamps.remove(item.slot);
    folder.items.delete(name);
    folder.changed();
  }

  /** Forgets what the item holds as a folder. */
  leave(item: Item): void {
    const { folder } = item;
    if (!folder) return;
    this.watcher.unwatch(folder.path);
    this.folders.delete(item.slot);
    this.tally.leftOut.delete(folder.path);
    for (const name of folder.items.keys()) this.remove(folder, name);
    item.folder = undefined;
  }

  /** Writes the trees that have changed, and gives the folder's. */
  seal(trees: Trees, folder = this.top): Hash {
    if (folder.hash !== undefined) return folder.hash;
    const { items, rules } = folder;
    for (const item of items.values()) if (item.folder && item.folder.hash === undefined) this.sealItem(trees, item);
    if (rules.entries === 'summed') {
      const digests = [...items].map(([name, item]) => `${name}/${item.folder?.hash}`).sort();
      return (folder.hash = crc32(digests.join('/'), folder.filesDigest).toString(16));
    }
    const complete = folder.forgottenAt ? toSpec({ kind: 'unknown', reason: 'over-budget' }) : ABSENT_SPEC;
    const rest = rules.entries === 'listed' ? complete : OUTSIDE_SPEC;
    return (folder.hash = trees.write(rest, items.keys(), name => items.get(name)!.spec));
  }

  *files(folder = this.top): Generator<[Folder, Item]> {
    for (const item of folder.items.values()) {
      if (!item.folder) yield [folder, item];
      else if (item.folder.rules.entries !== 'summed') yield* this.files(item.folder);
    }
  }

  close(): void {
    this.watcher.close();
    this.stamps.close();
  }

  private sealItem(trees: Trees, item: Item): void {
    const folder = item.folder!;
    const [hash, { entries, excluded }] = [this.seal(trees, folder), folder.rules];
    const spec =
      entries === 'summed'
        ? toSpec({ kind: 'unknown', reason: excluded!, stamp: folderStamp(hash, this.stamps.inodeAt(item.slot)) })
        : toSpec({ kind: 'folder', mode: folder.mode, hash });
    this.set(folder.parent!, item, spec);
  }
}
