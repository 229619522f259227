import { createRequire } from 'node:module';
import { posix } from 'node:path';
import type * as Diff from 'diff';
import { readContent } from '../../store/content.js';
import { isContent, type Entry } from '../../store/entry.js';
import type { Objects } from '../../store/objects.js';
import type { BytePath } from '../../base/paths.js';
import type { Change } from '../../store/trees.js';

// Past these a diff costs more than anyone would read: a file counts as binary, or as rewritten.
const LARGEST_TEXT_BYTES = 8 * 1024 * 1024;
const MOST_EDITS = 2000;

/** Strings hold one character per byte, as paths do, so that a diff of any encoding applies cleanly. */
export interface FileDiff {
  binary: boolean;
  added: number;
  removed: number;
  /** Hunk headers and their lines. */
  lines: string[];
}

/** The changes that have something to show: no folders, and nothing unknown. */
export function fileChanges(changes: Change[]): Change[] {
  return changes.filter(
    ({ before, after }) =>
      (isContent(before) || isContent(after)) && before.kind !== 'unknown' && after.kind !== 'unknown',
  );
}

export function diffFile(objects: Objects, { before, after }: Change): FileDiff {
  if (before.kind === 'file' && after.kind === 'file' && before.hash === after.hash)
    return { binary: false, added: 0, removed: 0, lines: [] };
  const [old, fresh] = [textOf(objects, before), textOf(objects, after)];
  if (old === undefined || fresh === undefined) return { binary: true, added: 0, removed: 0, lines: [] };
  const lines = hunksOf(old, fresh).flatMap(hunk => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  const count = (sign: string): number => lines.reduce((sum, line) => sum + Number(line[0] === sign), 0);
  return { binary: false, added: count('+'), removed: count('-'), lines };
}

export const nameInDiff = (path: BytePath, base: BytePath): string => posix.relative(base || '/', path);

/** In the form that `git apply` and `patch -p1` read. */
export function formatDiff(name: string, { before, after }: Change, { binary, lines }: FileDiff): string[] {
  const [a, b] = [quote(`a/${name}`), quote(`b/${name}`)];
  const [from, to] = [isContent(before) ? a : '/dev/null', isContent(after) ? b : '/dev/null'];
  const header = [`diff --git ${a} ${b}`];
  if (!isContent(before)) header.push(`new file mode ${gitMode(after)}`);
  else if (!isContent(after)) header.push(`deleted file mode ${gitMode(before)}`);
  else if (gitMode(before) !== gitMode(after)) header.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  if (binary) return [...header, `Binary files ${from} and ${to} differ`];
  const end = name.includes(' ') ? '\t' : '';
  return lines.length === 0 ? header : [...header, `--- ${from}${end}`, `+++ ${to}${end}`, ...lines];
}

function hunksOf(old: string, fresh: string): Diff.StructuredPatchHunk[] {
  if (old === fresh) return [];
  const { structuredPatch } = createRequire(import.meta.url)('diff') as typeof Diff;
  const patch =
    old && fresh ? structuredPatch('', '', old, fresh, '', '', { context: 3, maxEditLength: MOST_EDITS }) : undefined;
  if (patch) return patch.hunks;
  const [removed, added] = [marked('-', old), marked('+', fresh)];
  return [
    {
      oldStart: 1,
      oldLines: removed.count,
      newStart: 1,
      newLines: added.count,
      lines: [...removed.lines, ...added.lines],
    },
  ];
}

function marked(sign: string, text: string): { count: number; lines: string[] } {
  const lines = text.split('\n');
  const last = lines.pop()!;
  const unfinished = last ? [sign + last, '\\ No newline at end of file'] : [];
  return { count: lines.length + (last ? 1 : 0), lines: [...lines.map(line => sign + line), ...unfinished] };
}

function textOf(objects: Objects, entry: Entry): string | undefined {
  if (entry.kind !== 'file') return entry.kind === 'link' ? entry.target : '';
  if (entry.size > LARGEST_TEXT_BYTES) return undefined;
  const bytes = Buffer.concat([...readContent(objects, entry)]);
  return bytes.includes(0) ? undefined : bytes.toString('latin1');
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
