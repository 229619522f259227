import type { DiffSource } from './diff-model.js';
import type { ChangeSummary } from './picker-model.js';

/** One attempt: a conversation as it stood when it was left, or as it stands now. */
export interface Branch {
  id: string;
  /** The attempt that it was rewound from. */
  parent?: string;
  current: boolean;
  /** When it was last worked on. */
  time: number;
  /** How many prompts come before `prompts`. */
  shared: number;
  /** Those that tell it from the other attempts, oldest first. */
  prompts: string[];
}

/** What the branches view shows. It asks only for what is on screen. */
export interface BranchesSource {
  /** In any order. */
  branches: Branch[];
  age(time: number, short: boolean): string;
  /** What each one's `prompts` changed. */
  stats(ids: string[]): Promise<ChangeSummary[]>;
  /** From the present to that attempt. */
  compare(id: string): DiffSource;
  explain(error: unknown): string;
}
