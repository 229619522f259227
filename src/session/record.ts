import type { Actor, CaptureOptions, Moment } from '../engine/api.js';
import {
  actorOf,
  NOT_RECORDED,
  type Effect,
  type RecordedTurn,
  type Recording,
  type RecordingEvent,
} from './recording.js';

// The turn that an Enter starts is seen within milliseconds. After a longer wait its snapshot is taken again.
const DRAFT_FRESH_MS = 2000;

type EventOf<Type> = Extract<RecordingEvent, { type: Type }>;

/** A copy of the state that one event works on, and what it has called for so far. */
interface Change {
  state: Recording;
  effects: Effect[];
}

/**
 * Three sources report a turn: the Enter that submits it, Codex's hooks, and the rollout. Whichever come, it gets one
 * snapshot before it, and one each time that the workspace changes hands. Pure. An event whose capture failed can be
 * given again.
 */
export function record(before: Recording, event: RecordingEvent): Change {
  const change: Change = { state: structuredClone(before), effects: [] };
  (HANDLERS[event.type] as (change: Change, event: RecordingEvent) => void)(change, event);
  return change;
}

const HANDLERS: { [Type in RecordingEvent['type']]: (change: Change, event: EventOf<Type>) => void } = {
  submitted(change, { roots, isCommand, label, named, sweep, bulk }) {
    const { state } = change;
    if (state.turn?.phase === 'closing') end(change, state.turn);
    if (state.turn?.phase === 'interrupted') state.turn.phase = 'ended';
    state.draft = { roots, isCommand, waived: false };
    // Not every Enter starts a turn, so the time after it is the turn's only once one claims it.
    capture(change, { kind: 'draft', label, named, next: actorOf(state) }, { sweep, bulk });
  },

  started(change, { turn: id, roots }) {
    if (change.state.turn?.id === id) return;
    const turn = begin(change, id, roots);
    if (turn.start) amend(change, turn, { turn: id, next: 'turn' });
    else if (!turn.waived) capture(change, { kind: 'turn', turn: id, late: true }, { sweep: false });
  },

  prompt: (change, event) => void hold(change, event, false),

  tool(change, event) {
    const { state } = change;
    const { label, named, bulk, typed } = event;
    const turn = typed ? begin(change, event.turn, event.roots) : hold(change, { ...event, label: undefined }, true);
    resumeAfterApproval(state, true);
    state.activity = event.activity;
    // A draft from before this tool cannot be the next turn's start.
    state.draft = undefined;
    if (turn.phase === 'ended' || turn.phase === 'interrupted') turn.phase = 'closing';
    if (turn.waived) return;
    capture(
      change,
      { kind: 'step', turn: turn.id, label, named },
      { sweep: typed === true, bulk: bulk && !turn.bulkSaved },
    );
  },

  activity(change, { activity, time, ran = false, unannounced }) {
    const { state } = change;
    resumeAfterApproval(state, ran);
    if (ran && unannounced && state.turn?.guard === 'none') state.turn.ranUnheld = true;
    if (ran && unannounced && state.recorded !== 'turn')
      state.correction = state.turn?.phase === 'running' ? 'turn' : 'unsure';
    state.activity = activity;
    if (state.turn?.phase === 'closing' && !activity.agents) end(change, state.turn, { asOf: time });
    else handOver(change, { asOf: time });
  },

  approval(change, { answered }) {
    const { turn, activity } = change.state;
    if (turn?.phase !== 'running' || !activity.turns.includes(turn.id)) return;
    turn.awaitsApproval = !answered;
    handOver(change);
  },

  ended(change, { turn: id, activity, time, interrupted, label, ranNothing }) {
    const { state, effects } = change;
    const { turn } = state;
    state.activity = activity;
    if (turn?.id !== id || turn.phase !== 'running') return handOver(change, { asOf: time });
    turn.awaitsApproval = false;
    if (label && turn.start && !turn.start.label) amend(change, turn, { label });
    turn.phase = 'closing';
    if (activity.agents) return handOver(change);
    if (ranNothing && turn.guard === 'none' && !turn.waived && !turn.ranUnheld) state.correction = actorOf(state);
    const outlived = interrupted && activity.turns.includes(id);
    end(change, turn, { asOf: time }, outlived ? 'interrupted' : 'ended');
    if (outlived) effects.push({ type: 'start-grace', turn: id });
  },

  'grace-over'(change, { turn: id }) {
    const { turn } = change.state;
    if (turn?.id !== id || turn.phase !== 'interrupted') return;
    turn.phase = 'ended';
    handOver(change);
  },

  stopped(change, { claimDraft }) {
    const { state } = change;
    const { draft } = state;
    resumeAfterApproval(state, true);
    state.activity = NOT_RECORDED.activity;
    if (claimDraft && draft?.taken && !isOpen(state.turn)) {
      const turn = begin(change, draft.taken.id, draft.roots);
      amend(change, turn, { turn: turn.id, next: 'turn' });
    }
    if (state.turn && isOpen(state.turn)) end(change, state.turn, { sweep: true });
    else handOver(change, { sweep: true });
  },

  taken({ state: { draft, turn } }, { moment, options, taken }) {
    if (moment.kind === 'draft') return void (draft && (draft.taken = taken));
    if (turn && moment.kind === 'turn') turn.start = taken;
    if (turn && options.bulk) turn.bulkSaved = true;
  },

  failed({ state }, { moment }) {
    state.recorded = undefined;
    // Without its end, there is no telling a turn's changes from later ones.
    state.correction = moment.kind === 'end' ? 'unsure' : moment.previous;
    if (state.turn && moment.kind === 'turn') state.turn.guard = 'none';
  },

  waived({ state }, { what }) {
    const subject = state[what];
    if (subject) subject.waived = true;
    state.correction = what === 'turn' && state.turn?.start ? 'turn' : 'unsure';
  },
};

