import fs from 'node:fs';
import { join } from 'node:path';
import { forksOf, listRollouts, timeOfId } from '../codex/rollout-files.js';
import { hasOwnTurns } from '../codex/rollout.js';
import type { Threads } from '../codex/threads.js';
import { MISSING, tolerate } from '../base/errors.js';
import { listFolder, makeFolders, removeFile, replaceFile } from '../base/disk.js';
import type { Layout } from '../base/layout.js';
import { isLocked, withLock } from '../base/lock.js';
import type { BytePath } from '../base/paths.js';
import { overlap } from '../history/lineage.js';
import type { RemoteEngine } from '../engine/remote-engine.js';

// A fork whose id never reached us is told by its source and by its time.
const FORK_WINDOW_MS = 60_000;

/**
 * A conversation on its way from one thread to another. It has arrived once the store has a finished restore with
 * this id.
 */
export interface Move {
  id: string;
  time: number;
  roots: BytePath[];
  from: string;
  /** Unknown while the fork is still to be made. */
  to?: string;
  /** Of a redo: the rewind that it undoes. */
  undoes?: string;
}

/** The entry outlives a kill or a failure of `task`, and the next command here ends the move. */
export async function withMoveJournal<T>({ moves }: Layout, move: Move, task: () => Promise<T>): Promise<T> {
  await makeFolders(moves);
  const path = join(moves, move.id);
  const result = await withLock(`${path}.lock`, 'exclusive', async () => {
    await replaceFile(`${path}.json`, [Buffer.from(JSON.stringify(move))]);
    const result = await task();
    removeFile(`${path}.json`);
    return result;
  });
  removeFile(`${path}.lock`);
  return result;
}

export function abandonedMoves({ moves }: Layout, roots: BytePath[]): Move[] {
  return listFolder(moves).flatMap(name => {
    const move = name.endsWith('.json')
      ? tolerate(MISSING, () => JSON.parse(fs.readFileSync(join(moves, name), 'utf8')) as Move)
      : undefined;
    return move && overlap(move.roots, roots) && !isLocked(join(moves, `${move.id}.lock`)) ? [move] : [];
  });
}

/** Makes the conversation agree with the files, and gives the thread that is now current and those that are not. */
export async function settleMove(
  home: string,
  layout: Layout,
  engine: Pick<RemoteEngine, 'recover' | 'restoreOf' | 'superseded'>,
  threads: Threads,
  move: Move,
): Promise<{ arrived: boolean; current: string; left: string[] }> {
  await engine.recover(move.roots);
  const restore = await engine.restoreOf(move.id);
  const arrived = restore?.state === 'done';
  const to = restore?.thread ?? move.to;
  const [current, other] = arrived ? [to!, move.from] : [move.from, to];
  // Later rewinds and redos may have overtaken this one, so the store says which threads belong in the archive.
  const superseded = await engine.superseded();
  if (!superseded.has(current) && listRollouts(home, current).length > 0) await threads.unarchive(current);
  const strays = arrived || move.undoes ? [] : to ? [to] : await unusedForks(home, move);
  const retired = other && superseded.has(other) ? [other] : [];
  for (const thread of strays) await threads.discardFork(thread);
  for (const thread of retired) await threads.archive(thread);
  for (const suffix of ['json', 'lock']) removeFile(join(layout.moves, `${move.id}.${suffix}`));
  return { arrived, current, left: [...strays, ...retired] };
}

async function unusedForks(home: string, { from, time }: Move): Promise<string[]> {
  const forks: string[] = [];
  for (const { thread, path } of forksOf(home, from)) {
    const age = timeOfId(thread) - time;
    if (age >= 0 && age <= FORK_WINDOW_MS && !(await hasOwnTurns(home, path))) forks.push(thread);
  }
  return forks;
}
