import type { Key } from './keys.js';
import { clipStart, indent, justify, keyHints, rule, scrollTo, widthOf, wrap } from './layout.js';
import { diffPager, withShortHeaders } from './pager.js';
import { isCancel, moved, type Panel, type PanelFactory, type PanelHost } from './panel.js';
import {
  HALVES,
  Latest,
  type Halves,
  type Picked,
  type PickerSource,
  type PreviewRow,
  type Ticks,
} from './picker-model.js';
import type { Size } from './pty.js';
import { oneLine, textOf, type Line } from './text.js';

const LIST_ROWS = 8;
const FILE_ROWS = 6;
const NARROW_COLUMNS = 60;

interface Row {
  index: number;
  step?: number;
}

export const picker =
  (source: PickerSource, halves: Halves): PanelFactory<Picked> =>
  host =>
    new Picker(source, host, halves);

class Picker implements Panel {
  private focus: 'list' | 'filter' | 'files' = 'list';
  private filter = '';
  private expanded: number | undefined;
  private rows: Row[] = [];
  private readonly list = { at: 0, top: 0 };
  private files = { at: 0, top: 0 };
  private ticks: Ticks = {};
  private pager: Panel | undefined;
  private shown: { snapshot: string; summary: string; rows: PreviewRow[] } | undefined;
  private readonly stats = new Map<number, Line>();
  private readonly loading: {
    stats: Latest<unknown>;
    preview: Latest<{ summary: string; rows: PreviewRow[] }>;
    diff: Latest<string[]>;
  };

  constructor(
    private readonly source: PickerSource,
    private readonly host: PanelHost<Picked>,
    private halves: Halves,
  ) {
    const redraw = (): void => host.redraw();
    this.loading = { stats: new Latest(redraw), preview: new Latest(redraw), diff: new Latest(redraw) };
    this.rebuild();
  }

  press(key: Key): void {
    if (this.pager) return this.pager.press(key);
    if (this.focus === 'filter' && this.editFilter(key)) return;
    if (isCancel(key)) return this.back(key);
    const row = this.rows[this.list.at];
    if (key.name === 'enter' && row)
      return this.host.finish({ ...row, halves: row.step === undefined ? this.halves : 'code', ticks: this.ticks });
    if (key.name === 'tab') this.halves = HALVES[(HALVES.indexOf(this.halves) + 1) % HALVES.length]!;
    else if (key.text === 'd') this.openDiff();
    else if (key.text === 'f')
      this.focus = this.focus === 'list' && this.snapshot() && this.shown?.rows.length ? 'files' : 'list';
    else if (this.focus === 'files') this.pressInFiles(key);
    else if (key.text === '/') this.focus = 'filter';
    else if (row && (key.name === 'right' || key.name === 'left')) this.expand(row.index, key.name === 'right');
    else this.select(moved(key, this.list.at, this.rows.length, LIST_ROWS) ?? this.list.at);
  }

  render(size: Size): Line[] {
    if (this.pager) return this.pager.render(size);
    const { columns } = size;
    const head = [rule(columns), ...this.renderHead(columns), []];
    const hints = keyHints(this.hints(), columns);
    const room = size.rows - head.length - hints.length - 3;
    const listRows = Math.max(1, Math.min(LIST_ROWS, Math.ceil(room / 2)));
    const fileRows = Math.max(0, Math.min(this.focus === 'files' ? FILE_ROWS * 2 : FILE_ROWS, room - listRows));
    const list = this.renderList(columns - 1, listRows);
    const preview = this.renderPreview(columns - 3, fileRows).slice(0, fileRows + 1);
    // A fixed height keeps the list still while the selection moves.
    return [...head, ...list, [], ...indent(preview), ...Array<Line>(fileRows + 2 - preview.length).fill([]), ...hints];
  }

  private back(key: Key): void {
    if (key.name === 'ctrl-c' || (this.focus === 'list' && !this.filter)) return this.host.finish(undefined);
    if (this.focus !== 'files') this.setFilter('');
    this.focus = 'list';
  }

