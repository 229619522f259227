import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { MISSING, tolerate, UNWRITABLE } from '../base/errors.js';
import { layoutOf } from '../base/layout.js';
import { forksOf, listRollouts, type RolloutFile } from '../codex/rollout-files.js';
import type { Family, Place } from '../engine/api.js';
import type { Engine } from '../engine/engine.js';

const DAY_MS = 24 * 60 * 60 * 1000;
// What the user deleted should go now, and what is in the way is mostly over in a moment.
const [TRIES_AFTER_DELETE, PAUSE_MS] = [20, 150];

export interface Keeper {
  engine: Engine;
  home: string;
}

/** The conversations that Codex no longer has. An archived one it still has, unless a rewind archived it. */
export function missingFamilies(home: string, families: Family[]): Family[] {
  const livingFor = ({ left }: Family, files: RolloutFile[]): Set<string> =>
    new Set(files.filter(file => !(file.archived && left.includes(file.thread))).map(file => file.thread));
  const saved = families.filter(({ wasSaved }) => wasSaved);
  if (saved.length === 0) return [];
  const current = new Set(listRollouts(home).flatMap(file => (file.archived ? [] : file.thread)));
  const doubtful = saved.filter(({ threads }) => !threads.some(thread => current.has(thread)));
  // Listed again, since a file that is being unarchived can slip between the two folders.
  const files = doubtful.length > 0 ? listRollouts(home) : [];
  const existing = new Set(files.map(file => file.thread));
  return doubtful.filter(family => {
    const threads = family.threads.filter(thread => existing.has(thread));
    const living = threads.length > 0 ? livingFor(family, files) : new Set();
    // A fork inherits its source's turns, and with them their snapshots.
    const isInherited = (thread: string): boolean => forksOf(home, thread).some(fork => living.has(fork.thread));
    return !threads.some(thread => living.has(thread)) && !threads.some(isInherited);
  });
}

/** Housekeeping in one project, or without a place in all. `deleted` is a thread that the user has just deleted. */
export async function tidyUp({ engine, home }: Keeper, place?: Place, deleted?: string): Promise<void> {
  for (const { project, families } of await engine.families(place)) {
    const missing = missingFamilies(home, families);
    const known = missing.filter(({ threads }) => threads.includes(deleted!));
    const gone = { missing: missing.map(({ id }) => id), deleted: known.map(({ id }) => id) };
    let tries = known.length > 0 ? TRIES_AFTER_DELETE : 1;
    while ((await engine.tidy(project, gone)).gaveWay && --tries > 0) await sleep(PAUSE_MS);
  }
  if (place) tidyOthersDaily(home);
}

/** Frees the snapshots of the conversations that have gone since these threads `existed`. */
export async function freeDeleted({ engine, home }: Keeper, existed: Set<string>): Promise<void> {
  const left = new Set(listRollouts(home).map(file => file.thread));
  const isTouched = ({ threads }: Family): boolean => threads.some(thread => existed.has(thread) && !left.has(thread));
  for (const { project, families } of await engine.families()) {
    const deleted = missingFamilies(home, families.filter(isTouched)).map(({ id }) => id);
    if (deleted.length > 0) await engine.collect(project, { deleted });
  }
}

/** The branches, newest first, that rewinds left behind and that alone keep Codex from deleting a thread. */
export async function branchesInTheWay({ engine, home }: Keeper, thread: string, place?: Place): Promise<string[]> {
  const forks = forksOf(home, thread);
  const projects = forks.length > 0 ? await engine.families(place) : [];
  const left = projects.flatMap(({ families }) => families.find(({ threads }) => threads.includes(thread))?.left ?? []);
  const areBranches = forks.every(fork => fork.archived && left.includes(fork.thread));
  return areBranches ? [...new Set(forks.map(fork => fork.thread))].reverse() : [];
}

/** Projects that are never opened again are seen to by a process of its own, which costs this one nothing. */
function tidyOthersDaily(home: string): void {
  const { tidied } = layoutOf(home);
  const last = fs.statSync(tidied, { throwIfNoEntry: false })?.mtimeMs;
  if (last !== undefined && Date.now() - last < DAY_MS) return;
  const isMarked = tolerate([...MISSING, ...UNWRITABLE], () => (fs.writeFileSync(tidied, '', { mode: 0o600 }), true));
  if (!isMarked || last === undefined) return;
  const options = { cwd: home, detached: true, stdio: 'ignore', windowsHide: true } as const;
  // If it cannot start, there is tomorrow.
  spawn(process.execPath, [process.argv[1]!, 'snapshots', 'tidy'], options)
    .on('error', () => undefined)
    .unref();
}
