import { CodexrError } from '../base/errors.js';
import {
  ABSENT_SPEC,
  fromSpec,
  isSpec,
  OUTSIDE_SPEC,
  toSpec,
  type Entry,
  type FolderEntry,
  type Spec,
} from './entry.js';
import { isHash, type Hash } from './hash.js';
import type { Objects } from './objects.js';
import { nameOf, namesOf, parentOf, type BytePath } from '../base/paths.js';
import { Recent } from '../base/recent.js';

/** One folder. `rest` stands for every name that has no entry: absent only if the folder was listed completely. */
export interface Tree {
  rest: Spec;
  entries: Map<string, Spec>;
}

export interface Change {
  path: BytePath;
  before: Entry;
  after: Entry;
}

const CACHED_ENTRIES = 60_000;
// A plan goes over its folders five times. As text, those of a thousand scattered files fit.
const [CACHED_TEXT_BYTES, CACHED_FIELDS] = [8 * 1024 * 1024, 10_000];
const CACHED_DIFFERENCES = 10_000;
const CACHED_FOLDERS = 5000;
const SPLIT = 's';
const FEWEST_ENTRIES_A_PART = 8;
const EMPTY: Tree = { rest: ABSENT_SPEC, entries: new Map() };

export const topOf = (hash: Hash): FolderEntry => ({ kind: 'folder', mode: 0, hash });

/** A snapshot is one tree from the top of the file system, so roots and stray paths are handled alike. */
export class Trees {
  private readonly wholes = new Recent<Hash, Tree>(CACHED_ENTRIES);
  /** Only those that are well formed. */
  private readonly texts = new Recent<Hash, string>(CACHED_TEXT_BYTES);
  private readonly fields = new Recent<Hash, string[]>(CACHED_FIELDS);
  private readonly compared = new Recent<string, Difference[]>(CACHED_DIFFERENCES);
  /** A plan looks up each of its paths several times, mostly in one tree. */
  private lookedIn: { top?: Hash; folders: Map<BytePath, Entry> } = { folders: new Map() };

  constructor(private readonly objects: Objects) {}

  read(hash: Hash): Tree {
    const cached = this.wholes.get(hash);
    if (cached) return cached;
    const tree = this.assemble(this.partsOf(hash));
    return this.wholes.set(hash, tree, tree.entries.size + 1);
  }

  restOf(hash: Hash): Spec {
    const [first, second] = this.fieldsOf(hash);
    return first === SPLIT ? this.partAt(second!, 0)[0]! : first!;
  }

  write(rest: Spec, names: Iterable<string>, specOf: (name: string) => Spec): Hash {
    const parts = [[rest]];
    for (const name of [...names].sort()) {
      const spec = specOf(name);
      if (spec === rest) continue;
      if (parts.at(-1)!.length > FEWEST_ENTRIES_A_PART * 2 && startsPart(name)) parts.push([]);
      parts.at(-1)!.push(name, spec);
    }
    return this.join(parts.map(fields => this.put(fields)));
  }

  /** A large folder is stored in parts, so that one changed entry costs one part. A small one is its own only part. */
  partsOf(hash: Hash): Hash[] {
    const fields = this.fieldsOf(hash);
    return fields[0] === SPLIT ? fields.slice(1) : [hash];
  }

  forget(): void {
    this.wholes.clear();
    this.compared.clear();
    this.texts.clear();
    this.fields.clear();
    this.lookedIn = { folders: new Map() };
  }

  /** Nothing lies below a file or a link, and what lies below the unknown is unknown. */
  inside(entry: Entry): Tree {
    if (entry.kind === 'folder') return this.read(entry.hash);
    return entry.kind === 'unknown' ? { rest: `u ${entry.reason}`, entries: EMPTY.entries } : EMPTY;
  }

  lookup(top: Hash, path: BytePath): Entry {
    if (path === '') return topOf(top);
    if (this.lookedIn.top !== top || this.lookedIn.folders.size > CACHED_FOLDERS)
      this.lookedIn = { top, folders: new Map() };
    const folder = this.lookedIn.folders.getOrInsertComputed(parentOf(path), parent => this.lookup(top, parent));
    return this.child(folder, nameOf(path));
  }

  child(entry: Entry, name: string): Entry {
    if (entry.kind !== 'folder') return fromSpec(this.inside(entry).rest);
    const place = this.find(entry.hash, name);
    return fromSpec(place ? place.fields[place.at]! : this.restOf(entry.hash));
  }

