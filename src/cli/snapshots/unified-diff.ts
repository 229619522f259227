import { posix } from 'node:path';
import type { BytePath } from '../../base/paths.js';
import { isContent, type Entry, type Hunk } from '../../engine/api.js';
import type { FileChange } from '../../engine/changes.js';

/** The lines above a file's hunks, in the form that `git apply` and `patch -p1` read. */
export interface Header {
  lines: string[];
  /** Those that go before the first hunk. */
  names: string[];
  /** What stands for the hunks of a file that has no lines. */
  binary: string;
}

export function headerOf({ path, from: oldPath = path, before, after }: FileChange, base: BytePath): Header {
  const [oldName, name] = [oldPath, path].map(one => posix.relative(base || '/', one)) as [string, string];
  const [a, b] = [quote(`a/${oldName}`), quote(`b/${name}`)];
  const [from, to] = [isContent(before) ? a : '/dev/null', isContent(after) ? b : '/dev/null'];
  const lines = [`diff --git ${a} ${b}`];
  if (gitMode(before) !== gitMode(after)) {
    if (!isContent(before)) lines.push(`new file mode ${gitMode(after)}`);
    else if (!isContent(after)) lines.push(`deleted file mode ${gitMode(before)}`);
    else lines.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  }
  if (oldName !== name) lines.push(`rename from ${quote(oldName)}`, `rename to ${quote(name)}`);
  const end = name.includes(' ') ? '\t' : '';
  return { lines, names: [`--- ${from}${end}`, `+++ ${to}${end}`], binary: `Binary files ${from} and ${to} differ` };
}

export const rangesOf = ({ oldStart, oldLines, newStart, newLines }: Hunk): string =>
  `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`;

/** Git takes a file that became a link, or the reverse, only as a removal and an addition. */
export function asGitSees(change: FileChange): FileChange[] {
  const { path, before, after } = change;
  if (!isContent(before) || !isContent(after) || before.kind === after.kind) return [change];
  return [
    { path, before, after: { kind: 'absent' } },
    { ...change, before: { kind: 'absent' }, edits: undefined },
  ];
}

const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;

function gitMode(entry: Entry): string | undefined {
  if (entry.kind === 'file') return (0o100000 | entry.mode).toString(8);
  return entry.kind === 'link' ? '120000' : undefined;
}

function quote(name: string): string {
  const escaped = name.replace(
    /[^ !#-[\]-~\x80-\xff]/g,
    byte => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return escaped === name ? name : `"${escaped}"`;
}
