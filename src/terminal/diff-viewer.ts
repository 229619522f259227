import type { DiffFile, DiffMode, DiffSource, LineCounts, UndoTicks } from './diff-model.js';
import { DiffPane } from './diff-pane.js';
import { fileRow } from './file-row.js';
import type { Key } from './keys.js';
import { fill, indent, justify, keyHints, restyle, rule, wrap, type Hint } from './layout.js';
import { Filter, List } from './list.js';
import { Latest, loaderFor, PerRow, type Loaded } from './loading.js';
import { isCancel, type Panel, type PanelFactory, type PanelHost } from './panel.js';
import type { Size } from './pty.js';
import { count, grouped, labelOf, type Line } from './text.js';
import { UndoChoice } from './undo-choice.js';

const SPACIOUS_ROWS = 30;

/** Gives ticks only if the user chose to undo something. */
export const diffViewer =
  (source: DiffSource, mode: DiffMode): PanelFactory<UndoTicks> =>
  host =>
    new DiffViewer(source, mode, host);

/** A list of files above the diff of the selected one. While that diff has the keys, the list shrinks to one row. */
class DiffViewer implements Panel {
  private inDiff = false;
  private choice: UndoChoice | undefined;
  private files: Loaded<DiffFile[]> | undefined;
  private undoable = 0;
  private readonly list = new List<DiffFile>();
  private readonly filter = new Filter();
  private readonly panes: Latest<DiffPane>;
  private readonly counts: PerRow<DiffFile, LineCounts>;

  constructor(
    private readonly source: DiffSource,
    private readonly mode: DiffMode,
    private readonly host: PanelHost<UndoTicks>,
  ) {
    const loader = loaderFor(host, source);
    this.panes = new Latest(loader);
    this.counts = new PerRow(loader, files => source.counts(files));
    if (mode === 'undo') this.choice = new UndoChoice();
    void source
      .files()
      .then(
        files => {
          this.files = { value: files };
          this.undoable = files.filter(file => !file.lost).length;
          this.inDiff = files.length === 1;
          this.applyFilter();
        },
        (error: unknown) => (this.files = { error: source.explain(error) }),
      )
      .then(() => host.redraw());
  }

  press(key: Key): void {
    const { choice, list, filter } = this;
    const name = key.text ?? key.name;
    if (filter.press(key)) this.applyFilter();
    else if (name === 'escape') this.back();
    else if (isCancel(key) || name === 'q' || (name === 'd' && !choice)) this.host.finish(undefined);
    else if (name === 'u' && this.offersUndo()) this.choice = new UndoChoice();
    else if (name === 'enter' && choice) this.undo(choice);
    else if (name === 'a' && choice) choice.toggleFiles(list.items);
    else if (name === ' ' && choice) this.tick(choice);
    else if (name === 'n' || name === 'p') list.select(list.at + (name === 'n' ? 1 : -1));
    else if (name === '/' && this.hasList()) [filter.editing, this.inDiff] = [true, false];
    else if (name === 'right' || name === 'enter') this.inDiff = list.selected !== undefined;
    else if (name === 'left' || name === 'tab') this.inDiff = !this.hasList() || (name === 'tab' && !this.inDiff);
    else if (this.inDiff || name === ' ') this.scroll(name);
    else list.press(key);
  }

  render({ columns, rows }: Size): Line[] {
    const head = [rule(columns), ...this.renderHead(columns - 1), ...this.filter.render()];
    if (rows >= SPACIOUS_ROWS) head.push([]);
    const hints = keyHints(this.hints(), columns);
    const room = rows - head.length - hints.length - 2;
    if (!this.list.selected)
      return [...head, ...fill([[], ...indent(this.renderNoFile(columns - 4))], room + 2), ...hints];

    const pane = this.pane();
    const visible = this.list.window(this.inDiff ? 1 : Math.max(1, Math.floor(room / 3)));
    this.counts.request(visible.map(row => row.item));
    const list = visible.map(({ item, mark, selected }) => {
      const lead = `${this.inDiff ? ' ' : mark} ${this.choice ? `${this.choice.boxOf(item)} ` : ''}`;
      const row = fileRow(lead, item, this.counts.get(item)?.value, columns - 1);
      return selected && !this.inDiff ? restyle(row, 'selected') : row;
    });
    const height = room - list.length;
    const body = pane?.value?.render(columns, height, (heading, hunk) => this.renderHeading(heading, hunk));
    const waiting = indent(wrap(pane?.error ?? 'Reading…', columns - 4, pane ? 'warning' : 'dim'));
    const hidden = pane?.value?.hiddenHeading();
    const divider = hidden ? this.renderHeading(hidden, pane!.value!.hunk) : rule(columns);
    const more: Line = pane?.value?.hasMoreBelow ? [['  ↓ more', 'dim']] : [];
    return [...head, ...list, divider, ...fill(body ?? waiting, height), more, ...hints];
  }

  private hasList(): boolean {
    return (this.files?.value?.length ?? 0) > 1;
  }

