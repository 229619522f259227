import { CodexrError, explain } from '../base/errors.js';
import type { Place, PlanRequest } from '../engine/api.js';
import type { Engine } from '../engine/engine.js';
import type { BranchesSource } from '../terminal/branches-model.js';
import type { ChangeSummary } from '../terminal/picker-model.js';
import { shortLabel } from '../terminal/text.js';
import { attemptsOf, type Attempt } from './attempts.js';
import { confirm, report, stopTurn } from './confirm.js';
import { planDiff } from './diff-source.js';
import { summarizeChanges, textOfPrompt } from './picker-source.js';
import { requireTitle, shownOrEmptied } from './prompts.js';
import type { Session } from './session.js';
import { placeOf } from './site.js';
import { travel } from './travel.js';
import { formatAge, isActedOn, nameSome, summarize } from './wording.js';

const switchTo = (thread: string): PlanRequest => ({ goal: { kind: 'switch', thread } });
const promptsOf = ({ turns }: Attempt): string[] => turns.flatMap(({ prompt }) => (prompt ? textOfPrompt(prompt) : []));

export async function switchBranch(session: Session): Promise<void> {
  const { engine, follower, home, ui } = session;
  const conversation = await shownOrEmptied(session);
  if (!conversation)
    throw new CodexrError('usage', 'No other attempts: this conversation has no prompts yet', {
      hint: '/resume opens an earlier one.',
    });
  const place = placeOf(conversation, (await follower.site()).place.denied);
  const attempts = await attemptsOf(home, await engine.branches(place), conversation);
  if (attempts.length < 2)
    throw new CodexrError('usage', 'No other attempts in this conversation', {
      hint: 'Each /rewind leaves one behind.',
    });
  const thread = await ui.pickBranch(branchesSource(engine, place, attempts));
  if (!thread) return;

  if (follower.isDeleted)
    throw new CodexrError(
      'not-found',
      "This conversation's file has been deleted from CODEX_HOME, so it cannot be left",
    );
  requireTitle(session);
  if (!(await stopTurn(session, 'switch'))) return;
  const request = (await engine.hasFilesFor(place, thread)) ? switchTo(thread) : undefined;
  const agreed = await confirm(session, { verb: 'Switch', conversation, files: request });
  if (!agreed) return;

  ui.say('Switching…', 'busy');
  const { files } = agreed;
  const arrival = await travel(session, { from: conversation, to: { thread }, files, kind: 'switch' });
  const [first] = promptsOf(attempts.find(({ id }) => id === thread)!);
  const name = first === undefined ? 'an attempt with no prompt yet' : `“${shortLabel(first)}”`;
  const outcome = files ? summarize(arrival.paths) : 'it has no snapshot, so the files are unchanged';
  report(session, `Switched to ${name}: ${outcome}. /redo switches back.`, arrival, files);
}

/** Gives the question to put to the user, if Codex has opened an attempt whose files are not the ones on disk. */
export async function offerForResumed(session: Session): Promise<((attended: Session) => Promise<void>) | undefined> {
  const { engine, follower, threads } = session;
  const { place } = await follower.site();
  const conversation = follower.current;
  const branches = conversation ? await engine.branches(place) : [];
  const left = branches.find(({ id }) => id === conversation!.id)?.left;
  const onDisk = branches.findLast(branch => !branch.left);
  // Whoever has gone on working in it has made their choice.
  const isUntouched = (): boolean =>
    follower.current === conversation && !conversation!.transcript.turns.some(({ time }) => time > left!.time);
  if (!conversation || !left || !onDisk || !isUntouched()) return undefined;
  const from: Place = { ...place, conversation: { thread: onDisk.id, folders: place.conversation?.folders } };
  if (!(await engine.hasFilesFor(from, conversation.id))) return undefined;
  const request = switchTo(conversation.id);
  const { paths, roots } = await engine.plan(from, { ...request, open: 'ignore' });
  if (!paths.some(isActedOn)) return undefined;

  return async attended => {
    if (!isUntouched()) return;
    const names = nameSome(paths.filter(isActedOn), roots[0]!);
    const title = `The files are another attempt's. Switch them to this one? ${summarize(paths, true)}: ${names}.`;
    const proposal = { verb: 'Switch', conversation, place: from, files: request, title, leavesCommands: true };
    const { files } = (await confirm(attended, proposal)) ?? {};
    if (!files) return;
    const outcome = await attended.engine.apply(files, { thread: conversation.id, from: onDisk.id, kind: 'switch' });
    report(session, `Switched the files: ${summarize(outcome.paths)}. /redo switches back.`, outcome, files);
    await threads.archive(onDisk.id);
  };
}

function branchesSource(engine: Engine, place: Required<Place>, attempts: Attempt[]): BranchesSource {
  const turnsOf = new Map(attempts.map(({ id, turns }) => [id, turns.map(turn => turn.id)]));
  const plan = (id: string): PlanRequest => ({ ...switchTo(id), sweptWithin: Infinity, open: 'ignore' });
  const summaryOf = async (id: string): Promise<ChangeSummary> => {
    const changes = await engine.changesOfTurns(place, id, turnsOf.get(id)!);
    return changes ? summarizeChanges(engine, changes) : { stats: [['no snapshots', 'dim']] };
  };
  return {
    branches: attempts.map(attempt => ({
      ...attempt,
      current: attempt.id === place.conversation.thread,
      prompts: promptsOf(attempt),
    })),
    explain,
    age: formatAge,
    stats: ids => Promise.all(ids.map(summaryOf)),
    compare: id => planDiff(engine, 'What switching to it would change', () => engine.plan(place, plan(id))),
  };
}
