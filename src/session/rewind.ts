import type { Rollout } from '../codex/rollout.js';
import type { Turn } from '../codex/transcript.js';
import { CodexrError } from '../base/errors.js';
import { toBytePath } from '../base/paths.js';
import type { Halves, Picked, PickedUndo, Ticks } from '../terminal/picker-model.js';
import { canonical } from '../scan/expand.js';
import type { RestoreRequest } from '../engine/restore.js';
import { confirm, stopTurn } from './confirm.js';
import { pickerSource, rewindablePrompts, type Rewindable } from './picker-source.js';
import { conversationOf, type Session } from './session.js';
import { travel, type Arrival } from './travel.js';
import { count, summarize } from './wording.js';

export interface RewindCommand {
  /** 1 is the latest prompt. Without it, the picker opens. */
  count?: number;
  halves: Halves;
}

export async function rewind(session: Session, command: RewindCommand): Promise<void> {
  const { engine, follower, recorder, tui, ui } = session;
  const conversation = await follower.refresh();
  const sent = conversation?.transcript.turns.filter(turn => turn.prompt).length ?? 0;
  if (!conversation || sent === 0)
    throw new CodexrError('usage', 'Nothing to rewind: this conversation has no prompts yet');
  if (command.count && command.count > sent)
    throw new CodexrError('usage', `Cannot rewind ${command.count} prompts: this conversation has only ${sent}`);
  if (!(await stopTurn(session, 'rewind'))) return;

  const prompts = await rewindablePrompts(engine, conversation.transcript.turns);
  const request = requestFor(conversation, prompts);
  const base = canonical(toBytePath(conversation.roots[0]!));
  const picked: Picked | PickedUndo | undefined = command.count
    ? { index: command.count - 1, halves: command.halves, ticks: {} }
    : await ui.pick(pickerSource(engine, prompts, base, request), command.halves);
  if (!picked || picked.action === 'undo') return;

  const { index, step, halves, ticks } = picked;
  const prompt = prompts[index]!;
  const snapshot =
    halves === 'conversation' ? undefined : step === undefined ? prompt.snapshot : prompt.steps[step]!.snapshot;
  const why =
    snapshot || halves === 'conversation'
      ? undefined
      : (await recorder.covers(await follower.site()))
        ? 'that prompt has no snapshot'
        : 'snapshots are off';
  if (halves === 'code' && why) throw new CodexrError('not-found', `The files cannot go back: ${why}`);
  if (halves !== 'code') requireTitle(session);

  const late = snapshot && step === undefined && prompt.late;
  const remarks = late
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
  const arrival = await travel(session, {
    from: conversation,
    to: halves === 'code' ? undefined : { beforeTurn: prompt.turn.id },
    files: agreed.files,
  });
  if (halves !== 'code') await tui.offer(prompt.turn.prompt);
  const reach = step === undefined ? count(index + 1, 'prompt') : `to before step ${step + 1}`;
  if (snapshot)
    report(
      session,
      `Rewound ${reach}${halves === 'code' ? ', files only' : ''}: ${summarize(arrival.paths)}. /redo undoes it.`,
      arrival,
    );
  else
    report(
      session,
      `Rewound ${reach}, conversation only: ${why ? `${why}, so ` : ''}the files are unchanged. /redo undoes it.`,
      arrival,
    );
}

/** Codex's Esc-Esc has taken the conversation back, and left the files. */
export async function offerFiles(session: Session, reverted: Turn[]): Promise<void> {
  const { engine, follower, recorder } = session;
  await recorder.settled();
  const prompts = await rewindablePrompts(engine, reverted);
  const [conversation, snapshot] = [follower.current, prompts.at(-1)?.snapshot];
  if (!conversation || !snapshot) return;
  const files = requestFor(conversation, prompts)(snapshot, {});
  const { paths } = await engine.preview(files);
  if (!paths.some(({ action }) => action === 'restore' || action === 'remove')) return;
  const title = `Bring the files back too? ${summarize(paths, true)}.`;
  const agreed = await confirm(session, { verb: 'Rewind', conversation, files, title });
  if (!agreed) return;
  const arrival = await travel(session, { from: conversation, files: agreed.files });
  report(session, `Rewound the files too: ${summarize(arrival.paths)}. /redo undoes that.`, arrival);
}

export function requireTitle({ tui }: Session): void {
  if (tui.title.thread) return;
  const hint = 'Start codexr again, or use /rewind --code for the files alone.';
  throw new CodexrError(
    'codex-unsupported',
    "The conversation cannot move: Codex's title does not say which thread it shows",
    { hint },
  );
}

export function report({ ui }: Session, message: string, { leftover }: Arrival): void {
  ui.say(
    leftover ? `${message} The old conversation will be archived by a later codexr command: ${leftover}` : message,
    leftover ? 'warning' : undefined,
  );
}

function requestFor(conversation: Rollout, prompts: Rewindable[]): (snapshot: string, ticks: Ticks) => RestoreRequest {
  const blind = prompts.filter(prompt => !prompt.snapshot).map(prompt => prompt.time);
  const { thread, turns = [] } = conversationOf(conversation);
  const all = [...new Set([...turns, ...prompts.map(prompt => prompt.turn.id)])];
  return (snapshot, ticks) => ({ snapshot, ticks, blind, conversation: { thread, turns: all } });
}
