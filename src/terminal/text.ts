/** Attributes and the terminal's own palette only, so that it reads on light and dark themes alike. */
const STYLES = {
  bold: { colour: '1', plain: '1' },
  dim: { colour: '2', plain: '2' },
  selected: { colour: '1;7', plain: '1;7' },
  accent: { colour: '36', plain: '1' },
  added: { colour: '32', plain: '' },
  removed: { colour: '31', plain: '' },
  addedWords: { colour: '32;7', plain: '7' },
  removedWords: { colour: '31;7', plain: '7' },
  danger: { colour: '1;31', plain: '1' },
  warning: { colour: '35', plain: '1' },
};

export type Style = keyof typeof STYLES;
export type Span = string | [text: string, style: Style | undefined];
export type Line = Span[];

export const textOf = (span: Span): string => (typeof span === 'string' ? span : span[0]);
export const styleOf = (span: Span): Style | undefined => (typeof span === 'string' ? undefined : span[1]);

/** Control characters, and marks that reorder text, become visible signs: they would otherwise act on the terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, character => {
    const code = character.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : '\ufffd';
  });
}

export const oneLine = (text: string): string => text.trim().replace(/\s+/g, ' ');

/** As much as a row could show. A prompt can be megabytes. */
export const labelOf = (text: string): string => oneLine(text.trimStart().slice(0, 1000));

/** Enough to know a prompt by, within a sentence. */
export function shortLabel(text: string, most = 40): string {
  const characters = [...labelOf(text)];
  return characters.length > most
    ? `${characters
        .slice(0, most - 1)
        .join('')
        .trimEnd()}…`
    : characters.join('');
}

// toLocaleString would load ICU, which is slow to start.
export const grouped = (n: number): string => String(n).replace(/\B(?=(\d{3})+$)/g, ',');

export const count = (n: number, noun: string): string => `${grouped(n)} ${noun}${n === 1 ? '' : 's'}`;

/** The only way from text to escape sequences. */
export function paint(line: Line, styled = true): string {
  const palette = process.env.NO_COLOR ? 'plain' : 'colour';
  const painted = line.map(span => {
    const style = styled ? styleOf(span) : undefined;
    const code = style && STYLES[style][palette];
    return code ? `\x1b[${code}m${printable(textOf(span))}\x1b[0m` : printable(textOf(span));
  });
  return painted.join('');
}
