import type { Rollout } from '../codex/rollout.js';
import { CodexrError, explain } from '../base/errors.js';
import { toBytePath } from '../base/paths.js';
import { newId } from '../store/records.js';
import { canonical } from '../scan/expand.js';
import type { PlannedPath } from '../restore/plan.js';
import type { RestoreRequest } from '../engine/restore.js';
import { settleMove, withMoveJournal, type Move } from './move-journal.js';
import type { Session } from './session.js';

const LET_GO_MS = 1000;

export interface Journey {
  from: Rollout;
  /** Without it the conversation stays. */
  to?: { thread: string } | { beforeTurn: string };
  files?: RestoreRequest;
  undoes?: string;
}

export interface Arrival {
  paths: PlannedPath[];
  /** Why the superseded conversation is still listed, if it is. */
  leftover?: string;
}

/** Moves the conversation and the files together: both arrive, or both stay. */
export async function travel(session: Session, journey: Journey): Promise<Arrival> {
  const vim = session.tui.composer?.vim;
  const arrival = await moveBoth(session, journey);
  if (vim) await session.tui.keepVimMode();
  return arrival;
}

async function moveBoth(session: Session, { from, to, files, undoes }: Journey): Promise<Arrival> {
  const { engine, follower, layout, threads, tui } = session;
  const hasAgents = (await follower.agentsRunning(from)) > 0;
  await tui.stopBackgroundCommands();
  const show = async (thread: string, restart = hasAgents): Promise<void> => {
    await tui.switchTo(thread, from, { restart });
    if (restart) follower.forgetAgents();
  };
  if (!to) {
    if (hasAgents) await show(from.id);
    return engine.restore(files!, { thread: from.id, undoes });
  }

  const roots = from.roots.map(toBytePath);
  const move: Move = {
    id: newId(),
    time: Date.now(),
    roots: roots.map(canonical),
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
      await show(move.to);
      const fields = { id: move.id, thread: move.to, from: from.id, undoes };
      const moving = files
        ? engine.restore(files, fields).then(outcome => (paths = outcome.paths))
        : engine.recordMove(roots, fields);
      const [moved, archived] = await Promise.allSettled([moving, threads.archive(from.id, LET_GO_MS)]);
      if (moved.status === 'rejected') throw moved.reason;
      if (archived.status === 'rejected' && tui.remote) throw archived.reason;
      // The TUI never lets go of some threads, such as one that ran /review.
      if (archived.status === 'rejected') await show(move.to, true).then(() => threads.archive(from.id));
      if (undoes) await threads.discardFork(from.id);
    });
    return { paths };
  } catch (error) {
    if ((await engine.restoreOf(move.id))?.state === 'done') return { paths, leftover: explain(error) };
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
    throw new CodexrError('codex-failed', `${explain(failure)} Going back failed too: ${explain(cause)}`, {
      cause,
      hint: 'Start codexr again to recover.',
    });
  }
}
