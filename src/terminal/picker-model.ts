import type { Line, Style } from './text.js';

export const HALVES = ['both', 'code', 'conversation'] as const;
export type Halves = (typeof HALVES)[number];

export interface PickerPrompt {
  text: string;
  time: number;
  /** The id of the snapshot before it. Without one, only the conversation can move. */
  snapshot?: string;
  late?: boolean;
  steps: { text: string; snapshot: string }[];
}

export interface PreviewRow {
  /** Its key among the ticks. */
  path: string;
  name: string;
  verb: string;
  style: Style;
  detail?: string;
  /** Undefined where the user has no say. */
  ticked?: boolean;
}

export type Ticks = Record<string, boolean>;

/** What the picker shows. It asks only for what is on screen. */
export interface PickerSource {
  /** Newest first. */
  prompts: PickerPrompt[];
  age(time: number, short: boolean): string;
  stats(indexes: number[]): Promise<Line[]>;
  preview(snapshot: string, ticks: Ticks): Promise<{ summary: string; rows: PreviewRow[] }>;
  diff(snapshot: string, ticks: Ticks): Promise<string[]>;
  explain(error: unknown): string;
}

export interface Picked {
  index: number;
  /** The index of the tool step to go back before, which moves the files only. */
  step?: number;
  halves: Halves;
  ticks: Ticks;
}

/** Loads one value at a time, always the one asked for last, so that scrolling fast leaves no backlog. */
export class Latest<Value> {
  private loaded: { key: string; value: Value } | undefined;
  private loading = false;

  constructor(private readonly changed: () => void) {}

  get(key: string, load: () => Promise<Value>): Value | undefined {
    if (this.loaded?.key === key) return this.loaded.value;
    if (!this.loading) {
      this.loading = true;
      void load().then(value => {
        [this.loaded, this.loading] = [{ key, value }, false];
        this.changed();
      });
    }
    return undefined;
  }
}
