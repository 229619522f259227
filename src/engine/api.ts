// All that goes into the engine or comes out of it is plain data, so that it can live in a worker.
import { CodexrError } from '../base/errors.js';
import type { BytePath } from '../base/paths.js';
import type { Progress } from '../base/progress.js';
import type { Conversation } from '../history/lineage.js';
import type { Recovery } from '../restore/journal.js';
import type { Choices, Goal, Plan, PlannedPath } from '../restore/plan.js';
import type { Limits } from '../scan/scope.js';
import type { Actor, Coverage } from '../store/records.js';

export type { Conversation } from '../history/lineage.js';
export type { Family } from '../history/retention.js';
export type { Recovery } from '../restore/journal.js';
export type { Choices, GitFinding, Goal, Obstacle, Plan, PlannedPath, Why } from '../restore/plan.js';
export type { Hunk } from '../restore/text/diff.js';
export type { Entry, Reason } from '../store/entry.js';
export type { Actor, Branch, Coverage, Restore } from '../store/records.js';
export { canonical } from '../scan/expand.js';
export { isContent } from '../store/entry.js';
export { generatedFolderOf } from '../scan/scope.js';
export { POLICIES } from '../scan/reasons.js';

export interface EngineOptions {
  codexHome: string;
  home: string;
  trackHidden: boolean;
  /** Absolute native paths and globs that the agent may not read, and that are therefore never saved. */
  denied?: string[];
  env?: NodeJS.ProcessEnv;
  /** It will scan again and again, so a second thread for sweeps pays off. */
  resident?: boolean;
  /** It lives long enough to watch the workspace, and to save bulk in the background. */
  watch?: boolean;
  limits?: Partial<Limits>;
}

export interface EngineEvents {
  progress?: Progress;
  recovered?: (recovery: Recovery) => void;
  /** Another project could not be read, and the call went on without it. */
  passedOver?: (problem: string) => void;
}

/** For each of these threads, the one that Codex forked it from. */
export type ForkSources = (threads: Set<string>) => Promise<Map<string, string | undefined>>;

/** Where something happens, which also says in which project. */
export interface Place {
  roots: BytePath[];
  conversation?: Conversation;
  /** Adds to the engine's own. */
  denied?: string[];
}

/** What a snapshot is taken for. `next` and `previous` say whose the changes after and before it are. */
export type Moment = { thread?: string; keptBy?: string; next?: Actor; previous?: Actor } & (
  | { kind: 'draft'; label?: string; named?: BytePath[] }
  | { kind: 'turn'; turn: string; label?: string; named?: BytePath[]; late?: boolean }
  | { kind: 'step'; turn: string; label?: string; named?: BytePath[] }
  | { kind: 'pause'; turn: string }
  | { kind: 'end'; turn: string }
);

export interface CaptureOptions {
  sweep?: boolean;
  /** A snapshot that this one makes needless. */
  replaces?: string;
  /** The time that it stands for. Files written since stay as the snapshot before had them. */
  asOf?: number;
  /** Save large files and git's objects first, which otherwise follow in the background. */
  bulk?: boolean;
}

export interface Taken {
  id: string;
  time: number;
  swept: boolean;
  label?: string;
  late?: boolean;
}

export interface Captured extends Taken {
  coverage: Coverage;
}

export interface PlanRequest extends Choices {
  goal: Goal;
  /** The times of the conversation's turns that have no snapshots. */
  unrecorded?: number[];
  /** A sweep of so many milliseconds ago, with what the watcher has reported since, will do. */
  sweptWithin?: number;
  /** Also read every object that it would write. */
  check?: boolean;
  /** Which open files to mind: none, for a plan that is only shown, or those of processes that will not be stopped. */
  open?: 'ignore' | 'others';
}

/** How a restore is to stand in the redo stack, and where the conversation goes with it. */
export interface Passage {
  id?: string;
  /** The conversation that is current afterwards. */
  thread?: string;
  from?: string;
  /** Of a new branch: the first turn that it does not inherit. */
  beforeTurn?: string;
  kind?: 'switch';
  undoes?: string;
  told?: boolean;
}

export interface Outcome {
  paths: PlannedPath[];
  /** The snapshot of the state before. None was taken if nothing changed. */
  safety?: string;
}

export function requireApplicable({ unwritable }: Plan): void {
  if (unwritable)
    throw new CodexrError('io', `No file was changed, since their present state cannot be saved: ${unwritable}`);
}
