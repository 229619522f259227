import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder } from '../base/disk.js';
import { MISSING, tolerate, UNWRITABLE } from '../base/errors.js';
import type { ProjectLayout } from '../base/layout.js';
import { isLocked, takeLock } from '../base/lock.js';
import { newId } from '../base/random.js';

const BEAT_MS = 200;

/** Shows other processes that this one is alive, by a lock, and until when its turn was, by that file's time. */
export class Writer {
  readonly id = newId();
  private readonly path: string;
  private release: (() => void) | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly layout: ProjectLayout) {
    this.path = join(layout.writers, this.id);
  }

  /** Also after the store was deleted under it. */
  announce(): void {
    if (this.release && fs.existsSync(this.path)) return;
    this.release?.();
    // Not with `recursive`, which reports a read-only disk as ENOENT.
    tolerate(['EEXIST'], () => fs.mkdirSync(this.layout.writers, 0o700));
    // Shared, so that a look by another process at this moment cannot be in the way.
    this.release = takeLock(this.path, 'shared');
  }

  setWorking(isWorking: boolean): void {
    clearInterval(this.timer);
    if (!isWorking) return;
    const beat = (): void =>
      tolerate([...MISSING, ...UNWRITABLE], () => fs.utimesSync(this.path, new Date(), new Date()));
    beat();
    this.timer = setInterval(beat, BEAT_MS).unref();
  }

  close(): void {
    clearInterval(this.timer);
    this.release?.();
    this.release = undefined;
    tolerate([...MISSING, ...UNWRITABLE], () => fs.unlinkSync(this.path));
  }
}

export const isAlive = ({ writers }: ProjectLayout, writer: string): boolean =>
  isLocked(join(writers, writer), 'exclusive');

export const hasWriters = (layout: ProjectLayout): boolean =>
  listFolder(layout.writers).some(writer => isAlive(layout, writer));

/** No later than this, a dead writer's process died. Undefined if it ended in good order, at a time unknown. */
export function timeOfDeath({ writers }: ProjectLayout, writer: string): number | undefined {
  const stat = fs.statSync(join(writers, writer), { throwIfNoEntry: false });
  return stat && stat.mtimeMs + 2 * BEAT_MS;
}
