import type { Key } from './keys.js';
import { moved } from './panel.js';
import type { Line } from './text.js';

export interface VisibleRow<Item> {
  item: Item;
  index: number;
  selected: boolean;
  /** One column: the selection, or an arrow where more rows lie beyond the window. */
  mark: string;
}

/** A selection in a list of any length, of which only a window is ever looked at. */
export class List<Item> {
  at = 0;
  private top = 0;
  private page = 1;

  constructor(public items: readonly Item[] = []) {}

  get selected(): Item | undefined {
    return this.items[this.at];
  }

  replace(items: readonly Item[], at = 0): void {
    this.items = items;
    this.select(at);
  }

  select(at: number): void {
    this.at = Math.max(0, Math.min(this.items.length - 1, at));
  }

  press(key: Key): void {
    this.at = moved(key, this.at, this.items.length, this.page) ?? this.at;
  }

  /** The window holds the selection, and moves as little as it can. */
  window(size: number): VisibleRow<Item>[] {
    const { items, at } = this;
    this.page = Math.max(1, size);
    const top = Math.max(0, Math.min(Math.max(this.top, at - this.page + 1), at, items.length - size));
    this.top = top;
    const markOf = (index: number): string => {
      if (index === at) return '›';
      if (index === top && top > 0) return '↑';
      return index === top + size - 1 && index < items.length - 1 ? '↓' : ' ';
    };
    return items
      .slice(top, top + Math.max(0, size))
      .map((item, i) => ({ item, index: top + i, selected: top + i === at, mark: markOf(top + i) }));
  }
}

/** The text typed after "/". */
export class Filter {
  text = '';
  editing = false;

  /** True if the key was for the filter. Any other ends the editing, and then does what it always does. */
  press({ name, text = '' }: Key): boolean {
    if (!this.editing) return false;
    if (name === 'text') this.text += text;
    else if (name === 'backspace') this.text = [...this.text].slice(0, -1).join('');
    else if (name === 'escape') this.text = '';
    this.editing = name === 'text' || name === 'backspace';
    return this.editing || name === 'escape';
  }

  render(): Line[] {
    if (!this.editing && !this.text) return [];
    return [[['  Filter: ', 'dim'], this.text, [this.editing ? '▏' : '', 'accent']]];
  }
}
