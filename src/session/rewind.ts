import { CodexrError } from '../base/errors.js';
import type { Turn } from '../codex/transcript.js';
import type { Place, PlanRequest } from '../engine/api.js';
import type { Halves, Picked, PickedUndo, Ticks } from '../terminal/picker-model.js';
import { count } from '../terminal/text.js';
import { confirm, report, stopTurn } from './confirm.js';
import { pickerSource, rewindablePrompts, type Rewindable } from './picker-source.js';
import { requirePrompts, requireTitle } from './prompts.js';
import type { Session } from './session.js';
import { travel } from './travel.js';
import { undoChosen } from './undo.js';
import { isActedOn, nameSome, summarize } from './wording.js';

export interface RewindCommand {
  /** 1 is the latest prompt. Without it, the picker opens. */
  count?: number;
  halves: Halves;
  git?: boolean;
}

export async function rewind(session: Session, command: RewindCommand): Promise<void> {
  const { engine, follower, recorder, tui, ui } = session;
  const conversation = await requirePrompts(session, 'rewind', command.count);
  if (!(await stopTurn(session, 'rewind'))) return;

  const site = await follower.site();
  const prompts = await rewindablePrompts(engine, site.place, conversation.transcript.turns);
  const request = (snapshot: string, ticks: Ticks): PlanRequest => ({
    ...rewindTo(snapshot, prompts),
    ticks,
    git: command.git,
  });
  const picked: Picked | PickedUndo | undefined = command.count
    ? { index: command.count - 1, halves: command.halves, ticks: {} }
    : await ui.pick(pickerSource(engine, site.place, prompts, request), command.halves);
  if (!picked) return;
  if (picked.action === 'undo') {
    const chosen = { conversation, place: site.place, prompt: prompts[picked.index]!, number: picked.index + 1 };
    return undoChosen(session, chosen, picked.ticks);
  }

  const { index, step, halves, ticks } = picked;
  const prompt = prompts[index]!;
  const snapshot = halves === 'conversation' ? undefined : (prompt.steps[step ?? -1] ?? prompt).snapshot;
  const lack = (await recorder.covers(site)) ? 'that prompt has no snapshot' : 'snapshots are off';
  const why = snapshot || halves === 'conversation' ? undefined : lack;
  if (follower.isDeleted && (halves !== 'code' || why)) throw deletedConversation(why);
  if (halves === 'code' && why) throw new CodexrError('not-found', `The files cannot go back: ${why}`);
  if (halves !== 'code') requireTitle(session);

  const isLate = snapshot && step === undefined && prompt.late;
  const remarks = isLate
    ? ['Its snapshot was taken just after the turn began, and may hold the first of its changes.']
    : [];
  const agreed = await confirm(session, {
    verb: 'Rewind',
    conversation,
    remarks,
    files: snapshot ? request(snapshot, ticks) : undefined,
  });
  if (!agreed) return;

  ui.say('Rewinding…', 'busy');
  const { files } = agreed;
  const to = halves === 'code' ? undefined : { beforeTurn: prompt.turn.id };
  const arrival = await travel(session, { from: conversation, to, files });
  if (to) await tui.offer(prompt.turn.prompt);
  const reach = step === undefined ? count(index + 1, 'prompt') : `to before step ${step + 1}`;
  const outcome = files
    ? `${to ? '' : ', files only'}: ${summarize(arrival.paths)}`
    : `, conversation only: ${why ? `${why}, so ` : ''}the files are unchanged`;
  const canRedo = to !== undefined || files!.before !== files!.after;
  report(session, `Rewound ${reach}${outcome}.${canRedo ? ' /redo undoes it.' : ''}`, arrival, files);
}

/** Codex's Esc-Esc has taken the conversation back, and left the files. */
export async function offerFiles(session: Session, reverted: Turn[]): Promise<void> {
  const { engine, follower, recorder } = session;
  await recorder.settled();
  const { place: now } = await follower.site();
  const turns = [...(now.conversation?.turns ?? []), ...reverted.map(({ id }) => id)];
  const place: Place = { ...now, conversation: now.conversation && { ...now.conversation, turns } };
  const prompts = await rewindablePrompts(engine, place, reverted);
  const [conversation, snapshot] = [follower.current, prompts.at(-1)?.snapshot];
  if (!conversation || !snapshot) return;
  const request = rewindTo(snapshot, prompts);
  const { paths, roots } = await engine.plan(place, { ...request, open: 'ignore' });
  if (!paths.some(isActedOn)) return;
  const title = `Bring the files back too? ${summarize(paths, true)}: ${nameSome(paths.filter(isActedOn), roots[0]!)}.`;
  const { files } = (await confirm(session, { verb: 'Rewind', conversation, place, files: request, title })) ?? {};
  if (!files) return;
  const arrival = await travel(session, { from: conversation, files, told: true });
  report(session, `Rewound the files too: ${summarize(arrival.paths)}. /redo undoes that.`, arrival, files);
}

function deletedConversation(withoutSnapshot: string | undefined): CodexrError {
  const message = "This conversation's file has been deleted from CODEX_HOME, so it cannot be rewound";
  const hint = withoutSnapshot
    ? `Nor can the files: ${withoutSnapshot}.`
    : '/rewind --code brings back the files alone.';
  return new CodexrError('not-found', message, { hint });
}

function rewindTo(snapshot: string, prompts: Rewindable[]): PlanRequest {
  const unrecorded = prompts.filter(prompt => !prompt.snapshot).map(prompt => prompt.time);
  return { goal: { kind: 'rewind', snapshot }, unrecorded };
}
