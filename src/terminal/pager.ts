import { justify, keyHints, rule } from './layout.js';
import { isCancel, moved, type Panel } from './panel.js';
import { diffLine, type Line } from './text.js';

/** Scrolls through a diff. `lines` gives undefined while it is being made. */
export function diffPager(title: string, lines: () => string[] | undefined, close: () => void): Panel {
  let [top, page] = [0, 1];
  return {
    press(key) {
      if (isCancel(key) || key.name === 'enter' || key.text === 'd' || key.text === 'q') return close();
      const positions = Math.max(1, (lines()?.length ?? 0) - page + 1);
      top = moved(key.text === ' ' ? { name: 'page-down', bytes: '' } : key, top, positions, page) ?? top;
    },
    render({ columns, rows }) {
      const all = lines();
      const hints = keyHints(
        [
          ['↑/↓', 'scroll'],
          ['space', 'page'],
          ['esc', 'back'],
        ],
        columns,
      );
      page = Math.max(1, rows - hints.length - 4);
      const body: Line[] = all?.length
        ? all.slice(top, top + page).map(line => ['  ', ...diffLine(line)])
        : [[[all ? '  No file would change.' : '  Reading…', 'dim']]];
      const position: Line = all && all.length > page ? [[`${top + 1}/${all.length}`, 'dim']] : [];
      return [rule(columns), justify([[`  ${title}`, 'bold']], position, columns - 1), [], ...body, [], ...hints];
    },
  };
}
