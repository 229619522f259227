import fs from 'node:fs';
import { disk, syncPath } from '../base/disk.js';
import { MISSING, toCodexrError, tolerate } from '../base/errors.js';
import { nameOf, onDisk, parentOf, toNative, type BytePath } from '../base/paths.js';
import { isStagingName } from '../scan/scope.js';
import { statOf } from '../scan/stat.js';

// The file system merges syncs that wait together; each holds a descriptor.
const AT_ONCE = 32;
// A sync of a whole volume also waits for what other programs have written.
const MOST_DIRTY_KB = 256 * 1024;

/** Makes a restore's writes durable: one by one if they are few, and otherwise by one barrier for each volume. */
export class Syncs {
  private readonly running: Promise<unknown>[] = [];
  private readonly owed: BytePath[] = [];
  private readonly byVolume: boolean;

  constructor(writes: number) {
    this.byVolume = writes > AT_ONCE && process.platform === 'linux' && dirtyKilobytes() < MOST_DIRTY_KB;
  }

  /** Closes the file. */
  async file(fd: number, path: BytePath): Promise<void> {
    if (!this.byVolume) return this.start(disk.sync(fd).finally(() => fs.closeSync(fd)));
    fs.closeSync(fd);
    this.owed.push(path);
  }

  /** A folder's entries, or a mode. */
  path(path: BytePath): void {
    this.owed.push(path);
  }

  async start(work: Promise<void>): Promise<void> {
    this.running.push(work.catch((error: unknown) => toCodexrError(error)));
    await this.wait(AT_ONCE);
  }

  async barrier(): Promise<void> {
    const owed = this.owed.splice(0);
    if (!this.byVolume || !(await syncVolumes(owed))) for (const path of owed) await this.start(syncPath(onDisk(path)));
    await this.wait(0);
  }

  async settled(): Promise<void> {
    await Promise.all(this.running);
  }

  private async wait(keep: number): Promise<void> {
    while (this.running.length > keep) {
      const failure = await this.running.shift();
      if (failure instanceof Error) throw failure;
    }
  }
}

async function syncVolumes(paths: BytePath[]): Promise<boolean> {
  // A folder may itself be where a volume is mounted.
  const folders = new Set([...paths.filter(path => !isStagingName(nameOf(path))), ...paths.map(parentOf)]);
  const volumes = new Map([...folders].map(folder => [statOf(folder)?.dev, folder]));
  volumes.delete(undefined);
  const results = await Promise.all([...volumes.values()].map(folder => disk.syncVolume(toNative(folder))));
  return results.every(Boolean);
}

function dirtyKilobytes(): number {
  const text = tolerate([...MISSING, 'EACCES'], () => fs.readFileSync('/proc/meminfo', 'latin1'));
  return Number(/^Dirty:\s+(\d+)/m.exec(text ?? '')?.[1] ?? Infinity);
}
