import type { DiffMode, DiffSource } from './diff-model.js';
import { diffViewer } from './diff-viewer.js';
import type { Key } from './keys.js';
import { fill, indent, justify, keyHints, rule, widthOf, wrap, type Hint } from './layout.js';
import { loaderFor } from './loading.js';
import { isCancel, type Panel, type PanelFactory, type PanelHost } from './panel.js';
import { PickerFiles } from './picker-files.js';
import { HALVES, type Halves, type Picked, type PickedUndo, type PickerSource } from './picker-model.js';
import { PickerRows, type Row } from './picker-rows.js';
import type { Size } from './pty.js';
import type { Line, Span } from './text.js';

const LIST_ROWS = 8;
const FILE_ROWS = 6;

export const picker =
  (source: PickerSource, halves: Halves): PanelFactory<Picked | PickedUndo> =>
  host =>
    new Picker(source, host, halves);

class Picker implements Panel {
  private inFiles = false;
  private viewer: Panel | undefined;
  private readonly rows: PickerRows;
  private readonly files: PickerFiles;

  constructor(
    private readonly source: PickerSource,
    private readonly host: PanelHost<Picked | PickedUndo>,
    private halves: Halves,
  ) {
    this.rows = new PickerRows(source, loaderFor(host, source));
    this.files = new PickerFiles(source, loaderFor(host, source));
  }

  press(key: Key): void {
    const { rows, files } = this;
    const [name, row] = [key.text ?? key.name, rows.selected];
    if (this.viewer) this.viewer.press(key);
    else if (rows.filter.press(key)) rows.rebuild();
    else if (isCancel(key)) this.back(key);
    else if (name === 'tab') this.halves = HALVES[(HALVES.indexOf(this.halves) + 1) % HALVES.length]!;
    else if (name === '/') [rows.filter.editing, this.inFiles] = [true, false];
    else if (!row) return;
    else if (name === 'enter') this.rewind(row);
    else if (name === 'd') this.showRewind(row);
    else if (name === 'c' || name === 'u') this.showChanges(row, name === 'u' ? 'undo' : 'offer-undo');
    else if (name === 'f') this.inFiles = !this.inFiles && files.hasRows(this.snapshot());
    else if (name === 'a' && files.hasRows(this.snapshot())) files.toggleAll();
    else if (this.inFiles) files.press(key);
    else rows.press(key);
    this.inFiles &&= this.snapshot() !== undefined;
  }

  render(size: Size): Line[] {
    if (this.viewer) return this.viewer.render(size);
    const { columns } = size;
    const head = [rule(columns), ...this.renderHead(columns), ...this.rows.filter.render(), []];
    const hints = keyHints(this.hints(), columns);
    const room = size.rows - head.length - hints.length - 3;
    const listRows = Math.max(1, Math.min(LIST_ROWS, Math.ceil(room / 2)));
    const fileRows = Math.max(0, Math.min(this.inFiles ? FILE_ROWS * 2 : FILE_ROWS, room - listRows));
    const list = this.rows.render(columns - 1, listRows, this.inFiles ? 'bold' : 'selected');
    const preview = fill(indent(this.renderPreview(columns - 3, fileRows + 1)), fileRows + 1);
    return [...head, ...list, [], ...preview, [], ...hints];
  }

  private back(key: Key): void {
    const { filter } = this.rows;
    if (key.name === 'ctrl-c' || (!this.inFiles && !filter.text)) return this.host.finish(undefined);
    if (!this.inFiles) {
      filter.text = '';
      this.rows.rebuild(this.rows.selected);
    }
    this.inFiles = false;
  }

  private rewind(row: Row): void {
    const ticks = this.files.ticksFor(this.snapshot());
    if (ticks) this.host.finish({ ...row, halves: row.step === undefined ? this.halves : 'code', ticks });
  }

  private showRewind(row: Row): void {
    const snapshot = this.snapshot();
    const ticks = this.files.ticksFor(snapshot);
    if (snapshot && ticks) this.view(row, this.source.diff(snapshot, ticks), 'read');
  }

  private showChanges(row: Row, mode: DiffMode): void {
    if (this.hasChanges()) this.view(row, this.source.changes!(row.index), mode);
  }

  private view({ index }: Row, source: DiffSource, mode: DiffMode): void {
    this.viewer = diffViewer(
      source,
      mode,
    )({
      redraw: () => this.host.redraw(),
      finish: ticks => {
        this.viewer = undefined;
        if (ticks) this.host.finish({ action: 'undo', index, ticks });
      },
    });
  }

  private hasChanges(): boolean {
    return !!this.source.changes && !!this.source.prompts[this.rows.selected?.index ?? -1]?.snapshot;
  }

  /** Of the selected row, if the files are to move. */
  private snapshot(): string | undefined {
    const { index = -1, step } = this.rows.selected ?? {};
    const prompt = this.source.prompts[index];
    if (step !== undefined) return prompt?.steps[step]?.snapshot;
    return this.halves === 'conversation' ? undefined : prompt?.snapshot;
  }

  private renderHead(columns: number): Line[] {
    const title: Line = [['  Rewind to before a prompt', 'bold']];
    const tabs = HALVES.map((half): Span => (half === this.halves ? [`[${half}]`, 'accent'] : [` ${half} `, 'dim']));
    return widthOf([...title, ...tabs]) < columns - 2 ? [justify(title, tabs, columns - 1)] : [title, ['  ', ...tabs]];
  }

  private renderPreview(width: number, height: number): Line[] {
    const [row, snapshot, { halves }] = [this.rows.selected, this.snapshot(), this];
    if (!row) return [];
    if (!snapshot) {
      const why = halves === 'conversation' ? '' : 'This prompt has no snapshot. ';
      const outcome =
        halves === 'code' ? 'The files cannot go back.' : 'Only the conversation moves; the files stay as they are.';
      return wrap(why + outcome, width, 'dim');
    }
    const isWhole = row.step === undefined;
    const scope = isWhole && halves === 'both' ? '' : 'Files only: ';
    const late = isWhole && this.source.prompts[row.index]!.late ? ' · snapshot taken after the turn began' : '';
    return this.files.render(snapshot, summary => scope + summary + late, { width, height, focused: this.inFiles });
  }

  private hints(): Hint[] {
    const rewind: Hint = ['enter', 'rewind'];
    if (this.rows.filter.editing) return [rewind, ['↑/↓', 'choose'], ['esc', 'clear filter']];
    if (this.inFiles)
      return [
        rewind,
        ['space', 'tick'],
        ['a', this.files.isCleared ? 'reset ticks' : 'untick all'],
        ['d', 'diff'],
        ['esc', 'back'],
      ];
    const alone: Hint[] = [
      ['c', 'its changes'],
      ['u', 'undo it alone'],
    ];
    return [
      rewind,
      ['d', 'diff'],
      ['f', 'files'],
      ...(this.source.changes ? alone : []),
      ['→', 'steps'],
      ['tab', 'mode'],
      ['/', 'filter'],
      ['esc', 'cancel'],
    ];
  }
}
