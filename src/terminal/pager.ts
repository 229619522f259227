import { justify, keyHints, rule } from './layout.js';
import { isCancel, moved, type Panel } from './panel.js';
import { diffLine, type Line } from './text.js';

/** Of each file's header only the line that names it stays, with a gap above. */
export function withShortHeaders(diff: string[]): string[] {
  let inHeader = false;
  const lines = diff.flatMap(line => {
    inHeader = line.startsWith('diff --git ') || (inHeader && !line.startsWith('@@'));
    if (line.startsWith('diff --git ')) return ['', line];
    return inHeader && /^(---|\+\+\+) /.test(line) ? [] : [line];
  });
  return lines.slice(1);
}

function pagerLine(line: string): Line {
  const name = /^diff --git "?a\/(.*?)"? "?b\/\1"?$/.exec(line)?.[1];
  if (name !== undefined) return [[Buffer.from(name, 'latin1').toString(), 'bold']];
  return /^(new|old|deleted) (file )?mode /.test(line) ? [[line, 'dim']] : diffLine(line);
}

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
        ? all.slice(top, top + page).map(line => ['  ', ...pagerLine(line)])
        : [[[all ? '  No file would change.' : '  Reading…', 'dim']]];
      const position: Line = all && all.length > page ? [[`${top + 1}/${all.length}`, 'dim']] : [];
      return [rule(columns), justify([[`  ${title}`, 'bold']], position, columns - 1), [], ...body, [], ...hints];
    },
  };
}
