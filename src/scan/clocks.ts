// How far a file's times can be believed, which depends on its volume.
import fs, { type Stats } from 'node:fs';
import { MISSING, tolerate } from '../base/errors.js';
import { onDisk, type BytePath } from '../base/paths.js';
import { birthOf, UNREADABLE } from './stat.js';

/** How far a file server's clock may be behind ours. Kerberos allows half of this. */
const MOST_SKEW_MS = 10 * 60_000;
/** Whole seconds hint at FAT's two. */
const FAT_TICK_MS = 2000;

// NFS, SMB in its three drivers, 9P, FUSE, Ceph, VirtualBox, AFS, Lustre.
const SERVED = new Set([
  0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x01021997, 0x65735546, 0x00c36400, 0x786f4256, 0x5346414f, 0x0bd00bd0,
]);
const devices = new Map<number, boolean>();

/** Another machine may set the times. macOS does not say, so there it goes for any volume but Node's own. */
function hasOwnClock(path: BytePath, { dev }: Stats): boolean {
  if (process.platform === 'win32') return path.startsWith('/\\\\');
  let isOwn = devices.get(dev);
  if (isOwn === undefined) {
    isOwn = tolerate([...MISSING, ...UNREADABLE], () =>
      process.platform === 'linux'
        ? SERVED.has(fs.statfsSync(onDisk(path)).type >>> 0)
        : dev !== fs.statSync(process.execPath).dev,
    );
    if (isOwn !== undefined) devices.set(dev, isOwn);
  }
  return isOwn ?? false;
}

/**
 * FAT, exFAT and SFTP keep no time of the last change, and give another time in its place. So `cp -p` or `touch -r` can
 * hide an edit there. Their coarse clocks tell them from a file whose times merely agree.
 */
function lacksChangeTime({ ctimeMs, mtimeMs, birthtimeMs }: Stats): boolean {
  return ctimeMs <= 0 || (ctimeMs % 10 === 0 && (ctimeMs === mtimeMs || ctimeMs === birthtimeMs));
}

/** The time of the last change as far as it is known, and how long a later one may go on leaving it as it is. */
function lastChange(stat: Stats): { time: number; tick: number } {
  const time = lacksChangeTime(stat) ? stat.mtimeMs : stat.ctimeMs;
  return { time, tick: time % 1000 === 0 ? FAT_TICK_MS : 20 };
}

/** A write in the same timestamp tick as `moment` would leave the times as they are. */
export function isRacy(stat: Stats, moment: number): boolean {
  const { time, tick } = lastChange(stat);
  return time > moment - tick;
}

const mayBeSkewed = (path: BytePath, stat: Stats, moment: number): boolean =>
  isRacy(stat, moment - MOST_SKEW_MS) && hasOwnClock(path, stat);

/** Its times alone prove that it has not been written since `moment`. */
export const isUntouchedSince = (path: BytePath, stat: Stats, moment: number): boolean =>
  !isRacy(stat, moment) && !lacksChangeTime(stat) && !mayBeSkewed(path, stat, moment);

/**
 * The latest moment, by our clock, at which it may have been made. A time that is rounded down or runs behind would
 * make a turn's new file pass for an old one that was moved here.
 */
export function latestBirth(path: BytePath, stat: Stats): number {
  const birth = birthOf(stat);
  const { tick } = lastChange(stat);
  // A move would have set the time of the last change.
  const isUnmoved = !lacksChangeTime(stat) && Math.abs(stat.ctimeMs - Math.max(birth, stat.mtimeMs)) <= tick;
  const doubt = (birth % 1000 === 0 ? FAT_TICK_MS : 0) + (isUnmoved && hasOwnClock(path, stat) ? MOST_SKEW_MS : 0);
  return doubt === 0 ? birth : Math.min(birth + doubt, Date.now());
}

// Where times prove nothing, every sweep reads the files again. That has to stay within about a second.
const REREAD = { files: 10_000, bytes: 128 * 1024 ** 2, bytesEach: 4 * 1024 ** 2 };

/** Decides whether a later change to a path would be sure to show in its stamp. */
export class StampTrust {
  /** The size of each file that is read again at every sweep. */
  private readonly reread = new Map<number, number>();
  private rereadBytes = 0;
  /** When, by our clock, a time from another clock was first seen. */
  private readonly sightings = new Map<number, { time: number; seenAt: number }>();

  trusts(slot: number, path: BytePath, stat: Stats, moment: number): boolean {
    if (this.reread.size > 0) this.stopRereading(slot);
    if (lacksChangeTime(stat) && (stat.isDirectory() || this.startRereading(slot, stat.size))) return false;
    if (!mayBeSkewed(path, stat, moment)) return !isRacy(stat, moment);
    // Whatever that clock says, its tick is over once the same time has been seen for longer than a tick.
    const { time, tick } = lastChange(stat);
    const earlier = this.sightings.get(slot);
    if (earlier?.time === time) return moment - earlier.seenAt > tick;
    this.sightings.set(slot, { time, seenAt: Date.now() });
    return false;
  }

  forget(slot: number): void {
    this.stopRereading(slot);
    this.sightings.delete(slot);
  }

  private startRereading(slot: number, size: number): boolean {
    const fits = size <= REREAD.bytesEach && this.reread.size < REREAD.files && this.rereadBytes + size <= REREAD.bytes;
    if (!fits) return false;
    this.reread.set(slot, size);
    this.rereadBytes += size;
    return true;
  }

  private stopRereading(slot: number): void {
    this.rereadBytes -= this.reread.get(slot) ?? 0;
    this.reread.delete(slot);
  }
}
