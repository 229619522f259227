import fs from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as NativeFs from 'fs-native-extensions';

const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as typeof NativeFs;

// Polling, because a blocking wait would pin a pool thread that the holder may need.
const LONGEST_PAUSE_MS = 50;

const openLock = (path: string): number => fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_CREAT, 0o600);

export function isLocked(path: string): boolean {
  const fd = openLock(path);
  try {
    return !tryLock(fd, { shared: true });
  } finally {
    fs.closeSync(fd);
  }
}

/** The kernel holds the lock, so a dead process's lock is gone with it. */
export async function withLock<T>(path: string, mode: 'shared' | 'exclusive', task: () => Promise<T> | T): Promise<T> {
  const fd = openLock(path);
  try {
    for (let pause = 1; !tryLock(fd, { shared: mode === 'shared' }); pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      await sleep(pause);
    }
    return await task();
  } finally {
    fs.closeSync(fd);
  }
}
