import type { Key } from './keys.js';
import { clipStart, restyle, wrap } from './layout.js';
import { List } from './list.js';
import { Latest, type Loader } from './loading.js';
import type { PickerSource, Preview, PreviewRow, Ticks } from './picker-model.js';
import { grouped, type Line } from './text.js';

/** The lower half of the picker: what the selected rewind would do to each file, and the user's ticks. */
export class PickerFiles {
  private ticks: Ticks = {};
  /** Every file is unticked unless ticked since, also on rows that have not been looked at yet. */
  private cleared = false;
  private revision = 0;
  private shown: { snapshot: string; summary: string } | undefined;
  private readonly list = new List<PreviewRow>();
  private readonly previews: Latest<Preview>;

  constructor(
    private readonly source: PickerSource,
    loader: Loader,
  ) {
    this.previews = new Latest(loader);
  }

  hasRows(snapshot: string | undefined): boolean {
    return this.shown !== undefined && this.shown.snapshot === snapshot && this.list.items.length > 0;
  }

  get isCleared(): boolean {
    return this.cleared;
  }

  /** Undefined if the files were all unticked and this snapshot's have yet to be listed. */
  ticksFor(snapshot: string | undefined): Ticks | undefined {
    return this.cleared && snapshot && this.shown?.snapshot !== snapshot ? undefined : this.ticks;
  }

  /** Unticks everything, or if that was done last, goes back to the ticks that the picker opened with. */
  toggleAll(): void {
    [this.cleared, this.ticks] = [!this.cleared, {}];
    this.untickNew(this.list.items);
    this.revision++;
  }

  press(key: Key): void {
    const file = this.list.selected;
    if (key.text !== ' ' || file?.ticked === undefined) return this.list.press(key);
    this.ticks = { ...this.ticks, [file.path]: !(this.ticks[file.path] ?? file.ticked) };
    this.revision++;
  }

  render(
    snapshot: string,
    describe: (summary: string) => string,
    { width, height, focused }: { width: number; height: number; focused: boolean },
  ): Line[] {
    const error = this.load(snapshot);
    if (error) return wrap(error, width, 'warning');
    // While a tick is being planned, the previous list stays up.
    if (this.shown?.snapshot !== snapshot) return [[['Looking at the files…', 'dim']]];
    const summary = wrap(describe(this.shown.summary), width, 'dim');
    const [room, total] = [height - summary.length, this.list.items.length];
    const visible = this.list.window(total > room ? room - 1 : room);
    const lines = visible.map(({ item, selected }) => {
      const line = this.renderFile(item, width);
      return selected && focused ? restyle(line, 'selected') : line;
    });
    const below = total - (visible.at(-1)?.index ?? -1) - 1;
    return [...summary, ...lines, below > 0 ? [[`    and ${grouped(below)} more`, 'dim']] : []];
  }

  /** Gives the error, if there is one. */
  private load(snapshot: string): string | undefined {
    const loaded = this.previews.get(`${this.revision} ${snapshot}`, async () => {
      const preview = await this.source.preview(snapshot, this.ticks);
      return this.untickNew(preview.rows) ? this.source.preview(snapshot, this.ticks) : preview;
    });
    if (loaded?.value) {
      this.list.replace(loaded.value.rows, this.shown?.snapshot === snapshot ? this.list.at : 0);
      this.shown = { snapshot, summary: loaded.value.summary };
    }
    return loaded?.error;
  }

  private untickNew(rows: readonly PreviewRow[]): boolean {
    if (!this.cleared) return false;
    const unseen = rows.filter(row => row.ticked !== undefined && this.ticks[row.path] === undefined);
    if (unseen.length > 0) this.ticks = { ...this.ticks, ...Object.fromEntries(unseen.map(row => [row.path, false])) };
    return unseen.length > 0;
  }

  private renderFile({ path, name, verb, style, detail, ticked }: PreviewRow, width: number): Line {
    const box = (this.ticks[path] ?? ticked) ? '[x]' : '[ ]';
    return [
      [`${ticked === undefined ? ' ! ' : box} `, 'dim'],
      [`${verb} `.padEnd(8), style],
      clipStart(name, width - 12),
      [detail ? `  ${detail}` : '', 'dim'],
    ];
  }
}
