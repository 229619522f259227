import fs from 'node:fs';
import { tolerate } from '../base/errors.js';
import { isWithin, nameOf, onDisk, parentOf, toBytePath, toText, type BytePath } from '../base/paths.js';
import type { Limits } from './scope.js';
import { Spellings } from './spelling.js';
import { statOf, tryListNames, UNREADABLE } from './stat.js';

const DEVICE_FOLDERS = ['/dev', '/proc', '/sys'];

/** The path as the scanner would come upon it: no links among its folders, and each name as the disk spells it. */
export const canonical = (path: BytePath): BytePath => locate(path, new Spellings());

function locate(path: BytePath, spellings: Spellings): BytePath {
  const real = tolerate([...UNREADABLE, 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG'], () =>
    fs.realpathSync.native(onDisk(path), 'latin1'),
  );
  if (real === undefined) return parentOf(path) === '' ? path : `${locate(parentOf(path), spellings)}/${nameOf(path)}`;
  if (process.platform === 'win32') return toBytePath(toText(real));
  // Linux alone leaves each name as it was given, as on a USB stick or on WSL's Windows drives.
  return process.platform === 'linux' ? spellings.of(real.replace(/\/$/, '')) : real.replace(/\/$/, '');
}

/** A link counts twice: a tool may replace it, or write through it. */
export function resolveNamed(paths: BytePath[]): BytePath[] {
  const spellings = new Spellings();
  const resolved = paths.flatMap(path => {
    const stat = statOf(path);
    if (!stat?.isSymbolicLink()) return [locate(path, spellings)];
    const link = `${canonical(parentOf(path))}/${nameOf(path)}`;
    return statOf(canonical(path))?.isDirectory() ? [link] : [link, canonical(path)];
  });
  const isDevice = (path: BytePath): boolean =>
    !isWithin(path, '/dev/shm') && DEVICE_FOLDERS.some(folder => isWithin(path, folder));
  return [...new Set(resolved)].filter(path => path !== '' && !isDevice(path));
}

/** The paths and all that they hold, shallowest first, as far as the limits reach. `complete` says that they did. */
export function expand(
  paths: BytePath[],
  skip: (path: BytePath, isFolder: boolean) => boolean,
  limits?: Limits,
): { paths: BytePath[]; complete: boolean } {
  let bytes = limits?.callBytes ?? Infinity;
  const most = limits?.callFiles ?? Infinity;
  const queue = [...paths];
  const found: BytePath[] = [];
  let complete = true;
  for (const path of queue) {
    const stat = statOf(path);
    if (skip(path, stat?.isDirectory() ?? false)) continue;
    const size = stat?.isFile() ? stat.size : 0;
    if (size > bytes) {
      complete = false;
      continue;
    }
    bytes -= size;
    found.push(path);
    for (const name of stat?.isDirectory() ? tryListNames(path) : []) {
      if (queue.length < most) queue.push(`${path}/${name}`);
      else complete = false;
    }
  }
  return { paths: found, complete };
}
