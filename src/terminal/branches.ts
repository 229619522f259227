import type { Branch, BranchesSource } from './branches-model.js';
import { diffViewer } from './diff-viewer.js';
import { clip, fill, firstRows, indent, justify, keyHints, restyle, rule, wrap, type Hint } from './layout.js';
import { List, type VisibleRow } from './list.js';
import { loaderFor, PerRow } from './loading.js';
import { isCancel, type Panel, type PanelFactory } from './panel.js';
import type { ChangeSummary } from './picker-model.js';
import { count, grouped, labelOf, type Line } from './text.js';

const LIST_ROWS = 10;
const DETAIL_ROWS = 9;
const NARROW_COLUMNS = 60;
// Deeper than this, a row shows only the innermost lines of the tree.
const MOST_LEVELS = 5;

interface TreeRow {
  branch: Branch;
  /** The tree's lines to its left. */
  lines: string;
}

/** Gives the id of the attempt to switch to. */
export function branchesView(source: BranchesSource): PanelFactory<string> {
  return host => {
    const list = new List(treeOf(source.branches));
    const latest = source.branches.filter(branch => !branch.current).sort((a, b) => b.time - a.time)[0];
    list.select(list.items.findIndex(row => row.branch === latest));
    const summaries = new PerRow<string, ChangeSummary>(loaderFor(host, source), ids => source.stats(ids));
    const mostPrompts = source.branches.reduce((most, { prompts }) => Math.max(most, prompts.length), 1);
    let viewer: Panel | undefined;

    const renderRow = ({ item: { branch, lines }, mark, selected }: VisibleRow<TreeRow>, width: number): Line => {
      const narrow = width < NARROW_COLUMNS;
      const stats = summaries.get(branch.id)?.value?.stats;
      const size: Line = [
        [`${count(branch.prompts.length, 'prompt')} · `, 'dim'],
        ...(stats ?? []),
        [stats ? ' · ' : '', 'dim'],
      ];
      const when: Line = branch.current ? [['current', 'accent']] : [[source.age(branch.time, narrow), 'dim']];
      const label: Line = branch.prompts.length > 0 ? [labelOf(branch.prompts[0]!)] : [['(no prompt yet)', 'dim']];
      const line = justify(
        [`${mark} `, [lines, 'dim'], branch.current ? ['● ', 'accent'] : ['○ ', 'dim'], ...label],
        narrow || branch.prompts.length === 0 ? when : [...size, ...when],
        width,
      );
      return selected ? restyle(line, 'selected') : line;
    };

    const renderDetail = (branch: Branch, width: number, height: number): Line[] => {
      const { value, error } = summaries.get(branch.id) ?? {};
      const names = value?.files?.length ? `: ${value.files.join(', ')}` : '';
      const changes = error
        ? firstRows(wrap(error, width, 'warning'), 2, width)
        : [clip([...(value?.stats ?? []), [names, 'accent']], width)];
      const origin = branch.shared > 0 ? `After ${count(branch.shared, 'shared prompt')}:` : 'From the start:';
      return [[[origin, 'dim']], ...promptRows(branch, height - changes.length - 1), ...changes];
    };

    return {
      press(key) {
        const branch = list.selected?.branch;
        if (viewer) viewer.press(key);
        else if (isCancel(key)) host.finish(undefined);
        else if (key.name === 'enter') host.finish(branch?.current ? undefined : branch?.id);
        else if (key.text === 'd' && branch && !branch.current)
          viewer = diffViewer(
            source.compare(branch.id),
            'read',
          )({ redraw: () => host.redraw(), finish: () => (viewer = undefined) });
        else list.press(key);
      },
      render(size) {
        if (viewer) return viewer.render(size);
        const { columns, rows } = size;
        const branch = list.selected?.branch;
        const actions: Hint[] = branch?.current
          ? [['enter', 'stay']]
          : [
              ['enter', 'switch'],
              ['d', 'compare with now'],
            ];
        const hints = keyHints([...actions, ['esc', 'cancel']], columns);
        const room = rows - hints.length - 5;
        const visible = list.window(Math.max(1, Math.min(LIST_ROWS, Math.ceil(room / 2))));
        summaries.request(visible.map(row => row.item.branch.id));
        const height = Math.min(DETAIL_ROWS, mostPrompts + 3, room - visible.length);
        return [
          rule(columns),
          justify(
            [['  Switch to another attempt', 'bold']],
            [[count(list.items.length, 'attempt'), 'dim']],
            columns - 1,
          ),
          [],
          ...visible.map(row => renderRow(row, columns - 1)),
          [],
          ...fill(branch ? indent(renderDetail(branch, columns - 3, height)) : [], height),
          [],
          ...hints,
        ];
      },
    };
  };
}

/** The first and the last tell most about an attempt, so the middle gives way. */
function promptRows({ prompts, shared }: Branch, most: number): Line[] {
  const digits = String(shared + prompts.length).length;
  const rowsOf = (from: number, to: number): Line[] =>
    prompts
      .slice(from, to)
      .map((text, i) => [[`${String(shared + from + i + 1).padStart(digits)}. `, 'dim'], labelOf(text)]);
  if (prompts.length <= most || most < 3) return rowsOf(0, Math.max(0, most));
  const head = Math.floor(most / 2);
  const hidden = prompts.length - most + 1;
  return [
    ...rowsOf(0, head),
    [[`${' '.repeat(digits)}  … ${grouped(hidden)} more`, 'dim']],
    ...rowsOf(head + hidden, Infinity),
  ];
}

/** Each attempt under the one that it came from, oldest first. It does not recurse: a chain can be thousands long. */
function treeOf(branches: Branch[]): TreeRow[] {
  const ids = new Set(branches.map(branch => branch.id));
  const children = Map.groupBy(
    branches.toSorted((a, b) => b.time - a.time),
    ({ parent }) => (parent !== undefined && ids.has(parent) ? parent : undefined),
  );
  const rows: TreeRow[] = [];
  const pending = (children.get(undefined) ?? []).map(branch => ({ branch, lines: '', below: '' }));
  for (let row = pending.pop(); row; row = pending.pop()) {
    rows.push(row);
    const trunk = row.below.slice(-2 * (MOST_LEVELS - 1));
    children.get(row.branch.id)?.forEach((branch, i) => {
      const isLast = i === 0;
      pending.push({ branch, lines: trunk + (isLast ? '└─' : '├─'), below: trunk + (isLast ? '  ' : '│ ') });
    });
  }
  return rows;
}
