// Windows refuses to replace, move or remove what is read-only, open in a program, or a program's current folder.
import fs from 'node:fs';
import { win32 } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { disk } from '../base/disk.js';
import { hasErrno } from '../base/errors.js';
import { fromWindowsPath, onDisk, parentOf, toWindowsPath, type BytePath } from '../base/paths.js';
import { modeOf, statOf } from '../scan/stat.js';

const REFUSALS = ['EBUSY', 'EPERM', 'EACCES'];
// A virus scanner or the indexer holds a fresh file for a moment. The second figure is for a whole restore.
const PAUSES_MS = [10, 40, 150, 300];
const PATIENCE_MS = 3000;
const WRITABLE = 0o200;
/** libuv's flag for opening a file that nobody else may have open. */
const EXCLUSIVE = 0x10000000;

export class Refusals {
  private waited = 0;

  /** Runs an action that replaces, moves or removes `path`. False if Windows will not have it. */
  async overcome(path: BytePath, action: () => void): Promise<boolean> {
    if (succeeds(action)) return true;
    const stat = statOf(path);
    const isReadOnly = stat?.isFile() === true && (stat.mode & WRITABLE) === 0;
    if (isReadOnly) succeeds(() => disk.chmod(onDisk(path), modeOf(stat) | WRITABLE));
    for (const pause of [0, ...PAUSES_MS]) {
      if (pause > 0 && (this.waited += pause) > PATIENCE_MS) break;
      if (pause > 0) await sleep(pause);
      if (succeeds(action)) return true;
    }
    if (isReadOnly) succeeds(() => disk.chmod(onDisk(path), modeOf(stat)));
    return false;
  }
}

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch (error) {
    if (process.platform === 'win32' && hasErrno(error, ...REFUSALS)) return false;
    throw error;
  }
}

/** Asked before the first file of a database changes, since a refusal of the second would come too late. */
export function isHeldOpen(path: BytePath): boolean {
  if (process.platform !== 'win32' || !statOf(path)?.isFile()) return false;
  return !succeeds(() => fs.closeSync(fs.openSync(onDisk(path), fs.constants.O_RDONLY | EXCLUSIVE)));
}

/**
 * A link has to be made as one to a file or to a folder. Node reads a junction as a link with an absolute target, and
 * only a junction can be made without Developer Mode.
 */
export function windowsLinkType(
  path: BytePath,
  target: string,
  isFolder: (path: BytePath) => boolean,
): 'junction' | 'dir' | 'file' {
  const leadsTo = fromWindowsPath(win32.resolve(toWindowsPath(parentOf(path)), target)).replace(/\/$/, '');
  if (!isFolder(leadsTo) && !target.endsWith('\\')) return 'file';
  return /^[a-z]:\\/i.test(target) ? 'junction' : 'dir';
}
