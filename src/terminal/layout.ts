import stringWidth from 'string-width';
import { printable, styleOf, textOf, type Line, type Span, type Style } from './text.js';

let segmenter: Intl.Segmenter | undefined;

export const widthOf = (line: Line): number =>
  line.reduce((sum, span) => sum + stringWidth(printable(textOf(span))), 0);

/** Splits after as many whole characters as fit. */
function split(text: string, width: number): [string, string] {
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
    const [head, rest] = split(textOf(span), width - 1 - widthOf(clipped));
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

export const indent = (lines: Line[], by = '  '): Line[] => lines.map(line => [by, ...line]);

/** The row of keys under a panel, as Codex writes it. */
export function keyHints(hints: [key: string, meaning: string][], width: number): Line[] {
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

/** The first index of a window of `size` that holds `selected` and moves as little as it can. */
export function scrollTo(selected: number, first: number, size: number, count: number): number {
  return Math.max(0, Math.min(Math.max(first, selected - size + 1), selected, count - size));
}
