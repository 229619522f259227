import { CodexrError } from '../base/errors.js';
import { isMoment, turnIdOf, type Ledger } from '../history/ledger.js';
import { inBranch, inFamily, successorOf, type Belongs, type Conversation } from '../history/lineage.js';
import type { Span } from '../history/spans.js';
import type { Snapshot } from '../store/records.js';
import type { Goal, Place } from './api.js';
import type { Core } from './core.js';
import { readIn } from './lookups.js';

/** A goal in terms of history. */
export interface Reach {
  /** The earliest snapshot that matters. */
  first: Snapshot;
  conversation: Conversation | undefined;
  /** Which later snapshots are the conversation's own. */
  isOwn: Belongs;
  /** Which of the time since is to be taken back. */
  takes: (span: Span) => boolean;
  exact?: boolean;
  /** What others changed is none of its business. */
  alone?: boolean;
}

const isOurs = ({ by }: Span): boolean => by === 'turn' || by === 'restore';

/** `snapshot` is the one that the goal names, if it names one. */
export function reachOf(ledger: Ledger, goal: Goal, given: Conversation | undefined, snapshot?: Snapshot): Reach {
  const conversationAt = ({ thread, time }: Snapshot): Conversation | undefined =>
    given ?? (thread ? { thread: successorOf(ledger, thread, time) } : undefined);
  const within = (
    first: Snapshot,
    belongs: (ledger: Ledger, conversation: Conversation) => Belongs,
  ): Omit<Reach, 'takes'> => {
    const conversation = conversationAt(first);
    const isIn = conversation && belongs(ledger, conversation);
    const turn = turnIdOf(first);
    const isOwn: Belongs = other => isIn?.(other) === true || (turn !== undefined && turnIdOf(other) === turn);
    return { first, conversation, isOwn };
  };

  if (goal.kind === 'rewind') {
    if (isMoment(snapshot!)) return { ...within(snapshot, inBranch), takes: isOurs };
    return { first: snapshot!, conversation: undefined, isOwn: () => false, takes: () => true, exact: true };
  }
  if (goal.kind === 'undo') {
    const turn = ledger.turn(turnIdOf(snapshot!));
    if (!turn)
      throw new CodexrError('usage', `Snapshot ${snapshot!.id} is not a prompt's, so it has no changes to undo`);
    return {
      ...within(turn.before, inBranch),
      takes: span => span.by === 'turn' && span.turn === turn.id,
      alone: true,
    };
  }
  if (goal.kind === 'redo') {
    const first = ledger.snapshots.get(ledger.restores.get(goal.restore)?.safety ?? '');
    if (!first || first.deleted) throw new CodexrError('not-found', 'The snapshot from before that restore is gone');
    return { ...within(first, inFamily), takes: goal.sinceToo ? isOurs : span => span.restore?.id === goal.restore };
  }
  const first = partingFrom(ledger, goal.thread, given!);
  if (!first) throw new CodexrError('not-found', 'That attempt has no snapshot');
  // A restore that was made in that attempt, and did not leave it, is part of it.
  const isItsOwn = ({ restore, start }: Span): boolean => restore?.thread === goal.thread && start === first.time;
  return { ...within(first, inBranch), takes: span => isOurs(span) && !isItsOwn(span) };
}

/** Whether a switch to that attempt can be planned. */
export function hasFilesFor(core: Core, place: Place, thread: string): Promise<boolean> {
  return readIn(core, place, ({ ledger }) => partingFrom(ledger, thread, place.conversation!) !== undefined);
}

/** The snapshot at which the conversation's files were last that attempt's. */
function partingFrom(ledger: Ledger, thread: string, conversation: Conversation): Snapshot | undefined {
  const { left } = ledger.branches.get(thread) ?? {};
  const snapshots = [...ledger.snapshots.values()].filter(({ kind }) => kind !== 'draft');
  const isOwn = inBranch(ledger, conversation);
  // A move of the conversation alone took no snapshot, and the files stayed the attempt's until the next one.
  const first = left?.safety
    ? ledger.snapshots.get(left.safety)
    : (snapshots.find(one => left && one.time >= left.time && isOwn(one)) ??
      snapshots.findLast(one => one.thread === thread));
  return first?.deleted ? undefined : first;
}
