import type { BytePath } from '../../base/paths.js';
import { ABSENT, toSpec } from '../../store/entry.js';
import type { GitEdit, GitSpan, GitView } from './types.js';

/** A file that the plan depends on is not in a snapshot, or is not what git would have written. */
export class Unreadable extends Error {
  constructor(path: BytePath, why = 'was not saved') {
    super(`${path} ${why}`);
  }
}

export const exists = (view: GitView, path: BytePath): boolean => view.entry(path).kind !== 'absent';

export const namesIn = (view: GitView, folder: BytePath): string[] =>
  view.entry(folder).kind === 'folder' ? view.names(folder) : [];

/** Reads nothing. For a folder it covers all that the folder holds. */
export function isSame(one: GitView, other: GitView, path: BytePath): boolean {
  return one === other || toSpec(one.entry(path)) === toSpec(other.entry(path));
}

/** Undefined if no file is there. Not knowing is an error, or it would pass for a deletion. */
export function bytesOf(view: GitView, path: BytePath): Buffer | undefined {
  const { kind } = view.entry(path);
  if (kind === 'absent' || kind === 'folder') return undefined;
  if (kind === 'link') throw new Unreadable(path, 'is a link');
  const bytes = view.read(path);
  if (!bytes) throw new Unreadable(path);
  return bytes;
}

export const textOf = (view: GitView, path: BytePath): string | undefined => bytesOf(view, path)?.toString('latin1');

/** Everything but folders at or under `path`. */
export function filesUnder(view: GitView, path: BytePath): BytePath[] {
  const { kind } = view.entry(path);
  if (kind === 'folder') return view.names(path).flatMap(name => filesUnder(view, `${path}/${name}`));
  return kind === 'absent' ? [] : [path];
}

/** Where two views differ at or under `path`, looking only into folders that differ. */
export function changedFiles(span: GitSpan, path: BytePath): BytePath[] {
  const { before, after } = span;
  if (isSame(before, after, path)) return [];
  const names = new Set([...namesIn(before, path), ...namesIn(after, path)]);
  const inside = [...names].flatMap(name => changedFiles(span, `${path}/${name}`));
  const isLeaf = [before, after].some(view => !['folder', 'absent'].includes(view.entry(path).kind));
  return isLeaf ? [path, ...inside] : inside;
}

/** Makes one span of neighbours between which the user changed none of `paths`, so that fewer versions are read. */
export function joinSpans(spans: GitSpan[], paths: BytePath[]): GitSpan[] {
  const joined: GitSpan[] = [];
  for (const { before, after } of spans) {
    const last = joined.at(-1);
    if (last && paths.every(path => isSame(last.after, before, path))) last.after = after;
    else joined.push({ before, after });
  }
  return joined;
}

export function writeText(path: BytePath, text: string | undefined): GitEdit {
  return text === undefined ? { path, entry: ABSENT } : { path, bytes: Buffer.from(text, 'latin1') };
}

export function copyFrom(view: GitView, path: BytePath): GitEdit {
  const entry = view.entry(path);
  if (entry.kind === 'unknown') throw new Unreadable(path);
  return { path, entry };
}

/** Parses a file once for as long as it is among the last few versions asked for. */
export function cachedReader<T>(path: BytePath, parse: (view: GitView) => T): (view: GitView) => T {
  const recent = new Map<string, T>();
  return view => {
    const spec = toSpec(view.entry(path));
    const value = recent.has(spec) ? recent.get(spec)! : parse(view);
    recent.delete(spec);
    recent.set(spec, value);
    if (recent.size > 3) recent.delete(recent.keys().next().value!);
    return value;
  };
}

export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}
