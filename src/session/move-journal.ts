import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import * as v from 'valibot';
import { forksOf, listRollouts, timeOfId } from '../codex/rollout-files.js';
import { hasOwnTurns } from '../codex/rollout.js';
import type { Threads } from '../codex/threads.js';
import { MISSING, tolerate } from '../base/errors.js';
import { listFolder, makeFolders, removeFile, replaceFile } from '../base/disk.js';
import type { Layout } from '../base/layout.js';
import { isLocked, withLock } from '../base/lock.js';
import { overlap, type BytePath } from '../base/paths.js';
import type { Engine } from '../engine/engine.js';

// A fork whose id never reached us is told by its source and by its time.
const FORK_WINDOW_MS = 60_000;

/**
 * A conversation on its way from one thread to another. It has arrived once the store has a finished restore with
 * this id.
 */
const Move = v.strictObject({
  id: v.pipe(v.string(), v.regex(/^\w+$/)),
  time: v.number(),
  roots: v.pipe(v.array(v.string()), v.minLength(1)),
  from: v.string(),
  /** Unknown while the fork is still to be made. */
  to: v.optional(v.string()),
  /** Of a redo: the rewind that it undoes. */
  undoes: v.optional(v.string()),
  /** The CRC-32 of the JSON of the other fields. The first release wrote none. */
  sum: v.optional(v.number()),
});
export type Move = v.InferOutput<typeof Move>;

const sumOf = ({ id, time, roots, from, to, undoes }: Move): number =>
  crc32(JSON.stringify({ id, time, roots, from, to, undoes }));

/** A damaged one has no `move`, and is passed over: both threads are ordinary conversations, and stay as they are. */
function readMoves({ moves }: Layout): { path: string; move?: Move }[] {
  return listFolder(moves).flatMap(name => {
    const path = join(moves, name);
    const text = name.endsWith('.json') ? tolerate(MISSING, () => fs.readFileSync(path, 'utf8')) : undefined;
    if (text === undefined) return [];
    const { success, output } = v.safeParse(v.pipe(v.string(), v.parseJson(), Move), text);
    const isWhole = success && name === `${output.id}.json` && (output.sum ?? sumOf(output)) === sumOf(output);
    return [{ path, move: isWhole ? output : undefined }];
  });
}

/** The paths of the journals that cannot be read. */
export const damagedMoves = (layout: Layout): string[] =>
  readMoves(layout).flatMap(({ path, move }) => (move ? [] : path));

export function removeMoveJournal(path: string): void {
  for (const file of [path, path.replace(/json$/, 'lock')]) removeFile(file);
}

/** The entry outlives a kill or a failure of `task`, and the next command here ends the move. */
export async function withMoveJournal<T>({ moves }: Layout, move: Move, task: () => Promise<T>): Promise<T> {
  await makeFolders(moves);
  const path = join(moves, move.id);
  const result = await withLock(`${path}.lock`, 'exclusive', async () => {
    await replaceFile(`${path}.json`, [Buffer.from(JSON.stringify({ ...move, sum: sumOf(move) }))]);
    const result = await task();
    removeFile(`${path}.json`);
    return result;
  });
  removeFile(`${path}.lock`);
  return result;
}

export function abandonedMoves(layout: Layout, roots: BytePath[]): Move[] {
  return readMoves(layout)
    .flatMap(({ move }) => move ?? [])
    .filter(move => overlap(move.roots, roots) && !isLocked(join(layout.moves, `${move.id}.lock`)));
}

/** Makes the conversation agree with the files, and gives the thread that is now current and those that are not. */
export async function settleMove(
  home: string,
  layout: Layout,
  engine: Engine,
  threads: Threads,
  move: Move,
): Promise<{ arrived: boolean; current: string; left: string[] }> {
  const place = { roots: move.roots, conversation: { thread: move.from } };
  await engine.recover(place);
  const restore = await engine.restoreOf(place, move.id);
  const arrived = restore !== undefined;
  const to = restore?.thread ?? move.to;
  const [current, other] = arrived ? [to!, move.from] : [move.from, to];
  // Later rewinds and redos may have overtaken this one, so the store says which threads belong in the archive.
  const branches = await engine.branches(place);
  const superseded = new Set(branches.flatMap(({ id, left }) => (left ? id : [])));
  if (!superseded.has(current) && listRollouts(home, current).length > 0) await threads.unarchive(current);
  const isFork = !arrived && !move.undoes && !branches.some(({ id }) => id === to);
  const strays = !isFork ? [] : to ? [to] : await unusedForks(home, move);
  const retired = other && superseded.has(other) ? [other] : [];
  for (const thread of strays) await threads.discardFork(thread);
  for (const thread of retired) await threads.archive(thread);
  removeMoveJournal(join(layout.moves, `${move.id}.json`));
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