const isOpen = (turn: RecordedTurn | undefined): boolean => turn?.phase === 'running' || turn?.phase === 'closing';

/** Makes `id` the current turn, and gives it the draft. */
function begin(change: Change, id: string, roots: string): RecordedTurn {
  const { state } = change;
  if (state.turn?.id === id) return state.turn;
  const draft = state.draft?.roots === roots ? state.draft : undefined;
  if (state.turn && isOpen(state.turn) && !draft) end(change, state.turn);
  state.draft = undefined;
  const guard = draft?.isCommand ? 'typed' : 'none';
  return (state.turn = { id, guard, phase: 'running', start: draft?.taken, waived: draft?.waived });
}

/** At a turn's first hook nothing has run yet, so a late or stale snapshot can still be replaced. */
function hold(change: Change, event: EventOf<'prompt' | 'tool'>, mustBeSwept: boolean): RecordedTurn {
  const isNew = change.state.turn?.id !== event.turn;
  const turn = begin(change, event.turn, event.roots);
  const { start, id } = turn;
  if (isNew && start && turn.guard === 'typed') amend(change, turn, { turn: id, next: 'turn' });
  if (turn.guard !== 'none' || turn.waived) return turn;
  turn.guard = 'hooks';
  const [next, label] = [actorOf(change.state), event.label ?? start?.label];
  if (turn.ranUnheld && start) return turn;
  if (start && !start.late && event.time - start.time <= DRAFT_FRESH_MS && (start.swept || !mustBeSwept)) {
    amend(change, turn, { turn: id, label, next });
    if (!start.swept) change.effects.push({ type: 'recheck', id: start.id });
  } else {
    capture(change, { kind: 'turn', turn: id, label, next }, { sweep: mustBeSwept, replaces: start?.id });
  }
  return turn;
}

/** The wait for an approval is over, and no key was seen to end it. */
function resumeAfterApproval(state: Recording, ran: boolean): void {
  if (!state.turn?.awaitsApproval) return;
  state.turn.awaitsApproval = false;
  if (ran && state.recorded !== 'turn') state.correction = 'turn';
}

/** Takes a snapshot if the workspace has changed hands. */
function handOver(change: Change, options: CaptureOptions = {}): void {
  const { turn, recorded, correction } = change.state;
  const next = actorOf(change.state);
  if (!turn?.start || (turn.waived && isOpen(turn)) || (next === recorded && !correction)) return;
  capture(change, { kind: 'pause', turn: turn.id, next }, { sweep: false, ...options });
}

function end(
  change: Change,
  turn: RecordedTurn,
  options: CaptureOptions = {},
  phase: RecordedTurn['phase'] = 'ended',
): void {
  const { state } = change;
  turn.phase = phase;
  if (!turn.start) return;
  capture(change, { kind: 'end', turn: turn.id, next: actorOf(state) }, { sweep: false, ...options });
}

function capture({ state, effects }: Change, moment: Moment, options: CaptureOptions): void {
  const { kind, next = 'turn' } = moment;
  // What the watcher missed matters where a turn is about to act, or has just done so. A draft may never be claimed.
  const followsTools = kind !== 'draft' && (state.correction ?? state.recorded) !== 'user';
  const recheck = next !== 'turn' && (kind === 'turn' || followsTools);
  effects.push({ type: 'capture', moment: { ...moment, previous: state.correction }, options, recheck });
  state.correction = undefined;
  state.recorded = next;
}

function amend(
  { state, effects }: Change,
  turn: RecordedTurn,
  fields: { turn?: string; label?: string; next?: Actor },
): void {
  effects.push({ type: 'amend', id: turn.start!.id, fields });
  turn.start!.label = fields.label ?? turn.start!.label;
  state.recorded = fields.next ?? state.recorded;
}
