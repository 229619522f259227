import type { Screen } from '../terminal/mirror.js';

export interface Composer {
  /** As far as it is visible, with a newline where it wraps. A shell command starts with `!`. */
  text: string;
  /** The rows it spans, with the rules around it if there are any. */
  top: number;
  bottom: number;
  vim: 'normal' | 'insert' | undefined;
  /** It belongs to a side conversation. */
  side: boolean;
}

const RULE = /^─{8,}/;
const PROMPT = /^[›!](?: |$)/;
// Dialogs that take text look like the composer but for these hints.
const DIALOG_HINT = /\benter (to )?(submit|select|confirm|save|continue)\b|\besc (to )?(go )?(back|cancel|close)\b/i;

/** The composer, if it has the keyboard. Anything unfamiliar gives undefined, and then nothing may be typed. */
export function readComposer(screen: Screen): Composer | undefined {
  const { cursor } = screen;
  if (!cursor.visible) return undefined;
  // A side conversation has the right half of the screen.
  const divider = screen.rows
    .slice(cursor.y)
    .map(row => row.search(/│─{8,}$/))
    .find(column => column > 0 && column < cursor.x);
  const left = divider === undefined ? 0 : divider + 1;
  const rowAt = (y: number): string | undefined =>
    left === 0 || y >= screen.rows.length ? screen.rows[y] : screen.text(y, left);
  const continues = (row: string | undefined): boolean => row === '' || row?.startsWith('  ') === true;

  let first = cursor.y;
  while (continues(rowAt(first))) first--;
  if (!PROMPT.test(rowAt(first) ?? '') || cursor.x < left + 2) return undefined;
  let last = cursor.y;
  while (continues(rowAt(last + 1))) last++;
  const ruled = RULE.test(rowAt(last + 1) ?? '');
  if (!ruled) for (last = cursor.y; rowAt(last + 1)?.startsWith('  ');) last++;

  const footer = screen.rows.slice(last + 1).join('\n');
  if (!footer.replace(/[─│\s]/g, '') || DIALOG_HINT.test(ruled ? footer : screen.rows.slice(cursor.y + 1).join('\n')))
    return undefined;
  const lines = Array.from({ length: last - first + 1 }, (_, i) => screen.text(first + i, left + 2, true));
  return {
    text: (rowAt(first)!.startsWith('!') ? '!' : '') + lines.join('\n'),
    top: first - Number(ruled),
    bottom: last + Number(ruled),
    vim: /\bNORMAL\b|Vim: Normal/.test(footer)
      ? 'normal'
      : /\bINSERT\b|Vim: Insert/.test(footer)
        ? 'insert'
        : undefined,
    side: left > 0 || /\bSide from\b/.test(footer),
  };
}

/** Codex is asking something that the user has to answer. */
export function showsDialog(screen: Screen): boolean {
  return !readComposer(screen) && screen.rows.some(row => DIALOG_HINT.test(row));
}

/** The command that Enter would run from Codex's own pop-up list. */
export function highlightedCommand(screen: Screen, composer: Composer): string | undefined {
  const rows = screen.rows.slice(Math.max(0, composer.top - 10), composer.top);
  return rows.map(row => /^› (\/[\w-]+) {2}/.exec(row)?.[1]).findLast(Boolean);
}

/** How often the screen says that `/delete` failed. */
export function refusedDeletions({ rows }: Screen): number {
  return rows.join(' ').split(/Failed to delete current thread/).length - 1;
}

export function backgroundCommands({ rows }: Screen): number {
  return Number(rows.map(row => /(\d+) background terminals? running/.exec(row)?.[1]).findLast(Boolean) ?? 0);
}
