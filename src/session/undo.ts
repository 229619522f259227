import { CodexrError } from '../base/errors.js';
import type { Rollout } from '../codex/rollout.js';
import type { Choices, Place } from '../engine/api.js';
import type { Engine } from '../engine/engine.js';
import type { UndoTicks } from '../terminal/diff-model.js';
import { shortLabel } from '../terminal/text.js';
import { confirm, report, stopTurn } from './confirm.js';
import { promptDiff, rewindablePrompts, type Rewindable } from './picker-source.js';
import { requirePrompts } from './prompts.js';
import type { Session } from './session.js';
import { travel } from './travel.js';
import { summarize } from './wording.js';

/** A prompt of the shown conversation. `number` is 1 for the latest. */
export interface Chosen {
  conversation: Rollout;
  place: Place;
  prompt: Rewindable;
  number: number;
}

export async function showChanges(session: Session, number: number): Promise<void> {
  await session.recorder.settled();
  const chosen = await choose(session, 'show', number);
  const { conversation, place, prompt } = chosen;
  // The hunks of a running turn would not stay the ones that were ticked.
  const mode = conversation.transcript.running?.id === prompt.turn.id ? 'read' : 'offer-undo';
  const ticks = await session.ui.showDiff(promptDiff(session.engine, place, prompt, number), mode);
  if (ticks && (await stopTurn(session, 'undo'))) await undoChosen(session, chosen, ticks);
}

export async function undo(session: Session, number: number): Promise<void> {
  await requirePrompts(session, 'undo', number);
  if (await stopTurn(session, 'undo')) await undoChosen(session, await choose(session, 'undo', number), {});
}

/** Takes back one prompt's changes, or those of them that are ticked. The conversation stays. */
export async function undoChosen(session: Session, chosen: Chosen, ticks: UndoTicks): Promise<void> {
  const { engine, ui } = session;
  const { conversation, place, prompt, number } = chosen;
  const [snapshot, label] = [prompt.snapshot!, `“${shortLabel(prompt.text)}”`];
  const request = { goal: { kind: 'undo', snapshot }, ...(await choicesOf(engine, place, snapshot, ticks)) } as const;
  const agreed = await confirm(session, { verb: 'Undo', conversation, files: request, leavesCommands: true });
  if (!agreed) return;

  const files = agreed.files!;
  if (files.before === files.after) {
    const { paths } = files;
    if (paths.length > 0) return report(session, `Nothing of ${label} was undone.`, { paths }, files);
    const changed = (await engine.changesOf(place, snapshot)).files.length > 0;
    const why = changed ? `the changes of ${label} are gone already` : `${label} changed no file`;
    const isFirst = number === conversation.transcript.turns.filter(turn => turn.prompt).length;
    const next = isFirst ? '' : ` /undo ${number + 1} takes back the prompt before it.`;
    return report(session, `Nothing to undo: ${why}.${next}`, { paths }, files);
  }
  ui.say('Undoing…', 'busy');
  const arrival = await travel(session, { from: conversation, files });
  const isPartial = Object.keys(ticks).length > 0 || arrival.paths.some(({ action }) => action === 'keep');
  const part = isPartial ? 'part of ' : '';
  report(session, `Undid ${part}${label}: ${summarize(arrival.paths)}. /redo returns it.`, arrival, files);
}

async function choose(session: Session, verb: string, number: number): Promise<Chosen> {
  const { engine, follower, recorder } = session;
  const conversation = await requirePrompts(session, verb, number);
  const site = await follower.site();
  const turn = conversation.transcript.turns.filter(({ prompt }) => prompt).at(-number)!;
  const [prompt] = (await rewindablePrompts(engine, site.place, [turn])) as [Rewindable];
  if (prompt.snapshot) return { conversation, place: site.place, prompt, number };
  const lack = (await recorder.covers(site)) ? 'that prompt has no snapshot' : 'snapshots are off';
  throw new CodexrError('not-found', `Nothing to ${verb}: ${lack}`);
}

/** The viewer lists the hunks to undo, and the planner those that stay. A move stays at both of its ends. */
async function choicesOf(engine: Engine, place: Place, snapshot: string, ticks: UndoTicks): Promise<Choices> {
  if (Object.keys(ticks).length === 0) return {};
  const choices: Required<Pick<Choices, 'ticks' | 'keptHunks'>> = { ticks: {}, keptHunks: {} };
  const { project, files } = await engine.changesOf(place, snapshot);
  for (const change of files) {
    const tick = ticks[change.path];
    if (tick === false) for (const path of [change.path, change.from ?? change.path]) choices.ticks[path] = false;
    if (!tick) continue;
    const [hunks = [], undone] = [await engine.diff(project, change, 0), new Set(tick)];
    choices.keptHunks[change.path] = [...hunks.keys()].filter(index => !undone.has(index));
  }
  return choices;
}
