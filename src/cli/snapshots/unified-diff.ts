import { posix } from 'node:path';
import type { BytePath } from '../../base/paths.js';
import { isContent, type Entry, type Hunk } from '../../engine/api.js';
import type { FileChange } from '../../engine/changes.js';

export const nameInDiff = (path: BytePath, base: BytePath): string => posix.relative(base || '/', path);

/** In the form that `git apply` and `patch -p1` read. Without hunks, it is binary. */
export function formatDiff(
  name: string,
  { before, after }: FileChange,
  hunks: Hunk[] | undefined,
  oldName = name,
): string[] {
  const [a, b] = [quote(`a/${oldName}`), quote(`b/${name}`)];
  const [from, to] = [isContent(before) ? a : '/dev/null', isContent(after) ? b : '/dev/null'];
  const header = [`diff --git ${a} ${b}`];
  if (!isContent(before)) header.push(`new file mode ${gitMode(after)}`);
  else if (!isContent(after)) header.push(`deleted file mode ${gitMode(before)}`);
  else if (gitMode(before) !== gitMode(after)) header.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  if (oldName !== name) header.push(`rename from ${quote(oldName)}`, `rename to ${quote(name)}`);
  if (!hunks) return [...header, `Binary files ${from} and ${to} differ`];
  const lines = hunks.flatMap(hunk => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  const end = name.includes(' ') ? '\t' : '';
  return lines.length === 0 ? header : [...header, `--- ${from}${end}`, `+++ ${to}${end}`, ...lines];
}

const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
const gitMode = (entry: Entry): string => (entry.kind === 'file' ? (0o100000 | entry.mode).toString(8) : '120000');

function quote(name: string): string {
  const escaped = name.replace(
    /[^ !#-[\]-~\x80-\xff]/g,
    byte => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return escaped === name ? name : `"${escaped}"`;
}
