import { overlap, type BytePath } from '../base/paths.js';
import { isSame, type Edit } from '../history/trails.js';
import type { Entry, UnknownEntry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Trees } from '../store/trees.js';
import type { Texts } from './merge-entries.js';
import type { Choices, Obstacle, Why } from './plan.js';

/** What the planner may ask of the disk. It changes nothing there. */
export interface Facts {
  /** Rules and permissions that forbid touching the path. */
  bars(path: BytePath, isFolder: boolean): boolean;
  /** The user's tools change it all the time, so their changes are neither listed nor taken back. */
  isIncidental(path: BytePath): boolean;
  /** It lies in a cache, and was saved only because a tool named a folder around that. */
  isInCache(path: BytePath): boolean;
  statOf(path: BytePath): { inode: number; born: number; stamp: string | undefined } | undefined;
  isDatabase(...entries: Entry[]): boolean;
  /** For each of these files that is open, a process that has it so. */
  holdersOf(paths: Set<BytePath>): Map<BytePath, { name: string; writes: boolean }>;
}

export interface Situation {
  trees: Trees;
  texts: Texts;
  facts: Facts;
  now: Hash;
  choices: Choices;
  /** Whether the goal is to take this edit back. */
  isGoal: (edit: Edit) => boolean;
  /** The goal is a snapshot as it stands, with no regard to authors. */
  exact: boolean;
  /** What others changed is listed. An undo has no business with it. */
  listsOthers: boolean;
  /** Paths that the planner asked to have saved, and that could not be. */
  unsavable: Set<BytePath>;
}

/** What should become of one path. The steps after `decide` revise it. */
export interface Decision {
  path: BytePath;
  edits: Edit[];
  /** Those of `edits` that are taken back. */
  taken: Edit[];
  now: Entry;
  want: Entry;
  why?: Why;
  /** The user asked for it to be restored, whatever the cost. */
  forced?: boolean;
  merged?: boolean;
  canMark?: boolean;
  holder?: string;
  /** A program changes it in the course of its work. That it stays is worth a word, but no question. */
  routine?: boolean;
  /** The state that it should have was never saved. */
  lost?: UnknownEntry;
  gap?: Obstacle;
  /** It has to be saved before it can be replaced. */
  unsaved?: boolean;
  /** A cache or new dependencies. It stays, unless it alone would keep its folder alive. */
  disposable?: boolean;
  reinstall?: boolean;
  /** It is older than the changes, and would be nowhere else afterwards. */
  onlyCopy?: boolean;
  /** `want` stands for all that the folder holds. */
  whole?: boolean;
  /** It is renamed, since the store cannot write it. */
  movesTo?: BytePath;
  movesFrom?: BytePath;
  /** It is not listed. */
  quiet?: boolean;
}

export type Decisions = Map<BytePath, Decision>;

export const changesPath = ({ path, now, want }: Decision): boolean => !isSame(path, now, want);

export function keep(decision: Decision, why: Why | undefined): void {
  Object.assign(decision, { want: decision.now, why, merged: false, unsaved: false, whole: false });
}

/** For a path that nobody changed. */
export const untouched = (path: BytePath, now: Entry): Decision => ({
  path,
  edits: [],
  taken: [],
  now,
  want: now,
  quiet: true,
});

/** As a server's log does while a command runs, with no command having named it. */
export function hasOnlyGrown({ path, taken }: Decision): boolean {
  const isNamed = taken.some(({ span }) => overlap(span.named ?? [], [path]));
  const grows = ({ before, after }: Edit): boolean =>
    before.kind === 'file' && after.kind === 'file' && after.size > before.size;
  return !isNamed && taken.every(grows);
}
