import type { BytePath } from '../base/paths.js';
import type { Actor, CaptureOptions, Moment, Taken } from '../engine/api.js';
import type { Activity } from './running-tools.js';

/** How long a command that outlives an interrupt still counts as the turn's. */
export const GRACE_MS = 60_000;

/** The snapshot taken at an Enter, until a turn claims it. */
export interface Draft {
  roots: string;
  /** None if it failed. */
  taken?: Taken;
  isCommand: boolean;
  waived: boolean;
}

export interface RecordedTurn {
  id: string;
  start?: Taken;
  /** `hooks`: one has held it, so the start is in time and each tool will be announced. `typed`: it is a `!command`. */
  guard: 'none' | 'hooks' | 'typed';
  /** `closing`: it is over, but for its sub-agents. */
  phase: 'running' | 'closing' | 'interrupted' | 'ended';
  /** The user chose to go on without snapshots. */
  waived?: boolean;
  /** A tool ran before any hook was heard, so its start must stay as it is. */
  ranUnheld?: boolean;
  bulkSaved?: boolean;
  awaitsApproval?: boolean;
}

/** What is known of one conversation. The draft is shared, since a new conversation has no id until its first turn. */
export interface Recording {
  draft?: Draft;
  turn?: RecordedTurn;
  activity: Activity;
  /** Whose the store takes the present changes to be. Undefined after a failure. */
  recorded?: Actor;
  /** Whose they really are, for the next snapshot to say. */
  correction?: Actor;
}

export interface Described {
  label?: string;
  named?: BytePath[];
}

export type RecordingEvent =
  | ({ type: 'submitted'; roots: string; isCommand: boolean; sweep: boolean; bulk: boolean } & Described)
  | { type: 'started'; turn: string; roots: string }
  | { type: 'prompt'; turn: string; roots: string; time: number; label?: string }
  | ({
      type: 'tool';
      turn: string;
      roots: string;
      time: number;
      activity: Activity;
      bulk: boolean;
      typed?: boolean;
    } & Described)
  /** `ran`: a tool did its work, as against being refused. `unannounced`: no hook told of it. */
  | { type: 'activity'; activity: Activity; time?: number; ran?: boolean; unannounced?: boolean }
  | { type: 'approval'; answered: boolean }
  /** `ranNothing`: hooks work in this conversation, so a turn that none held has run no tool. */
  | {
      type: 'ended';
      turn: string;
      activity: Activity;
      time?: number;
      interrupted?: boolean;
      label?: string;
      ranNothing?: boolean;
    }
  | { type: 'grace-over'; turn: string }
  /** Nothing of the conversation runs any more. With `claimDraft`, a draft stands for a turn that nothing reported. */
  | { type: 'stopped'; claimDraft?: boolean }
  | { type: 'taken'; moment: Moment; options: CaptureOptions; taken: Taken }
  | { type: 'failed'; moment: Moment }
  | { type: 'waived'; what: 'draft' | 'turn' };

export type Effect =
  /** With `recheck`, that follows if it relied on the watcher. */
  | { type: 'capture'; moment: Moment; options: CaptureOptions; recheck: boolean }
  /** Nothing waits for it. */
  | { type: 'amend'; id: string; fields: { turn?: string; label?: string; next?: Actor } }
  /** Checks a snapshot that relied on the watcher: soon, and at the latest before the next. */
  | { type: 'recheck'; id: string }
  | { type: 'start-grace'; turn: string };

export const NOT_RECORDED: Recording = { activity: { turns: [], agents: false }, recorded: 'user' };

/** Whose the changes are that happen now. */
export function actorOf({ turn, activity }: Recording): Actor {
  if (activity.agents) return 'turn';
  if (turn?.phase === 'running' && (turn.guard !== 'hooks' || turn.waived)) return 'turn';
  const own = activity.turns.filter(id => id === turn?.id && turn.phase !== 'ended').length;
  // With more than one tool there is no telling which of them waits.
  if (own > (turn?.awaitsApproval ? 1 : 0)) return 'turn';
  return activity.turns.length > own ? 'unsure' : 'user';
}
