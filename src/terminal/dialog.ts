import { clipStart, indent, keyHints, rule, widthOf, wrap } from './layout.js';
import { isCancel, moved, type PanelFactory } from './panel.js';
import type { Line } from './text.js';

export interface Section {
  heading: string;
  items: { name: string; detail?: string }[];
}

export interface Question {
  title: string;
  /** Files come before remarks. */
  sections?: Section[];
  remarks?: string[];
  /** The first is the safe one. */
  choices: string[];
}

/** Gives the index of the choice. */
export function dialog({ title, sections = [], remarks = [], choices }: Question): PanelFactory<number> {
  return host => {
    let selected = 0;
    return {
      press(key) {
        const typed = Number(key.text) - 1;
        if (isCancel(key)) host.finish(undefined);
        else if (key.name === 'enter') host.finish(selected);
        else selected = choices[typed] ? typed : (moved(key, selected, choices.length, 1) ?? selected);
      },
      render({ columns, rows }) {
        const width = columns - 4;
        const head = [rule(columns), ...indent(wrap(title, width, 'bold')), []];
        const foot: Line[] = [
          ...remarks.flatMap(remark => [...indent(wrap(remark, width)), []]),
          ...choices.map((choice, i): Line =>
            i === selected ? [[`› ${i + 1}. ${choice}`, 'selected']] : [`  ${i + 1}. ${choice}`],
          ),
          [],
          ...keyHints(
            [
              ['enter', 'select'],
              ['esc', 'cancel'],
            ],
            columns,
          ),
        ];
        const headings = sections.map(({ heading }) => indent(wrap(heading, width)));
        const room = rows - head.length - foot.length - headings.flat().length - sections.length;
        const each = Math.max(1, Math.min(12, Math.floor(room / Math.max(1, sections.length))));
        const body = sections.flatMap(({ items }, i) => [
          ...headings[i]!,
          ...indent(listItems(items, each, width - 2), '    '),
          [],
        ]);
        // On a very short screen the choices matter most.
        return [...[...head, ...body].slice(0, Math.max(2, rows - foot.length)), ...foot].slice(-rows);
      },
    };
  };
}

function listItems(items: Section['items'], most: number, width: number): Line[] {
  const shown = items.length > most ? items.slice(0, Math.max(1, most - 1)) : items;
  const lines = shown.flatMap(({ name, detail }): Line[] => {
    const line: Line = [[clipStart(name, width), 'accent']];
    if (!detail) return [line];
    return widthOf(line) + detail.length + 2 <= width
      ? [[...line, [`  ${detail}`, 'dim']]]
      : [line, [[`  ${detail}`, 'dim']]];
  });
  return shown.length < items.length ? [...lines, [[`and ${items.length - shown.length} more`, 'dim']]] : lines;
}
