import fs from 'node:fs';
import { loadLocks } from './addons.js';
import { CodexrError, hasErrno, MISSING, tolerate, UNWRITABLE } from './errors.js';
import { holdersOf, nameHolder } from './holders.js';
import { toBytePath } from './paths.js';

// Polling, because a blocking wait would pin a pool thread that the holder may need.
const LONGEST_PAUSE_MS = 50;
const MUTE_MS = 1000;
// A suspended holder will not let go by itself.
const SUSPENDED_MS = 10_000;
const SUSPENDED = 'Waiting: ';

export type LockMode = 'shared' | 'exclusive';

/** Called again and again while a lock is awaited, and after a second with what holds it up. It throws to give up. */
export type Waiting = (cause: string | undefined) => void;

/** Gives up as soon as the holder is known to be suspended. For a project that the user is not working in. */
export const impatient =
  (waiting: Waiting): Waiting =>
  cause => {
    if (cause?.startsWith(SUSPENDED)) throw busy(cause.slice(SUSPENDED.length));
    waiting(cause);
  };

const busy = (cause: string, path?: string): CodexrError =>
  new CodexrError('busy', cause, { path, hint: 'Resume it with `fg`, or end it.' });

let locks: ReturnType<typeof loadLocks> | undefined;

function tryLock(fd: number, mode: LockMode): boolean {
  return tolerate(['EAGAIN'], () => ((locks ??= loadLocks()).tryLock(fd, 0, 0, mode === 'exclusive'), true)) ?? false;
}

/** A reader does without a lock that it cannot create: nobody can be writing there. */
function openLock(path: string, mode: LockMode): number | undefined {
  try {
    return fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_CREAT, 0o600);
  } catch (error) {
    if (mode === 'exclusive' || !hasErrno(error, ...UNWRITABLE)) throw error;
    return tolerate(MISSING, () => fs.openSync(path, 'r'));
  }
}

/** Gives the function that lets go, or undefined if somebody else has the lock. */
export function takeLock(path: string, mode: LockMode): (() => void) | undefined {
  const fd = openLock(path, mode);
  if (fd === undefined) return () => undefined;
  if (tryLock(fd, mode)) return () => fs.closeSync(fd);
  fs.closeSync(fd);
  return undefined;
}

/** Whether anybody holds it in a mode that `mode` would have to wait for. */
export function isLocked(path: string, mode: LockMode = 'shared'): boolean {
  const release = fs.existsSync(path) ? takeLock(path, mode) : () => undefined;
  release?.();
  return release === undefined;
}

/** The kernel holds the lock, so a dead process's lock is gone with it. */
export async function withLock<T>(
  path: string,
  mode: LockMode,
  task: () => Promise<T> | T,
  waiting?: Waiting,
): Promise<T> {
  const release = takeLock(path, mode) ?? (await waitFor(path, mode, waiting));
  try {
    return await task();
  } finally {
    release();
  }
}

async function waitFor(path: string, mode: LockMode, waiting?: Waiting): Promise<() => void> {
  const started = Date.now();
  let [cause, nextLook] = [undefined as string | undefined, started + MUTE_MS];
  for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    if (Date.now() >= nextLook) [cause, nextLook] = [causeOfWait(path, Date.now() - started), Date.now() + MUTE_MS];
    waiting?.(cause);
    await new Promise(resolve => setTimeout(resolve, pause));
    const release = takeLock(path, mode);
    if (release) return release;
  }
}

function causeOfWait(path: string, waitedMs: number): string {
  const holders = [...holdersOf(new Set([toBytePath(fs.realpathSync(path))])).values()].flat();
  const suspended = holders.find(holder => holder.stopped);
  if (!suspended) return `Waiting for another codexr in this project${holders[0] ? ` (pid ${holders[0].pid})` : ''}`;
  const cause = `${nameHolder(suspended)} is suspended while it works on this project's snapshots`;
  if (waitedMs < SUSPENDED_MS) return SUSPENDED + cause;
  throw busy(cause, path);
}