  private editFilter({ name, text }: Key): boolean {
    if (name === 'text') this.setFilter(this.filter + text!);
    else if (name === 'backspace') this.setFilter([...this.filter].slice(0, -1).join(''));
    else if (name !== 'escape') this.focus = 'list';
    return name === 'text' || name === 'backspace';
  }

  private setFilter(filter: string): void {
    this.filter = filter;
    this.rebuild();
    this.select(0, true);
  }

  private expand(index: number, open: boolean): void {
    this.expanded = open ? index : undefined;
    this.rebuild();
    this.select(
      this.rows.findIndex(row => row.index === index),
      true,
    );
  }

  private rebuild(): void {
    const needle = this.filter.toLowerCase();
    this.rows = this.source.prompts.flatMap(({ text, steps }, index): Row[] => {
      if (needle && !text.toLowerCase().includes(needle)) return [];
      return [{ index }, ...(index === this.expanded ? steps.map((_, step) => ({ index, step })) : [])];
    });
  }

  private select(at: number, rowsChanged = false): void {
    if (at === this.list.at && !rowsChanged) return;
    [this.list.at, this.ticks, this.files] = [at, {}, { at: 0, top: 0 }];
  }

  private pressInFiles(key: Key): void {
    const rows = this.shown?.rows ?? [];
    const file = rows[this.files.at];
    if (key.text === ' ' && file?.ticked !== undefined)
      this.ticks = { ...this.ticks, [file.path]: !(this.ticks[file.path] ?? file.ticked) };
    this.files.at = moved(key, this.files.at, rows.length, FILE_ROWS) ?? this.files.at;
  }

  private openDiff(): void {
    const [snapshot, { ticks, source }] = [this.snapshot(), this];
    if (!snapshot) return;
    const load = (): Promise<string[]> =>
      source.diff(snapshot, ticks).then(withShortHeaders, (error: unknown) => [source.explain(error)]);
    this.pager = diffPager(
      'What this rewind would change',
      () => this.loading.diff.get(snapshot + JSON.stringify(ticks), load),
      () => (this.pager = undefined),
    );
  }

  /** Of the selected row, if the files are to move. */
  private snapshot(): string | undefined {
    const { index = -1, step } = this.rows[this.list.at] ?? {};
    const prompt = this.source.prompts[index];
    if (step !== undefined) return prompt?.steps[step]?.snapshot;
    return this.halves === 'conversation' ? undefined : prompt?.snapshot;
  }

  private renderHead(columns: number): Line[] {
    const title: Line = [['  Rewind to before a prompt', 'bold']];
    const tabs = HALVES.map((half): Line[number] =>
      half === this.halves ? [`[${half}]`, 'accent'] : [` ${half} `, 'dim'],
    );
    const head =
      widthOf([...title, ...tabs]) < columns - 1 ? [justify(title, tabs, columns - 1)] : [title, ['  ', ...tabs]];
    return this.focus === 'filter' || this.filter
      ? [...head, [['  Filter: ', 'dim'], this.filter, [this.focus === 'filter' ? '▏' : '', 'accent']]]
      : head;
  }

  private renderList(width: number, size: number): Line[] {
    const { list, rows, source } = this;
    if (rows.length === 0) return [[['  No prompt matches.', 'dim']]];
    list.top = scrollTo(list.at, list.top, size, rows.length);
    const visible = rows.slice(list.top, list.top + size);
    this.loadStats(visible);
    const digits = String(source.prompts.length).length;
    return visible.map(({ index, step }, i): Line => {
      const prompt = source.prompts[index]!;
      const isSelected = list.top + i === list.at;
      const hidden = (i === 0 && list.top > 0 && '↑') || (i === size - 1 && list.top + size < rows.length && '↓');
      const label =
        step === undefined
          ? `${String(index + 1).padStart(digits)}. ${oneLine(prompt.text.slice(0, 1000))}`
          : `${' '.repeat(digits)}  └ ${oneLine(prompt.steps[step]!.text)}`;
      const facts = prompt.snapshot
        ? (this.stats.get(index) ?? [])
        : [['conversation only', 'warning'] as Line[number]];
      const right: Line =
        step === undefined
          ? [...facts, [`${facts.length ? ' · ' : ''}${source.age(prompt.time, width < NARROW_COLUMNS)}`, 'dim']]
          : [];
      const line = justify([`${isSelected ? '›' : hidden || ' '} ${label}`], right, width);
      return isSelected ? [[line.map(textOf).join(''), this.focus === 'files' ? 'bold' : 'selected']] : line;
    });
  }

