import { fitBody, wholeBody, type BodyRow } from './dialog-body.js';
import { fill, firstRows, hang, indent, justify, keyHints, rule, wrap, type Hint } from './layout.js';
import { List } from './list.js';
import { isCancel, moved, type Panel, type PanelFactory } from './panel.js';
import { grouped, type Line } from './text.js';

const MOST_TITLE_ROWS = 3;

export interface Section {
  heading: string;
  /** What happens to the items: 'lost' cannot come back, and 'returns' does. */
  tone?: 'lost' | 'goes' | 'returns' | 'stays';
  items: { name: string; detail?: string }[];
  /** What the user can do about them. */
  advice?: string;
}

export interface Question {
  title: string;
  /** The most important first. They come before the remarks. */
  sections?: Section[];
  remarks?: string[];
  /** The first is the safe one. */
  choices: string[];
}

/** What a panel that is built on a dialog adds below the choices. */
interface Footer {
  lines: Line[];
  hints: Hint[];
}

/** Gives the index of the choice. */
export function dialog(question: Question, footer = (): Footer => ({ lines: [], hints: [] })): PanelFactory<number> {
  return host => {
    const choices = new List(question.choices);
    let isShortened = false;
    let fullList: Panel | undefined;
    return {
      press(key) {
        const typed = Number(key.text) - 1;
        if (fullList) fullList.press(key);
        else if (isCancel(key)) host.finish(undefined);
        else if (key.name === 'enter') host.finish(choices.at);
        else if (key.text === 'l' && isShortened) fullList = fullListOf(question, () => (fullList = undefined));
        else if (choices.items[typed] !== undefined) choices.select(typed);
        else choices.press(key);
      },
      render(size) {
        if (fullList) return fullList.render(size);
        const { columns, rows } = size;
        const width = columns - 2;
        const head = [
          rule(columns),
          ...indent(firstRows(wrap(question.title, width - 2, 'bold'), MOST_TITLE_ROWS, width - 2)),
          [],
        ];
        const { lines, hints } = footer();
        const menu = renderChoices(choices, width, Math.max(1, Math.floor(rows / 3)));
        const layOut = (more: Hint[]): { lines: Line[]; whole: boolean } => {
          const foot = [
            ...menu,
            ...lines,
            [],
            ...keyHints([['enter', 'select'], ['esc', 'cancel'], ...hints, ...more], columns),
          ];
          const body = fitBody(question, width, rows - head.length - foot.length);
          // On a very short screen the choices matter most.
          return { lines: [...head, ...body.lines, ...foot].slice(-rows), whole: body.whole };
        };
        const plain = layOut([]);
        isShortened = !plain.whole;
        return isShortened ? layOut([['l', 'list everything']]).lines : plain.lines;
      },
    };
  };
}

function renderChoices(choices: List<string>, width: number, most: number): Line[] {
  return choices.window(most).flatMap(({ item, index, mark, selected }) => {
    const lead = `${mark} ${index + 1}. `;
    const style = selected ? 'selected' : undefined;
    return hang([lead, style], wrap(item, width - lead.length, style));
  });
}

function fullListOf(question: Question, close: () => void): Panel {
  let body: { columns: number; rows: BodyRow[] } = { columns: 0, rows: [] };
  let [top, page] = [0, 1];
  const positions = (): number => Math.max(1, body.rows.length - page + 1);
  return {
    press(key) {
      if (isCancel(key) || key.name === 'enter' || key.text === 'l' || key.text === 'q') return close();
      top = moved(key.text === ' ' ? { name: 'page-down', bytes: '' } : key, top, positions(), page) ?? top;
    },
    render({ columns, rows }) {
      if (body.columns !== columns) body = { columns, rows: wholeBody(question, columns - 2) };
      const hints = keyHints(
        [
          ['↑/↓', 'scroll'],
          ['space', 'page'],
          ['esc', 'back'],
        ],
        columns,
      );
      page = Math.max(1, rows - hints.length - 4);
      top = Math.min(top, positions() - 1);
      const visible = body.rows.slice(top, top + page).map(row => row());
      const position = `${grouped(top + visible.length)}/${grouped(body.rows.length)}`;
      const title = justify([[`  ${question.title}`, 'bold']], [[position, 'dim']], columns - 1);
      return [rule(columns), title, [], ...fill(visible, page), [], ...hints];
    },
  };
}
