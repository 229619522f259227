// The few questions to the disk that every command may need. They are asynchronous, since a mount may hang.
import fs from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { ROUGH, UNKNOWN } from './reading.js';

/** What the system refuses us, it refuses the command too. */
const refused = (): undefined => undefined;

export const isFolder = async (path: string): Promise<boolean> =>
  (await fs.stat(path).catch(refused))?.isDirectory() ?? false;

/** A folder, and no link to one. */
export const isRealFolder = async (path: string): Promise<boolean> =>
  (await fs.lstat(path).catch(refused))?.isDirectory() ?? false;

export const exists = async (path: string): Promise<boolean> => (await fs.lstat(path).catch(refused)) !== undefined;

export const namesIn = async (folder: string): Promise<string[]> => (await fs.readdir(folder).catch(refused)) ?? [];

export const realPath = async (path: string): Promise<string> =>
  (await fs.realpath(path).catch(refused)) ?? (await fs.realpath(resolve(path)).catch(refused)) ?? resolve(path);

export const holds = (folder: string, path: string): boolean => join(path, sep).startsWith(join(folder, sep));

/**
 * The home and temporary folders, all above them, and the system's own. Many programs write there during a turn, and
 * a rewind would take their work for the turn's. So one of these is named only if the command itself names it.
 */
export async function isShared(folder: string): Promise<boolean> {
  const real = await realPath(folder);
  const shared = await Promise.all([homedir(), tmpdir(), '/tmp', '/var/tmp', '/usr/local/bin', '/etc'].map(realPath));
  return shared.some(path => holds(real, path));
}

/**
 * The path that the system would come to. A slash at the end leads through a link, and a word that was only read
 * roughly gives the folder around it.
 */
export async function settle(path: string): Promise<string | undefined> {
  if (path.includes(UNKNOWN)) return undefined;
  if (path.includes(ROUGH)) {
    const folder = dirname(path.slice(0, path.indexOf(ROUGH) + 1));
    return (await isShared(folder)) ? undefined : realPath(folder);
  }
  if (/[\\/]\.{0,2}$/.test(path)) return realPath(path);
  return path.includes('/../') ? join(await settleFolder(dirname(path)), basename(path)) : resolve(path);
}

/** A folder that does not exist yet is found from the nearest one that does. */
async function settleFolder(folder: string): Promise<string> {
  const real = await fs.realpath(folder).catch(refused);
  return real ?? (folder.includes('/..') ? join(await settleFolder(dirname(folder)), basename(folder)) : folder);
}
