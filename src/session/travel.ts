import { currentRollout } from '../codex/rollout-files.js';
import { Rollout } from '../codex/rollout.js';
import { CodexrError, explain, isCancelled } from '../base/errors.js';
import { newId } from '../base/random.js';
import { canonical, type Passage, type Place, type Plan, type PlannedPath } from '../engine/api.js';
import { settleMove, withMoveJournal, type Move } from './move-journal.js';
import type { Session } from './session.js';
import { placeOf } from './site.js';

const LET_GO_MS = 1000;

export interface Journey {
  from: Rollout;
  /** Without it the conversation stays. */
  to?: { thread: string } | { beforeTurn: string };
  files?: Plan;
  kind?: Passage['kind'];
  undoes?: string;
  /** `from` was made by the rewind that this undoes, so it goes if it was never used. */
  discardsUnused?: boolean;
  /** The files only catch up with the conversation, so the model needs no word of it. */
  told?: boolean;
}

export interface Arrival {
  paths: PlannedPath[];
  /** Why the superseded conversation is still listed, if it is. */
  leftover?: string;
}

/** Moves the conversation and the files together: both arrive, or both stay. */
export function travel(session: Session, journey: Journey): Promise<Arrival> {
  return keepingVimMode(session, () => moveBoth(session, journey));
}

/** Ends whatever of the conversation could still write, and records what that had written. */
export async function stopCommands(session: Session, conversation: Rollout): Promise<void> {
  const { follower, recorder, tui } = session;
  await tui.stopBackgroundCommands();
  if ((await follower.agentsRunning(conversation)) > 0) {
    await keepingVimMode(session, () => tui.switchTo(conversation.id, conversation, { restart: true }));
    follower.forgetAgents();
  }
  await recorder.commandsStopped(await follower.site());
  await recorder.settled();
}

async function keepingVimMode<T>({ tui }: Session, task: () => Promise<T>): Promise<T> {
  const vim = tui.composer?.vim;
  const result = await task();
  if (vim) await tui.keepVimMode();
  return result;
}

async function moveBoth(session: Session, journey: Journey): Promise<Arrival> {
  const { from, to, files, kind, undoes, discardsUnused, told } = journey;
  const { engine, follower, home, layout, threads, tui } = session;
  if (!to) return engine.apply(files!, { thread: from.id, kind, undoes, told });

  const place: Place = placeOf(from);
  const move: Move = {
    id: newId(),
    time: Date.now(),
    roots: place.roots.map(canonical),
    from: from.id,
    to: 'thread' in to ? to.thread : undefined,
    undoes,
  };
  let paths: PlannedPath[] = [];
  try {
    await withMoveJournal(layout, move, async () => {
      if ('thread' in to) await threads.unarchive(to.thread);
      move.to = 'thread' in to ? to.thread : await threads.fork(from, to.beforeTurn);
      follower.retired.add(from.id);
      const path = 'thread' in to && currentRollout(home, to.thread)?.path;
      const earlier = path ? await Rollout.open(home, path, { withHistory: false }) : undefined;
      await tui.switchTo(move.to, from, { saved: earlier?.transcript.settings });
      const fields = { id: move.id, thread: move.to, from: from.id, kind, undoes, ...('beforeTurn' in to && to) };
      const moving = files
        ? engine.apply(files, fields).then(outcome => (paths = outcome.paths))
        : engine.recordMove(place, fields);
      const [moved, archived] = await Promise.allSettled([moving, threads.archive(from.id, LET_GO_MS)]);
      if (moved.status === 'rejected') throw moved.reason;
      if (archived.status === 'rejected' && tui.remote) throw archived.reason;
      // The TUI never lets go of some threads, such as one that ran /review.
      if (archived.status === 'rejected')
        await tui.switchTo(move.to, from, { restart: true }).then(() => threads.archive(from.id));
      if (discardsUnused) await threads.discardFork(from.id);
    });
    return { paths };
  } catch (error) {
    if (!isCancelled(error) && (await engine.restoreOf(place, move.id))) return { paths, leftover: explain(error) };
    await turnBack(session, from, move, error);
    throw error;
  }
}

async function turnBack(
  { engine, follower, home, layout, threads, tui }: Session,
  from: Rollout,
  move: Move,
  failure: unknown,
): Promise<void> {
  try {
    follower.retired.delete(from.id);
    await threads.unarchive(from.id);
    await tui.switchTo(from.id, from);
    await settleMove(home, layout, engine, threads, move);
  } catch (cause) {
    // The journal stays, and the next command here clears up after the move.
    if (isCancelled(cause)) return;
    throw new CodexrError('codex-failed', `${explain(failure)} Going back failed too: ${explain(cause)}`, {
      cause,
      hint: 'Start codexr again to recover.',
    });
  }
}
