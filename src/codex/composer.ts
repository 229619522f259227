// Codex's state is read from where things stand and how they are styled. The words on the screen are mostly the
// model's or the user's, and can be anything.
import type { Cell, Screen } from '../terminal/mirror.js';

export interface Composer {
  /** As far as it is visible, with a newline where it wraps. A shell command starts with `!`. */
  text: string;
  /** The rows it spans, with the rules around it if there are any. */
  top: number;
  bottom: number;
  /** The columns of its pane. */
  left: number;
  right: number;
  vim: 'normal' | 'insert' | undefined;
  /** It belongs to a side conversation. */
  side: boolean;
  /** Something lies over it, which may be what Enter acts on. */
  covered: boolean;
}

/** How a composer that is drawn in some new way was seen to begin. */
export interface Look {
  mark: Cell;
  /** The columns from the mark to the text. */
  indent: number;
  /** The columns from the pane's edge to the mark. */
  margin: number;
}

interface Pane {
  left: number;
  right: number;
}

const MARKS = ['›', '»', '!'];
const RULE = /^─{8,}/;
const SCROLL_ARROW = / {2,}[↑↓]$/;
const HINT = /\benter (to )?(submit|select|confirm|save|continue)\b|\besc (to )?(go )?(back|cancel|close)\b/i;
// The most rows that Codex's list of commands takes, and that it puts between its other lines and the composer.
const [POPUP_ROWS, STATUS_ROWS] = [10, 3];

const isBlank = (cell: Cell | undefined): boolean => (cell?.char ?? ' ') === ' ';
const isBold = (cell: Cell): boolean => cell.bold && !cell.dim;

/** The composer, if it has the keyboard. Anything unfamiliar gives undefined, and then nothing may be typed. */
export function readComposer(screen: Screen, look?: Look): Composer | undefined {
  if (!screen.cursor.visible) return undefined;
  const pane = paneOfCursor(screen);
  // The Command Center leaves a column free beside its divider. A side conversation's pane does not.
  for (const margin of pane.left > 0 ? [0, 1] : [0]) {
    const left = pane.left + margin;
    const first = firstRow(screen, left, 2);
    const [mark, gap] = first === undefined ? [] : screen.cells(first).slice(left);
    // A sent prompt's mark is dim, a text field's is not bold, and a menu's is inverse.
    if (mark && MARKS.includes(mark.char) && isBold(mark) && !mark.inverse && isBlank(gap))
      return composerAt(screen, { left, right: pane.right }, first!, pane.left > 0 && margin === 0);
  }
  return look && !showsDialog(screen) ? composerLike(screen, pane, look) : undefined;
}

/** The look of the text field in which `typed` stands just before the cursor. */
export function lookAround(screen: Screen, typed: string): Look | undefined {
  const { cursor } = screen;
  const { left } = paneOfCursor(screen);
  const start = cursor.x - typed.length;
  if (!cursor.visible || start < left || textOf(screen, cursor.y, { left: start, right: cursor.x }) !== typed.trimEnd())
    return undefined;
  const lead = screen.cells(cursor.y).slice(left, start);
  const margin = lead.findLastIndex(cell => !isBlank(cell));
  return margin < 0 ? undefined : { mark: lead[margin]!, margin, indent: lead.length - margin };
}

/** With no composer in sight: the last row tells which keys answer or close something. */
export function showsDialog(screen: Screen): boolean {
  const y = screen.rows.findLastIndex(Boolean);
  if (y < 0 || (y === screen.cursor.y && screen.cursor.visible)) return false;
  const keys = textOf(screen, y, { left: 0, right: Infinity }, isBold);
  return /\b(enter|esc)\b/i.test(keys) || (!screen.cursor.visible && HINT.test(screen.rows[y]!));
}

/** What the composer's pane shows, without the panes beside it. */
export const rowsOfPane = (screen: Screen, composer: Composer): string[] =>
  screen.rows.map((_, y) => textOf(screen, y, composer));

/** The command that Enter would run from Codex's own pop-up list. */
export function highlightedCommand(screen: Screen, composer: Composer): string | undefined {
  return rowsAbove(screen, composer, POPUP_ROWS)
    .filter(y => screen.cells(y)[composer.left]?.inverse)
    .map(y => /^\S (\/[\w-]+)(?: {2}|$)/.exec(textOf(screen, y, composer))?.[1])
    .find(Boolean);
}

export function backgroundCommands(screen: Screen, composer: Composer): number {
  const counts = rowsAbove(screen, composer, STATUS_ROWS)
    .filter(y => textOf(screen, y, composer, cell => !cell.dim || cell.italic) === '')
    .map(y => /^ {2}(\d+) background terminal/.exec(textOf(screen, y, composer))?.[1]);
  return Number(counts.find(Boolean) ?? 0);
}