  /** The direct children that differ, in name order. */
  compare({ path, before, after }: Change): Change[] {
    const isSwapped = before.kind === 'folder' && after.kind === 'folder' && before.hash > after.hash;
    return this.differences(isSwapped ? after : before, isSwapped ? before : after).map(([name, left, right]) => ({
      path: `${path}/${name}`,
      before: isSwapped ? right : left,
      after: isSwapped ? left : right,
    }));
  }

  /** Every path that differs, parents first. It does not descend where either side is unknown. */
  diff(before: Hash, after: Hash, isLeaf?: (path: BytePath) => boolean): Change[] {
    return before === after ? [] : this.diffBelow({ path: '', before: topOf(before), after: topOf(after) }, isLeaf);
  }

  diffBelow(top: Change, isLeaf?: (path: BytePath) => boolean): Change[] {
    const changes: Change[] = [];
    const visit = (parent: Change): void => {
      for (const change of this.compare(parent)) {
        changes.push(change);
        if (change.before.kind !== 'unknown' && change.after.kind !== 'unknown' && !isLeaf?.(change.path))
          visit(change);
      }
    };
    visit(top);
    return changes;
  }

  /** Visits all below `entry`, parents first. `visit` returns false to skip what a folder holds. */
  walk(path: BytePath, entry: Entry, visit: (path: BytePath, entry: Entry) => boolean | void): void {
    if (visit(path, entry) === false || entry.kind !== 'folder') return;
    this.eachEntry(this.partsOf(entry.hash), (name, spec) => this.walk(`${path}/${name}`, fromSpec(spec), visit));
  }

  /** Sets paths to entries. An edit below an edited folder applies to that folder's new tree. */
  patch(top: Hash, edits: Iterable<[BytePath, Entry]>): Hash {
    const root: Edit = { below: new Map() };
    for (const [path, entry] of edits) {
      let edit = root;
      for (const name of namesOf(path)) edit = edit.below.getOrInsertComputed(name, () => ({ below: new Map() }));
      edit.entry = entry;
    }
    return (this.edited(topOf(top), root) as FolderEntry).hash;
  }

  /** A restore compares the same two folders several times, and both ways. */
  private differences(a: Entry, b: Entry): Difference[] {
    const areFolders = a.kind === 'folder' && b.kind === 'folder';
    const cached = areFolders ? this.compared.get(a.hash + b.hash) : undefined;
    if (cached) return cached;
    const [left, right] = areFolders ? this.withoutCommonParts(a.hash, b.hash) : [this.inside(a), this.inside(b)];
    const names: string[] = [];
    for (const [name, spec] of left.entries) if (spec !== specIn(right, name)) names.push(name);
    for (const [name, spec] of right.entries) if (spec !== left.rest && !left.entries.has(name)) names.push(name);
    const found = names
      .sort()
      .map((name): Difference => [name, fromSpec(specIn(left, name)), fromSpec(specIn(right, name))]);
    return areFolders ? this.compared.set(a.hash + b.hash, found, found.length + 1) : found;
  }

  private fieldsOf(hash: Hash): string[] {
    const cached = this.fields.get(hash);
    if (cached) return cached;
    const known = this.texts.get(hash);
    const text = known ?? this.objects.get(hash).toString('latin1');
    const fields = text.split('\0');
    if (known === undefined) {
      if (!isWellFormed(fields))
        throw new CodexrError('store-damaged', `Stored object ${hash} is not a folder listing`);
      this.texts.set(hash, text, text.length);
    }
    return this.fields.set(hash, fields, fields.length);
  }

  private put(fields: string[]): Hash {
    const text = fields.join('\0');
    const hash = this.objects.put(Buffer.from(text, 'latin1'));
    // What was just written is what the next diff reads.
    this.texts.set(hash, text, text.length);
    return hash;
  }

  private join(parts: Hash[]): Hash {
    return parts.length === 1 ? parts[0]! : this.put([SPLIT, ...parts]);
  }

  /** The first part begins with `rest`. */
  private partAt(part: Hash, index: number): string[] {
    const fields = this.fieldsOf(part);
    if (fields.length % 2 === Number(index === 0)) return fields;
    throw new CodexrError('store-damaged', `Stored object ${part} is not a folder listing`);
  }

