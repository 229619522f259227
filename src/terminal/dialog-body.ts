import type { Question, Section } from './dialog.js';
import { clip, clipStart, hang, indent, widthOf, wrap } from './layout.js';
import { grouped, type Line, type Style } from './text.js';

const MOST_ROWS_A_SECTION = 12;
// What cannot come back gets these before any other list gets its second.
const LEAST_LOST_ROWS = 4;
const ITEM_INDENT = '    ';

/** The sign carries the meaning where there is no colour. */
const TONES: Record<NonNullable<Section['tone']>, { sign: string; style: Style }> = {
  lost: { sign: '!', style: 'danger' },
  goes: { sign: '-', style: 'warning' },
  returns: { sign: '+', style: 'added' },
  stays: { sign: '=', style: 'accent' },
};

type Item = Section['items'][number];

/** A row of the full list, laid out only when it is in view. */
export type BodyRow = () => Line;

/**
 * The sections and remarks in `height` rows. Every heading and all advice come first; the lists share what is left.
 * `whole` is false if anything had to be left out.
 */
export function fitBody(
  { sections = [], remarks = [] }: Question,
  width: number,
  height: number,
): { lines: Line[]; whole: boolean } {
  const frames = sections.map(section => frameOf(section, width));
  const said = remarks.map(remark => signed(sections.length > 0 ? '•' : ' ', remark, width));
  const needs = sections.map(({ items }) => rowsNeeded(items, width));
  const fixed = frames.flatMap(({ heading, advice }) => [...heading, ...advice]).length + said.flat().length;
  const gaps = sections.length + said.length;
  const least = needs.map((need, i) => Math.min(need, sections[i]!.tone === 'lost' ? LEAST_LOST_ROWS : 1));
  const isSpaced = fixed + gaps + least.reduce((sum, rows) => sum + rows, 0) <= height;

  const shares = needs.map(() => 0);
  let spare = height - fixed - (isSpaced ? gaps : 1);
  for (const wishes of [least, needs]) {
    for (let round = 0; round < MOST_ROWS_A_SECTION; round++) {
      wishes.forEach((wish, i) => {
        if (shares[i] === round && wish > round && spare-- > 0) shares[i]++;
      });
    }
  }
  const blocks = frames.map(({ heading, advice }, i) => [
    ...heading,
    ...listItems(sections[i]!, shares[i]!, width),
    ...advice,
  ]);
  const lines = [...blocks, ...said].flatMap(block => (isSpaced ? [...block, []] : block));
  if (!isSpaced && lines.length > 0) lines.push([]);
  const whole = lines.length <= height && needs.every((need, i) => shares[i] === need);
  return { lines: lines.slice(0, Math.max(0, height)), whole };
}

/** Everything, with nothing shortened but the start of a very long name. */
export function wholeBody({ sections = [], remarks = [] }: Question, width: number): BodyRow[] {
  const ready = (lines: Line[]): BodyRow[] => lines.map(line => () => line);
  // Wrapping is slow, and a long list has few different details.
  const detailRows = new Map<string, number>();
  const heightOf = ({ name, detail }: Item): number => {
    if (!detail || widthOf([ITEM_INDENT, name, '  ', detail]) <= width) return 1;
    return detailRows.getOrInsertComputed(detail, () => itemRows({ name, detail }, width).length);
  };
  return [
    ...sections.flatMap(section => {
      const { heading, advice } = frameOf(section, width);
      const items = section.items.flatMap((item): BodyRow[] => {
        return Array.from({ length: heightOf(item) }, (_, y) => () => itemRows(item, width, section)[y] ?? []);
      });
      return [...ready([...heading, ...advice]), ...items, () => []];
    }),
    ...ready(remarks.flatMap(remark => [...signed('•', remark, width), []])),
  ];
}

const signed = (sign: string, text: string, width: number, style?: Style): Line[] =>
  hang([`${sign} `, style], wrap(text, width - 2, style));

function frameOf({ heading, tone, advice }: Section, width: number): { heading: Line[]; advice: Line[] } {
  const { sign = ' ', style = undefined } = tone ? TONES[tone] : {};
  return {
    heading: signed(sign, heading, width, style),
    advice: advice ? indent(wrap(advice, width - ITEM_INDENT.length, 'bold'), ITEM_INDENT) : [],
  };
}

function rowsNeeded(items: Item[], width: number): number {
  return items.length > MOST_ROWS_A_SECTION ? Infinity : items.flatMap(item => itemRows(item, width)).length;
}

function itemRows({ name, detail }: Item, width: number, section?: Section): Line[] {
  const room = width - ITEM_INDENT.length;
  const line: Line = [[clipStart(name, room), section?.tone ? undefined : 'accent']];
  if (!detail) return indent([line], ITEM_INDENT);
  const joined: Line = [...line, [`  ${detail}`, 'dim']];
  return indent(widthOf(joined) <= room ? [joined] : [line, ...indent(wrap(detail, room - 2, 'dim'))], ITEM_INDENT);
}

function listItems(section: Section, most: number, width: number): Line[] {
  const { items } = section;
  if (rowsNeeded(items, width) <= most) return items.flatMap(item => itemRows(item, width, section));
  if (most === 0) return [];
  const lines: Line[] = [];
  let shown = 0;
  for (; shown < items.length - 1; shown++) {
    const rows = itemRows(items[shown]!, width, section);
    if (lines.length + rows.length >= most) break;
    lines.push(...rows);
  }
  return [...lines, [ITEM_INDENT, ...namesInOneRow(section, shown, width - ITEM_INDENT.length)]];
}

/** As many names as fit, and a count of the rest. */
function namesInOneRow({ items, tone }: Section, from: number, width: number): Line {
  const rest = (shown: number): string => (shown < items.length ? ` and ${grouped(items.length - shown)} more` : '');
  let names = clipStart(items[from]!.name, width - rest(from + 1).length);
  let shown = from + 1;
  while (shown < items.length && widthOf([`${names}, ${items[shown]!.name}${rest(shown + 1)}`]) <= width)
    names += `, ${items[shown++]!.name}`;
  return clip(
    [
      [names, tone ? undefined : 'accent'],
      [rest(shown), 'dim'],
    ],
    width,
  );
}
