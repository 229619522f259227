import stringWidth from 'string-width';
import { printable, styleOf, textOf, type Line, type Span, type Style } from './text.js';

let segmenter: Intl.Segmenter | undefined;

export const widthOf = (line: Line): number =>
  line.reduce((sum, span) => sum + stringWidth(printable(textOf(span))), 0);

/** Splits after as many whole characters as fit. */
function split(text: string, width: number): [string, string] {
  if (/^[ -~]*$/.test(text.slice(0, width + 1)) && width >= 0) return [text.slice(0, width), text.slice(width)];
  let used = 0;
  for (const { segment, index } of (segmenter ??= new Intl.Segmenter()).segment(text)) {
    if ((used += stringWidth(segment)) > width) return [text.slice(0, index), text.slice(index)];
  }
  return [text, ''];
}

export function clip(line: Line, width: number): Line {
  // No character is longer than this, and a prompt can be megabytes.
  const bounded = line.map((span): Span => [printable(textOf(span).slice(0, Math.max(1, width) * 16)), styleOf(span)]);
  if (widthOf(bounded) <= width) return bounded;
  const clipped: Line = [];
  for (const span of bounded) {
    const [head, rest] = split(textOf(span), Math.max(0, width - 1 - widthOf(clipped)));
    clipped.push([rest ? `${head}…` : head, styleOf(span)]);
    if (rest) break;
  }
  return clipped;
}

/** Keeps the end, which for a path is the file's name. */
export function clipStart(text: string, width: number): string {
  const safe = printable(text);
  const excess = stringWidth(safe) - width;
  return excess <= 0 ? safe : `…${split(safe, excess + 2)[1]}`;
}

/** `left` gives way so that `right` can end at the margin. */
export function justify(left: Line, right: Line, width: number): Line {
  const clipped = clip(left, Math.max(1, width - widthOf(right) - 2));
  return [...clipped, ' '.repeat(Math.max(1, width - widthOf(clipped) - widthOf(right))), ...right];
}

/** Fills rows with whole items. */
function flow(items: Line[], separator: Span, width: number): Line[] {
  const rows: Line[] = [];
  for (const item of items) {
    const row = rows.at(-1);
    if (row && widthOf([...row, separator, ...item]) <= width) row.push(separator, ...item);
    else rows.push([...item]);
  }
  return rows;
}

export function wrap(text: string, width: number, style?: Style): Line[] {
  const pieces = printable(text)
    .split(' ')
    .flatMap(word => {
      const parts: string[] = [];
      for (let [head, rest] = split(word, Math.max(2, width)); ; [head, rest] = split(rest, Math.max(2, width))) {
        parts.push(head);
        if (!rest) return parts;
      }
    });
  return flow(
    pieces.map(piece => [[piece, style]]),
    [' ', style],
    width,
  );
}

/** Breaks wherever a row is full, as code must be: every space stays. */
export function fold(line: Line, width: number): Line[] {
  const rows: Line[] = [[]];
  const full = Math.max(2, width);
  let room = full;
  for (const span of line) {
    for (let rest = printable(textOf(span)); rest;) {
      let head: string;
      [head, rest] = split(rest, room);
      // One cluster of characters can be wider than a whole row.
      if (!head && room === full) [head, rest] = [rest.charAt(0), rest.slice(1)];
      rows.at(-1)!.push([head, styleOf(span)]);
      room = rest ? full : Math.max(0, room - stringWidth(head));
      if (rest) rows.push([]);
    }
  }
  return rows;
}

/** At most `most` rows, the last ending in an ellipsis if there were more. */
export function firstRows(rows: Line[], most: number, width: number): Line[] {
  if (rows.length <= most) return rows;
  return rows
    .slice(0, Math.max(0, most))
    .map((row, i) => (i === most - 1 ? clip([...row, [' …', 'dim']], width) : row));
}

/** Exactly `height` rows. A fixed height keeps a view still while its content changes. */
export const fill = (rows: Line[], height: number): Line[] =>
  Array.from({ length: Math.max(0, height) }, (_, y) => rows[y] ?? []);

export const restyle = (line: Line, style: Style): Line => [[line.map(textOf).join(''), style]];

export type Hint = [key: string, meaning: string];

export const indent = (lines: Line[], by = '  '): Line[] => lines.map(line => [by, ...line]);

/** `lead` goes before the first row, and as many spaces before the others. */
export const hang = (lead: Span, lines: Line[]): Line[] =>
  lines.map((line, i) => [i === 0 ? lead : ' '.repeat(widthOf([lead])), ...line]);

/** The row of keys under a panel, as Codex writes it. */
export function keyHints(hints: Hint[], width: number): Line[] {
  return indent(
    flow(
      hints.map(([key, meaning]) => [
        [key, 'bold'],
        [` ${meaning}`, 'dim'],
      ]),
      [' · ', 'dim'],
      width - 2,
    ),
  );
}

export const rule = (width: number): Line => [['─'.repeat(width), 'dim']];
