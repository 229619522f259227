import { currentRollout } from '../codex/rollout-files.js';
import { Rollout } from '../codex/rollout.js';
import { CodexrError } from '../base/errors.js';
import { canonical, type PlanRequest, type Restore } from '../engine/api.js';
import { count, oneLine } from '../terminal/text.js';
import { confirm, report, stopTurn } from './confirm.js';
import { requireTitle } from './rewind.js';
import type { Session } from './session.js';
import { travel } from './travel.js';
import { summarize } from './wording.js';

export async function redo(session: Session): Promise<void> {
  const found = await latestRewind(session);
  if (!found) throw new CodexrError('usage', 'Nothing to redo: there is no rewind to undo in this conversation');
  const { rewind, conversation } = found;
  if (rewind.from) requireTitle(session);
  if (!(await stopTurn(session, 'redo'))) return;

  const since = conversation.transcript.turns.flatMap(({ prompt, time }) =>
    prompt && time > rewind.time ? [`“${oneLine(prompt.text).slice(0, 60)}”`] : [],
  );
  const fate = `${count(since.length, 'prompt')} sent since the rewind will be archived with this branch`;
  const remarks = rewind.from && since.length > 0 ? [`${fate}: ${since.slice(-3).join(', ')}`] : [];
  // The prompts since go with their branch, and so do their changes. Where they stay, their changes are merged.
  const goal = { kind: 'redo', restore: rewind.id, sinceToo: rewind.from !== undefined } as const;
  const files: PlanRequest | undefined = rewind.safety ? { goal, git: rewind.git } : undefined;
  const agreed = await confirm(session, { verb: 'Redo', conversation, files, remarks, leavesCommands: !rewind.from });
  if (!agreed) return;

  session.ui.say('Redoing…', 'busy');
  const arrival = await travel(session, {
    from: conversation,
    to: rewind.from ? { thread: rewind.from } : undefined,
    files: agreed.files,
    undoes: rewind.id,
  });
  const halves = [rewind.from && 'the conversation is back', files && summarize(arrival.paths)];
  report(session, `Redone: ${halves.filter(Boolean).join('; ')}.`, arrival, agreed.files);
}

/**
 * A rewind of the first prompt leaves an empty conversation that Codex does not list, so a new, empty one stands in
 * for it.
 */
async function latestRewind({
  engine,
  follower,
  home,
}: Session): Promise<{ rewind: Restore; conversation: Rollout } | undefined> {
  const [current, { place }] = [await follower.refresh(), await follower.site()];
  const stack = await engine.redoStack(place, 'both');
  if (current) {
    const rewind = stack.find(({ thread }) => thread === current.id);
    return rewind && { rewind, conversation: current };
  }
  const here = canonical(place.roots[0]!);
  const rewind = stack.find(({ from, roots }) => from && roots[0] === here);
  const file = rewind && currentRollout(home, rewind.thread!);
  const conversation = file && (await Rollout.open(home, file.path));
  conversation?.close();
  return conversation?.transcript.turns.length === 0 ? { rewind: rewind!, conversation } : undefined;
}