  private offersUndo(): boolean {
    return this.mode === 'offer-undo' && !this.choice && this.undoable > 0;
  }

  /** A file that was added, removed or moved is undone whole or not at all. */
  private ticksHunks(): boolean {
    const file = this.list.selected;
    return !!this.choice && file?.change === 'changed' && !file.lost && !!this.pane()?.value?.diff.hunks.length;
  }

  private pane(): Loaded<DiffPane> | undefined {
    const file = this.list.selected;
    return file && this.panes.get(file, async () => new DiffPane(await this.source.diff(file)));
  }

  private applyFilter(): void {
    const needle = this.filter.text.toLowerCase();
    const matches = ({ name, from }: DiffFile): boolean =>
      [name, from].some(text => text?.toLowerCase().includes(needle));
    const files = this.files?.value ?? [];
    this.list.replace(needle ? files.filter(matches) : files);
  }

  private back(): void {
    if (this.inDiff && this.hasList()) this.inDiff = false;
    else if (this.filter.text) {
      this.filter.text = '';
      this.applyFilter();
    } else if (this.choice && this.mode === 'offer-undo') this.choice = undefined;
    else this.host.finish(undefined);
  }

  private undo(choice: UndoChoice): void {
    if (choice.countAmong(this.undoable) > 0) this.host.finish(choice.ticks);
  }

  private tick(choice: UndoChoice): void {
    const [file, pane] = [this.list.selected, this.pane()];
    // Until the diff is there, it is not known what a tick in it would mean.
    if (!file || (this.inDiff && !pane)) return;
    if (this.inDiff && pane?.value && this.ticksHunks())
      choice.toggleHunk(file, pane.value.hunk, pane.value.diff.hunks.length);
    else choice.toggleFiles([file]);
  }

  private scroll(name: string): void {
    const pane = this.pane()?.value;
    if (!pane) return;
    const page = Math.max(1, pane.height - 1);
    const steps: Record<string, 1 | -1> = { down: 1, j: 1, up: -1, k: -1 };
    const jumps: Record<string, number> = {
      ' ': page,
      'page-down': page,
      'page-up': -page,
      home: -Infinity,
      end: Infinity,
    };
    const step = steps[name];
    if (step && this.ticksHunks()) pane.step(step);
    // Paging reads on into the next file.
    else if (name === ' ' && !pane.hasMoreBelow) this.list.select(this.list.at + 1);
    else pane.scroll(step ?? jumps[name] ?? 0);
  }

  private renderHead(width: number): Line[] {
    const { source, choice, list } = this;
    const title = choice ? (source.undoTitle ?? source.title) : source.title;
    const position = choice
      ? `${grouped(choice.countAmong(this.undoable))} of ${count(this.undoable, 'file')}`
      : `file ${grouped(list.at + 1)} of ${grouped(list.items.length)}`;
    const head = justify([[`  ${title}`, 'bold']], list.selected ? [[position, 'dim']] : [], width);
    const lost = (this.files?.value?.length ?? 0) - this.undoable;
    const lines = [head];
    if (source.subtitle) lines.push([[`  ${labelOf(source.subtitle)}`, 'dim']]);
    if (choice && lost > 0) lines.push([[`! ${count(lost, 'file')} cannot be undone`, 'danger']]);
    return lines;
  }

  private renderNoFile(width: number): Line[] {
    if (!this.files) return [[['Reading…', 'dim']]];
    if (!this.files.value) return wrap(this.files.error, width, 'warning');
    return wrap(this.filter.text ? 'No file matches.' : (this.source.empty ?? 'No file changed.'), width, 'dim');
  }

  private renderHeading(heading: string, hunk: number): Line {
    if (!this.ticksHunks()) return [[`  ${heading}`, 'accent']];
    const text = `${this.choice!.hasHunk(this.list.selected!, hunk) ? '[x]' : '[ ]'} ${heading}`;
    return this.inDiff && hunk === this.pane()?.value?.hunk ? [[`› ${text} `, 'selected']] : [[`  ${text}`, 'accent']];
  }

  private hints(): Hint[] {
    const { choice, inDiff, filter } = this;
    const hints: Hint[] = [];
    if (filter.editing)
      return [
        ['↑/↓', 'choose'],
        ['esc', 'clear filter'],
      ];
    if (this.list.selected) {
      const ticked = choice?.countAmong(this.undoable);
      if (ticked) hints.push(['enter', 'undo']);
      if (choice) hints.push(['space', 'tick'], ['a', 'all/none']);
      else hints.push(['↑/↓', inDiff ? 'scroll' : 'file'], ['space', 'page']);
      if (!inDiff) hints.push(['→', choice ? 'single changes' : 'open'], ['/', 'filter']);
      else if (this.hasList()) hints.push(['n/p', 'next/previous file']);
      if (this.offersUndo()) hints.push(['u', 'undo']);
    }
    const leaves = this.mode === 'undo' && !(inDiff && this.hasList());
    return [...hints, ['esc', leaves ? 'cancel' : 'back']];
  }
}
