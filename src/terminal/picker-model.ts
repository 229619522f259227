import type { DiffSource, UndoTicks } from './diff-model.js';
import type { Line, Style } from './text.js';

export const HALVES = ['both', 'code', 'conversation'] as const;
export type Halves = (typeof HALVES)[number];

export interface PickerPrompt {
  text: string;
  /** The start of the agent's answer. */
  reply?: string;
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

export interface Preview {
  summary: string;
  rows: PreviewRow[];
}

/** What a prompt or an attempt changed. */
export interface ChangeSummary {
  /** Such as "2 files +3 -1". */
  stats: Line;
  /** The names of the first few files. */
  files?: string[];
}

/** What the picker shows. It asks only for what is on screen. */
export interface PickerSource {
  /** Newest first. */
  prompts: PickerPrompt[];
  age(time: number, short: boolean): string;
  stats(indexes: number[]): Promise<ChangeSummary[]>;
  preview(snapshot: string, ticks: Ticks): Promise<Preview>;
  /** What the rewind would change. */
  diff(snapshot: string, ticks: Ticks): DiffSource;
  /** What that prompt changed. Without it, `c` and `u` are not offered. */
  changes?(index: number): DiffSource;
  /** The indexes of the prompts that changed a file with this lower-case text in its name. */
  promptsTouching?(text: string): Promise<number[]>;
  explain(error: unknown): string;
}

export interface Picked {
  /** Tells it from a PickedUndo. */
  action?: undefined;
  index: number;
  /** The index of the tool step to go back before, which moves the files only. */
  step?: number;
  halves: Halves;
  /** Ticks outlive the row that they were made on, so some may be for paths that this rewind does not touch. */
  ticks: Ticks;
}

/** The user has seen that prompt's changes, and chose to undo them alone. */
export interface PickedUndo {
  action: 'undo';
  index: number;
  ticks: UndoTicks;
}