/** The rows on which a line of Codex's own begins with `words`. Replies and prompts are indented after their first. */
export function rowsSaying(screen: Screen, words: string): number[] {
  const pane = paneOfCursor(screen);
  const begins = (y: number): boolean =>
    textOf(screen, y, pane)
      .replace(/^ ?\S /, '')
      .startsWith(words);
  return [...screen.rows.keys()].filter(y => screen.rows[y]!.includes(words) && begins(y));
}

/** With no composer in sight: another process holds the thread's writer lock. */
export function showsLockedThread({ rows, cursor }: Screen): boolean {
  return (
    !cursor.visible &&
    rows
      .filter(Boolean)
      .slice(-4)
      .some(row => /🔒 +This conversation is open in/.test(row))
  );
}

function composerAt(screen: Screen, pane: Pane, first: number, inSidePane: boolean): Composer {
  const { cursor, rows } = screen;
  const rowAt = (y: number): string => (y >= 0 && y < rows.length ? textOf(screen, y, pane) : '');
  const ruled = RULE.test(rowAt(first - 1));
  let last = cursor.y;
  while (last + 1 < rows.length && (rowAt(last + 1).startsWith('  ') || (ruled && rowAt(last + 1) === ''))) last++;

  const body = { left: pane.left + 2, right: pane.right };
  const lines = range(first, last + 1).map(y => textOf(screen, y, body, cell => !cell.dim).replace(SCROLL_ARROW, ''));
  const footer = range(last + 1, rows.length);
  return {
    ...pane,
    text: (rowAt(first).startsWith('!') ? '!' : '') + lines.join('\n'),
    top: first - Number(ruled),
    bottom: Math.min(rows.length - 1, last + Number(ruled)),
    vim: vimMode(screen, footer.map(rowAt).findLast(Boolean) ?? ''),
    side: inSidePane || footer.some(y => /\bSide\b/.test(textOf(screen, y, pane, isBold))),
    covered: ruled && [first - 1, last + 1].some(y => /[^─]/.test(rowAt(y))),
  };
}

/** Its placeholder may look like a draft, so only what stands before the cursor counts. */
function composerLike(screen: Screen, pane: Pane, { mark, margin, indent }: Look): Composer | undefined {
  const left = pane.left + margin;
  const first = firstRow(screen, left, indent);
  const found = first === undefined ? undefined : screen.cells(first)[left];
  if (first === undefined || found?.char !== mark.char || found.bold !== mark.bold || found.dim !== mark.dim)
    return undefined;
  const { x, y: last } = screen.cursor;
  const lines = range(first, last + 1).map(y =>
    textOf(screen, y, { left: left + indent, right: y === last ? x : pane.right }),
  );
  const rest = { vim: undefined, side: false, covered: false };
  return { ...rest, text: lines.join('\n'), top: first, bottom: last, left, right: pane.right };
}

/** Where the text with the cursor in it begins. A dim label on the way is a search field's, below the composer. */
function firstRow(screen: Screen, left: number, indent: number): number | undefined {
  if (screen.cursor.x < left + indent) return undefined;
  for (let y = screen.cursor.y; y >= 0; y--) {
    const cells = screen.cells(y);
    if (!cells.slice(left, left + indent).every(isBlank)) return y;
    if (cells[left + indent]?.dim && !isBlank(cells[left + indent])) return undefined;
  }
  return undefined;
}

/** Only insert mode has a cursor of its own. The label alone will not do: it shares a row with the status items. */
function vimMode({ cursor }: Screen, lastRow: string): Composer['vim'] {
  if (cursor.bar === 'now') return 'insert';
  return cursor.bar === 'earlier' && /\bNORMAL\b|Vim: Normal/.test(lastRow) ? 'normal' : undefined;
}

/** Dividers are dim, and a draft never is. */
function paneOfCursor(screen: Screen): Pane {
  const cells = screen.cells(screen.cursor.y);
  const dividers = [...cells.keys()].filter(x => cells[x]!.char === '│' && cells[x]!.dim);
  return {
    left: (dividers.findLast(x => x < screen.cursor.x) ?? -1) + 1,
    right: dividers.find(x => x >= screen.cursor.x) ?? cells.length,
  };
}

/** The nearest rows that hold anything, nearest first. */
function rowsAbove(screen: Screen, composer: Composer, count: number): number[] {
  return range(0, composer.top)
    .filter(y => textOf(screen, y, composer) !== '')
    .slice(-count)
    .reverse();
}

function textOf(screen: Screen, y: number, { left, right }: Pane, shows?: (cell: Cell) => boolean): string {
  if (screen.rows[y] === '') return '';
  const cells = screen.cells(y).slice(left, right);
  return cells
    .map(cell => (!shows || shows(cell) ? cell.char : ' '))
    .join('')
    .trimEnd();
}

const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, i) => from + i);