  private loadStats(visible: Row[]): void {
    const missing = [...new Set(visible.map(row => row.index))].filter(index => !this.stats.has(index));
    if (missing.length === 0) return;
    this.loading.stats.get(missing.join(), async () => {
      // The preview of that prompt shows the cause.
      const stats = await this.source.stats(missing).catch((): Line[] => []);
      missing.forEach((index, i) => this.stats.set(index, stats[i] ?? [['unreadable', 'warning']]));
    });
  }

  private renderPreview(width: number, size: number): Line[] {
    const [row, snapshot, { source, ticks, files }] = [this.rows[this.list.at], this.snapshot(), this];
    if (!row) return [];
    if (!snapshot) {
      const why = this.halves === 'conversation' ? '' : 'This prompt has no snapshot. ';
      return wrap(
        `${why}${this.halves === 'code' ? 'The files cannot go back.' : 'Only the conversation moves; the files stay as they are.'}`,
        width,
        'dim',
      );
    }
    const load = (): ReturnType<PickerSource['preview']> =>
      source.preview(snapshot, ticks).catch((error: unknown) => ({ summary: source.explain(error), rows: [] }));
    const loaded = this.loading.preview.get(snapshot + JSON.stringify(ticks), load);
    // While a tick is being planned, the previous list stays up.
    this.shown = loaded ? { snapshot, ...loaded } : this.shown?.snapshot === snapshot ? this.shown : undefined;
    if (!this.shown) return [[['Looking at the files…', 'dim']]];
    const { rows } = this.shown;
    const late =
      row.step === undefined && source.prompts[row.index]!.late ? ' · snapshot taken after the turn began' : '';
    const summary = wrap(
      `${row.step === undefined && this.halves === 'both' ? '' : 'Files only: '}${this.shown.summary}${late}`,
      width,
      'dim',
    );
    const room = Math.max(0, size + 1 - summary.length);
    const fit = rows.length > room ? Math.max(0, room - 1) : room;
    files.top = scrollTo(files.at, files.top, fit, rows.length);
    const lines = rows
      .slice(files.top, files.top + fit)
      .map((file, i) => this.renderFile(file, width, files.top + i === files.at));
    const below = rows.length - files.top - fit;
    return [...summary, ...lines, ...(below > 0 ? [[[`    and ${below} more`, 'dim']] as Line] : [])];
  }

  private renderFile({ path, name, verb, style, detail, ticked }: PreviewRow, width: number, isCurrent: boolean): Line {
    const box = ticked === undefined ? ' ! ' : (this.ticks[path] ?? ticked) ? '[x]' : '[ ]';
    const line: Line = [
      [`${box} `, 'dim'],
      [verb.padEnd(8), style],
      clipStart(name, width - 12),
      [detail ? `  ${detail}` : '', 'dim'],
    ];
    return isCurrent && this.focus === 'files' ? [[line.map(textOf).join(''), 'selected']] : line;
  }

  private hints(): [string, string][] {
    if (this.focus === 'filter')
      return [
        ['enter', 'rewind'],
        ['↑/↓', 'choose'],
        ['esc', 'clear filter'],
      ];
    if (this.focus === 'files')
      return [
        ['enter', 'rewind'],
        ['space', 'tick'],
        ['d', 'diff'],
        ['esc', 'back'],
      ];
    return [
      ['enter', 'rewind'],
      ['d', 'diff'],
      ['f', 'files'],
      ['→', 'steps'],
      ['tab', 'mode'],
      ['/', 'filter'],
      ['esc', 'cancel'],
    ];
  }
}