  private eachEntry(parts: Hash[], use: (name: string, spec: Spec) => void): void {
    parts.forEach((part, index) => {
      const fields = this.partAt(part, index);
      for (let i = Number(index === 0); i < fields.length; i += 2) use(fields[i]!, fields[i + 1]!);
    });
  }

  /** Where a name's spec lies. It reads only the parts that a binary search meets. */
  private find(hash: Hash, name: string): Place | undefined {
    const top = this.fieldsOf(hash);
    const isSplit = top[0] === SPLIT;
    for (let [low, high] = [0, isSplit ? top.length - 2 : 0]; low <= high;) {
      const part = (low + high) >> 1;
      const fields = this.partAt(isSplit ? top[part + 1]! : hash, part);
      let at = Number(part === 0);
      while (at < fields.length && fields[at]! < name) at += 2;
      if (fields[at] === name) return { part, fields, at: at + 1 };
      if (at === fields.length) low = part + 1;
      else if (at === 0) high = part - 1;
      else return undefined;
    }
    return undefined;
  }

  private assemble(parts: Hash[]): Tree {
    const entries = new Map<string, Spec>();
    this.eachEntry(parts, (name, spec) => entries.set(name, spec));
    return { rest: this.fieldsOf(parts[0]!)[0]!, entries };
  }

  private withoutCommonParts(a: Hash, b: Hash): [Tree, Tree] {
    const [left, right] = [this.partsOf(a), this.partsOf(b)];
    const apart = (own: Hash[], others: Set<Hash>): Tree =>
      this.assemble(own.filter((part, index) => index === 0 || !others.has(part)));
    return [apart(left, new Set(right)), apart(right, new Set(left))];
  }

  private edited(old: Entry, { entry, below }: Edit): Entry {
    const base = entry ?? old;
    if (below.size === 0 || (entry && entry.kind !== 'folder')) return base;
    const source = base.kind === 'folder' ? base : fromSpec(OUTSIDE_SPEC);
    const specs = new Map<string, Spec>();
    for (const [name, edit] of below) specs.set(name, toSpec(this.edited(this.child(source, name), edit)));
    if (source.kind !== 'folder') return { kind: 'folder', mode: 0o700, hash: this.rewritten(source, specs) };
    return { ...source, hash: this.replaced(source.hash, specs) ?? this.rewritten(source, specs) };
  }

  /** Writes only the parts that change. Undefined if a name comes or goes, which may move the cuts. */
  private replaced(hash: Hash, specs: Map<string, Spec>): Hash | undefined {
    const [rest, changed] = [this.restOf(hash), new Map<number, string[]>()];
    for (const [name, spec] of specs) {
      const place = spec !== rest && this.find(hash, name);
      if (!place) return undefined;
      changed.getOrInsertComputed(place.part, () => [...place.fields])[place.at] = spec;
    }
    return this.join(
      this.partsOf(hash).map((part, index) => (changed.has(index) ? this.put(changed.get(index)!) : part)),
    );
  }

  private rewritten(entry: Entry, specs: Map<string, Spec>): Hash {
    const { rest, entries } = this.inside(entry);
    return this.write(
      rest,
      new Set([...entries.keys(), ...specs.keys()]),
      name => specs.get(name) ?? entries.get(name)!,
    );
  }
}

/** Only a tree's first part has an odd number of fields. No name may lead out of its folder. */
function isWellFormed(fields: string[]): boolean {
  if (fields[0] === SPLIT && fields.length > 2 && fields.slice(1).every(isHash)) return true;
  const start = fields.length % 2;
  for (let i = start; i < fields.length; i += 2) if (!isName(fields[i]!) || !isSpec(fields[i + 1]!)) return false;
  return start === 0 || isSpec(fields[0]!);
}

const isName = (name: string): boolean => name !== '' && name !== '.' && name !== '..' && !name.includes('/');

type Difference = [name: string, left: Entry, right: Entry];

interface Place {
  part: number;
  fields: string[];
  at: number;
}

interface Edit {
  entry?: Entry;
  below: Map<string, Edit>;
}

/** True for one name in 16. Since it depends on the name alone, adding an entry leaves the other parts as they were. */
function startsPart(name: string): boolean {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return hash >>> 28 === 0;
}

const specIn = (tree: Tree, name: string): Spec => tree.entries.get(name) ?? tree.rest;
