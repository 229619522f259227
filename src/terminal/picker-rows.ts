import type { Key } from './keys.js';
import { justify, restyle, widthOf } from './layout.js';
import { Filter, List } from './list.js';
import { Latest, PerRow, type Loader } from './loading.js';
import type { ChangeSummary, PickerSource } from './picker-model.js';
import { labelOf, type Line, type Style } from './text.js';

const NARROW_COLUMNS = 60;
// A prompt this short, like one that was sent twice, says little about what it did.
const SHORT_PROMPT_LENGTH = 24;
const LEAST_CLUE_COLUMNS = 8;

export interface Row {
  index: number;
  step?: number;
}

/** The upper half of the picker: the prompts that match the filter, and the steps of one of them. */
export class PickerRows {
  readonly filter = new Filter();
  private readonly list = new List<Row>();
  private expanded: number | undefined;
  /** The prompts whose files match, and the filter that they match. */
  private touching = { needle: '', indexes: new Set<number>() };
  private readonly searches: Latest<number[]>;
  private readonly summaries: PerRow<number, ChangeSummary>;
  private readonly timesSent = new Map<string, number>();

  constructor(
    private readonly source: PickerSource,
    loader: Loader,
  ) {
    this.searches = new Latest(loader);
    this.summaries = new PerRow(loader, indexes => source.stats(indexes));
    for (const label of source.prompts.map(({ text }) => labelOf(text)))
      this.timesSent.set(label, (this.timesSent.get(label) ?? 0) + 1);
    this.rebuild();
  }

  get selected(): Row | undefined {
    return this.list.selected;
  }

  press(key: Key): void {
    const index = this.selected?.index;
    if (key.name !== 'right' && key.name !== 'left') return this.list.press(key);
    this.expanded = key.name === 'right' ? index : undefined;
    this.rebuild({ index: index ?? 0 });
  }

  /** Selects the first row, unless given another. */
  rebuild(keep?: Row): void {
    const needle = this.filter.text.toLowerCase();
    const touches = (index: number): boolean => this.touching.needle === needle && this.touching.indexes.has(index);
    const rows = this.source.prompts.flatMap(({ text, steps }, index): Row[] => {
      if (needle && !touches(index) && !text.toLowerCase().includes(needle)) return [];
      return [{ index }, ...(index === this.expanded ? steps.map((_, step) => ({ index, step })) : [])];
    });
    this.list.replace(
      rows,
      rows.findIndex(row => row.index === keep?.index && row.step === keep.step),
    );
  }

  render(width: number, size: number, selectedStyle: Style): Line[] {
    const searching = this.searchFiles();
    if (!this.selected) return [[[`  ${searching ?? 'No prompt matches.'}`, 'dim']]];
    const visible = this.list.window(size);
    this.summaries.request(visible.map(row => row.item.index));
    return visible.map(({ item, mark, selected }) => {
      const line = this.renderRow(item, mark, width);
      return selected ? restyle(line, selectedStyle) : line;
    });
  }

  /** Gives what to say while the answer is missing. Rows that it adds do not move the selection. */
  private searchFiles(): string | undefined {
    const { source } = this;
    const needle = this.filter.text.toLowerCase();
    if (!needle || !source.promptsTouching || this.touching.needle === needle) return undefined;
    const found = this.searches.get(needle, () => source.promptsTouching!(needle));
    if (!found?.value) return found?.error ?? 'Looking among the file names…';
    this.touching = { needle, indexes: new Set(found.value) };
    this.rebuild(this.selected);
    return undefined;
  }

  private renderRow({ index, step }: Row, mark: string, width: number): Line {
    const { source } = this;
    const { text, steps, snapshot, time, reply } = source.prompts[index]!;
    const digits = String(source.prompts.length).length;
    if (step !== undefined)
      return justify([`${mark} ${' '.repeat(digits)}  └ ${labelOf(steps[step]!.text)}`], [], width);

    const summary = this.summaries.get(index);
    let facts: Line = summary?.value?.stats ?? [];
    // The preview of that prompt shows the cause.
    if (summary?.error) facts = [['unreadable', 'warning']];
    if (!snapshot) facts = [['conversation only', 'warning']];
    const right: Line = [...facts, [`${facts.length ? ' · ' : ''}${source.age(time, width < NARROW_COLUMNS)}`, 'dim']];
    const label = labelOf(text);
    const left: Line = [`${mark} ${String(index + 1).padStart(digits)}. ${label}`];

    const files = summary?.value?.files?.join(', ');
    const clue = files || (summary && reply && `“${labelOf(reply)}”`);
    const isVague = label.length <= SHORT_PROMPT_LENGTH || this.timesSent.get(label)! > 1;
    const fits = widthOf([...left, ...right]) + LEAST_CLUE_COLUMNS + 4 <= width;
    if (clue && fits && (isVague || this.filter.text)) left.push([` · ${clue}`, 'dim']);
    return justify(left, right, width);
  }
}
