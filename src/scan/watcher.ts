import fs, { type FSWatcher } from 'node:fs';
import { setImmediate as nextLoopTurn } from 'node:timers/promises';
import { hasErrno, MISSING, tolerate } from '../base/errors.js';
import { onDisk, type BytePath } from '../base/paths.js';

// ext4, btrfs, xfs, tmpfs, overlayfs, zfs, f2fs, bcachefs. Others may change without this kernel's knowing.
const LOCAL_FILE_SYSTEMS = new Set([
  0xef53, 0x9123683e, 0x58465342, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e,
]);
// Watches are a per-user resource that editors need too.
const MOST_WATCHES = 50_000;
const MOST_EVENTS = 4096;

/** Says which paths changed, or that it cannot tell. Linux only: elsewhere no event order can be relied on. */
export class Watcher {
  private readonly watches = new Map<BytePath, FSWatcher>();
  private readonly devices = new Set<number>();
  private changed = new Set<BytePath>();
  private events = 0;
  /** An overflow of the kernel's queue is not reported. It shows only as a burst as long as that queue. */
  private readonly burst = Math.min(MOST_EVENTS, kernelQueueLength() / 2);
  private readonly plenty = Math.min(MOST_WATCHES, inotifyLimit('max_user_watches') ?? 0) / 4;
  private working = process.platform === 'linux';

  get active(): boolean {
    return this.working;
  }

  /** Call it before listing the folder. It renews an older watch, whose folder may have been replaced. */
  watch(folder: BytePath, device: number): void {
    if (!this.working) return;
    try {
      if (this.watches.size >= MOST_WATCHES || !this.isLocal(folder, device)) return this.close();
      const watch = fs.watch(onDisk(folder), { persistent: false, encoding: 'latin1' }, (_, name) => {
        if (++this.events < this.burst) this.changed.add(name ? `${folder}/${name}` : folder);
      });
      this.unwatch(folder);
      this.watches.set(
        folder,
        watch.on('error', () => this.close()),
      );
    } catch (error) {
      // The parent's watch covers a folder that is gone or unreadable. Anything else means the limit is reached.
      if (!hasErrno(error, ...MISSING, 'EACCES', 'ENAMETOOLONG')) this.close();
    }
  }

  /** Folders that are only summed up get a watch while there are plenty to spare. The sweep covers the rest. */
  get hasSpare(): boolean {
    return this.working && this.watches.size < this.plenty;
  }

  unwatch(folder: BytePath): void {
    this.watches.get(folder)?.close();
    this.watches.delete(folder);
  }

  /**
   * All that changed before this call; `complete` is false if some may be missing. The kernel queues an event
   * inside the write itself, and each poll of the event loop empties that queue, so two turns are a barrier.
   */
  async drain(): Promise<{ changed: Set<BytePath>; complete: boolean }> {
    if (this.working) {
      await nextLoopTurn();
      await nextLoopTurn();
    }
    const result = { changed: this.changed, complete: this.working && this.events < this.burst };
    this.changed = new Set();
    this.events = 0;
    return result;
  }

  close(): void {
    this.working = false;
    for (const folder of this.watches.keys()) this.unwatch(folder);
  }

  private isLocal(folder: BytePath, device: number): boolean {
    if (!this.devices.has(device) && LOCAL_FILE_SYSTEMS.has(fs.statfsSync(onDisk(folder)).type >>> 0))
      this.devices.add(device);
    return this.devices.has(device);
  }
}

export function inotifyLimit(name: 'max_queued_events' | 'max_user_watches'): number | undefined {
  return tolerate([...MISSING, 'EACCES'], () => Number(fs.readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8')));
}

const kernelQueueLength = (): number => inotifyLimit('max_queued_events') ?? MOST_EVENTS;
