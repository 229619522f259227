import type { BytePath } from '../../base/paths.js';
import type { GitFolders, GitSpan, GitView } from './types.js';
import { cachedReader, changedFiles, filesUnder, isSame, textOf, Unreadable } from './views.js';

/** An object's id, `ref: NAME`, whatever else a damaged file holds, or undefined if there is no such ref. */
export type RefValue = string | undefined;
export type RefChange = { name: string; before: RefValue; after: RefValue };

export const HEAD = 'HEAD';
export const STASH = 'refs/stash';
export const BRANCHES = 'refs/heads/';
/** As far as git follows symbolic refs. */
const DEEPEST_SYMBOLIC = 5;

export const isId = (value: RefValue): value is string => /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/.test(value ?? '');

/** Git's own rules, which also keep a name taken from a file from leading out of the repository. */
export const isRefName = (name: string): boolean =>
  name.startsWith('refs/') && !/[\0- \x7f~^:?*[\\]|\.\.|@\{|\/[./]|\.lock(?:\/|$)|[./]$/.test(name);

export function symbolicTarget(value: RefValue): string | undefined {
  const name = value?.startsWith('ref: ') ? value.slice('ref: '.length) : '';
  return isRefName(name) ? name : undefined;
}

export function resolveRef(name: string, valueOf: (name: string) => RefValue): string | undefined {
  let value = valueOf(name);
  for (let depth = 0; depth < DEEPEST_SYMBOLIC; depth++) {
    const target = symbolicTarget(value);
    if (target) value = valueOf(target);
  }
  return isId(value) ? value : undefined;
}

/** Each ref of a packed-refs file, with its lines: its own, and that of what it peels to. */
export function parsePackedRefs(text: string): Map<string, string> {
  const records = text.matchAll(/^[0-9a-f]{40,64} ([^\n]+)\n(?:\^[0-9a-f]+\n)?/gm);
  return new Map(Array.from(records, ([lines, name]) => [name!, lines]));
}

export interface Refs {
  pathOf(name: string): BytePath;
  logOf(name: string): BytePath;
  packed(view: GitView): Map<string, string>;
  value(view: GitView, name: string): RefValue;
  headCommit(view: GitView): string | undefined;
  names(view: GitView): string[];
  changes(span: GitSpan): RefChange[];
}

/** Refs as git sees them, loose or packed alike. */
export function readRefs({ gitDir, commonDir }: GitFolders): Refs {
  const packedPath = `${commonDir}/packed-refs`;
  const packed = cachedReader(packedPath, view => parsePackedRefs(textOf(view, packedPath) ?? ''));
  const homeOf = (name: string): BytePath => (name === HEAD ? gitDir : commonDir);
  const nameAt = (path: BytePath): string => path.slice(commonDir.length + 1);

  function value(view: GitView, name: string): RefValue {
    return textOf(view, `${homeOf(name)}/${name}`)?.trim() ?? packed(view).get(name)?.split(' ', 1)[0];
  }

  function changes(span: GitSpan): RefChange[] {
    const files = changedFiles(span, `${commonDir}/refs`);
    if (files[0] === `${commonDir}/refs`) throw new Unreadable(files[0]);
    const names = new Set(files.map(nameAt));
    if (!isSame(span.before, span.after, packedPath)) {
      const [old, fresh] = [packed(span.before), packed(span.after)];
      for (const name of [...old.keys(), ...fresh.keys()]) if (old.get(name) !== fresh.get(name)) names.add(name);
    }
    const head = isSame(span.before, span.after, `${gitDir}/HEAD`) ? [] : [HEAD];
    return [...head, ...[...names].filter(isRefName).sort()]
      .map(name => ({ name, before: value(span.before, name), after: value(span.after, name) }))
      .filter(({ before, after }) => before !== after);
  }

  return {
    pathOf: name => `${homeOf(name)}/${name}`,
    logOf: name => `${homeOf(name)}/logs/${name}`,
    packed,
    value,
    changes,
    headCommit: view => resolveRef(HEAD, name => value(view, name)),
    names: view => [...filesUnder(view, `${commonDir}/refs`).map(nameAt), ...packed(view).keys()].filter(isRefName),
  };
}
