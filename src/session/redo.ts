import { CodexrError } from '../base/errors.js';
import type { PlanRequest, Restore } from '../engine/api.js';
import { count, shortLabel } from '../terminal/text.js';
import { confirm, report, stopTurn } from './confirm.js';
import { requireTitle, shownOrEmptied } from './prompts.js';
import type { Session } from './session.js';
import { travel } from './travel.js';
import { summarize } from './wording.js';

const WHAT_IS_BACK = {
  rewind: 'the conversation is back',
  switch: 'back on the attempt that you switched from',
  undo: 'the undone changes are back',
  files: undefined,
};

export async function redo(session: Session): Promise<void> {
  const { engine, follower, ui } = session;
  const conversation = await shownOrEmptied(session);
  const stack = conversation ? await engine.redoStack((await follower.site()).place, 'both') : [];
  const last = stack.find(({ thread }) => thread === conversation!.id);
  if (!conversation || !last)
    throw new CodexrError('usage', 'Nothing to redo: this conversation has no rewind, undo or switch to take back');
  if (last.from) requireTitle(session);
  if (!(await stopTurn(session, 'redo'))) return;

  const kind = kindOf(last);
  const since = conversation.transcript.turns.flatMap(({ prompt, time }) =>
    prompt && time > last.time ? [`“${shortLabel(prompt.text)}”`] : [],
  );
  const fate = `${count(since.length, 'prompt')} sent since the ${kind} will be archived with this branch`;
  const remarks =
    last.from && since.length > 0 ? [`${fate}, where /branches finds it: ${since.slice(-3).join(', ')}`] : [];
  // The prompts since go with their branch, and so do their changes. Where they stay, their changes are merged.
  const goal = { kind: 'redo', restore: last.id, sinceToo: last.from !== undefined } as const;
  const files: PlanRequest | undefined = last.safety ? { goal, git: last.git } : undefined;
  const agreed = await confirm(session, { verb: 'Redo', conversation, files, remarks, leavesCommands: !last.from });
  if (!agreed) return;

  ui.say('Redoing…', 'busy');
  const arrival = await travel(session, {
    from: conversation,
    to: last.from ? { thread: last.from } : undefined,
    files: agreed.files,
    undoes: last.id,
    discardsUnused: kind === 'rewind',
  });
  const isUnchanged = kind === 'undo' && agreed.files?.before === agreed.files?.after;
  const halves = [!isUnchanged && WHAT_IS_BACK[kind], files && summarize(arrival.paths)];
  report(session, `Redone: ${halves.filter(Boolean).join('; ')}.`, arrival, agreed.files);
}

const kindOf = ({ kind, from }: Restore): keyof typeof WHAT_IS_BACK => kind ?? (from ? 'rewind' : 'files');
