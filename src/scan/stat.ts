import fs, { type Stats } from 'node:fs';
import { tolerate } from '../base/errors.js';
import { onDisk, type BytePath } from '../base/paths.js';
import type { Reason } from '../store/entry.js';

export const UNREADABLE: string[] = [
  'EACCES',
  'EPERM',
  'EIO',
  'EBUSY',
  'ELOOP',
  'ENXIO',
  'ESTALE',
  'ENOTCONN',
  'EINVAL',
  'EISDIR',
  'EAGAIN',
  // A server or a drive that is away.
  ...'ETIMEDOUT ENODEV EHOSTDOWN EHOSTUNREACH ENETDOWN ENETUNREACH ECONNRESET ECONNABORTED'.split(' '),
  ...'ECONNREFUSED ECANCELED EREMOTEIO ENOTSUP EPROTO EILSEQ'.split(' '),
  // A file that iCloud or OneDrive cannot fetch. Node has no name for macOS's EDEADLK (11) or for ESTALE (70, 116).
  ...['EDEADLK', 'UNKNOWN', ...[11, 70, 116].map(errno => `Unknown system error -${errno}`)],
];

const NO_THROW = { throwIfNoEntry: false } as const;

/** Undefined where nothing is there; a reason where that cannot be told. */
export function inspect(path: BytePath): Stats | Reason | undefined {
  try {
    return fs.lstatSync(onDisk(path), NO_THROW);
  } catch (error) {
    return reasonFor(error);
  }
}

export function statOf(path: BytePath): Stats | undefined {
  const found = inspect(path);
  return typeof found === 'string' ? undefined : found;
}

/** Undefined where the path is gone. Rethrows what says nothing about the path, such as running out of descriptors. */
export function reasonFor(error: unknown): Reason | undefined {
  const { code = '' } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
  if (code === 'ENAMETOOLONG') return 'too-deep';
  if (UNREADABLE.includes(code) || code.startsWith('Unknown system error')) return 'unreadable';
  throw error;
}

export const listNames = (folder: BytePath): string[] => fs.readdirSync(onDisk(folder), 'latin1');

export const tryListNames = (folder: BytePath): string[] =>
  tolerate([...UNREADABLE, 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG'], () => listNames(folder)) ?? [];

/** macOS has moved its content to the cloud, and reading it would download it. */
export const isEvicted = (stat: Stats): boolean =>
  process.platform === 'darwin' && stat.isFile() && stat.size > 0 && stat.blocks === 0;

export const modeOf = (stat: Stats): number => stat.mode & 0o7777;

/** What an unknown entry keeps of a file or a folder. `digest` stands for what the folder holds. */
export function stampOf(stat: Stats, digest = '0'): string | undefined {
  if (stat.isDirectory()) return folderStamp(digest, stat.ino);
  return stat.isFile() || stat.isSymbolicLink() ? [stat.size, stat.mtimeMs, stat.ino].join('-') : undefined;
}

export function stampAt(path: BytePath): string | undefined {
  const stat = statOf(path);
  return stat && stampOf(stat);
}

export const folderStamp = (digest: string, inode: number): string => ['d', digest, inode].join('-');
export const isFolderStamp = (stamp: string | undefined): boolean => stamp?.[0] === 'd';
/** NaN for a folder's stamp, or for none. */
export const sizeIn = (stamp = ''): number => parseInt(stamp, 10);
export const inodeIn = (stamp: string): number => Number(stamp.slice(stamp.lastIndexOf('-') + 1));

// File times come from a clock that lags by up to a scheduler tick.
const CLOCK_TICK_MS = 10;

/** Where the file system keeps no birth time, the last write has to do. */
export const birthOf = (stat: Stats): number => stat.birthtimeMs || stat.mtimeMs;
export const isBornBefore = (birth: number, moment: number): boolean => birth < moment - CLOCK_TICK_MS;
