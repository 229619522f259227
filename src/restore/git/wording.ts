import { isId, symbolicTarget, type RefValue } from './refs.js';

export const shortId = (id: string): string => id.slice(0, 10);
export const shortName = (ref: string): string => ref.replace(/^refs\/(?:heads|tags|remotes)\//, '');
export const counted = (count: number, one: string, many: string): string => (count === 1 ? one : `${count} ${many}`);

/** For a command that the user may paste. */
export const quoted = (word: string): string =>
  /^[\w./@:+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export function refTitle(ref: string): string {
  if (ref.startsWith('refs/heads/')) return `branch ${shortName(ref)}`;
  return ref.startsWith('refs/tags/') ? `tag ${shortName(ref)}` : ref;
}

export function headTitle(value: RefValue): string {
  if (isId(value)) return `detached HEAD at ${shortId(value)}`;
  return shortName(symbolicTarget(value) ?? 'no branch');
}

/** The first few names, and how many more there are. */
export function someOf(names: string[]): string {
  const shown = names.slice(0, 3).join(', ');
  return names.length > 3 ? `${shown} and ${names.length - 3} more` : shown;
}
