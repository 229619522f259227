import type { Stats } from 'node:fs';
import { isWithin, type BytePath } from '../base/paths.js';
import type { Arrival } from '../store/records.js';
import { latestBirth } from './clocks.js';
import { isBornBefore } from './stat.js';

// Beyond these a restore still goes by the birth times that it finds on disk.
const MOST_ARRIVALS = 5000;
const MOST_DEPARTURES = 200_000;

/** Notices what was moved between two snapshots: it is older than its place, and may have left another. */
export class Arrivals {
  private since: number | undefined;
  private came: (Arrival & { inode: number })[] = [];
  private readonly left = new Map<number, BytePath>();

  departed(path: BytePath, inode: number): void {
    if (this.since !== undefined && this.left.size < MOST_DEPARTURES) this.left.set(inode, path);
  }

  /** A folder stands for all that came with it. A further name for a file is not its only one. */
  appeared(path: BytePath, stat: Stats): void {
    if (this.since === undefined || this.came.length >= MOST_ARRIVALS) return;
    const [born, last] = [latestBirth(path, stat), this.came.at(-1)];
    if (!isBornBefore(born, this.since) || (stat.isFile() && stat.nlink > 1)) return;
    if (!last || !isWithin(path, last.path)) this.came.push({ path, born, inode: stat.ino });
  }

  /** Gives those since the last call. */
  take(): Arrival[] {
    const arrivals = this.came.map(({ inode, ...arrival }) => ({ ...arrival, from: this.left.get(inode) }));
    [this.since, this.came] = [Date.now(), []];
    this.left.clear();
    return arrivals.filter(({ path, from }) => path !== from);
  }
}
