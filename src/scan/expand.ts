import fs from 'node:fs';
import { tolerate } from '../base/errors.js';
import { isWithin, nameOf, onDisk, parentOf, toBytePath, toText, type BytePath } from '../base/paths.js';
import type { Limits } from './scope.js';
import { statOf, tryListNames, UNREADABLE } from './stat.js';

const DEVICE_FOLDERS = ['/dev', '/proc', '/sys'];

/** The path as the scanner would come upon it: no links among its folders, and each name as the disk spells it. */
export function canonical(path: BytePath): BytePath {
  const real = tolerate([...UNREADABLE, 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG'], () =>
    fs.realpathSync.native(onDisk(path), 'latin1'),
  );
  if (real !== undefined) return process.platform === 'win32' ? toBytePath(toText(real)) : real.replace(/\/$/, '');
  return parentOf(path) === '' ? path : `${canonical(parentOf(path))}/${nameOf(path)}`;
}

/** A link counts twice: a tool may replace it, or write through it. */
export function resolveNamed(paths: BytePath[]): BytePath[] {
  const resolved = paths.flatMap(path => {
    const stat = statOf(path);
    if (!stat?.isSymbolicLink()) return [canonical(path)];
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
