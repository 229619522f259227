import fs, { type Stats } from 'node:fs';
import { tolerate } from '../base/errors.js';
import type { Reason } from '../store/entry.js';
import { onDisk, type BytePath } from '../base/paths.js';

export interface Limits {
  /** Of a file that neither git nor a tool names. */
  fileBytes: number;
  /** What one capture newly takes in of such files. */
  files: number;
  bytes: number;
  /** Files over the budget are recorded by name up to this many, and by their folder beyond it. */
  namedOverBudget: number;
  /** What the paths of one tool call may expand to. */
  callBytes: number;
  callFiles: number;
}

export const LIMITS: Limits = {
  fileBytes: 16 * 1024 ** 2,
  files: 50_000,
  bytes: 1024 ** 3,
  namedOverBudget: 100_000,
  callBytes: 1024 ** 3,
  callFiles: 200_000,
};

export interface Scope {
  roots: BytePath[];
  codexHome: BytePath;
  home: BytePath;
  trackHidden: boolean;
  limits: Limits;
  /** To find and run git with. */
  env: NodeJS.ProcessEnv;
}

/** Trees are walked by recursion, and the stack has room for about twice this. */
export const DEEPEST = 1024;

export const IGNORE_FILE = '.codexsnapignore';
export const DEPENDENCY_FOLDERS: Set<string> = new Set(['node_modules', 'Pods', '__pycache__']);
export const CACHE_MARKERS: string[] = ['CACHEDIR.TAG', 'pyvenv.cfg'];
/** Left out only where git ignores them: elsewhere they may well be source. */
export const BUILD_FOLDERS: Set<string> = new Set(['target', 'build', 'dist', 'out', 'vendor']);

/** Any case, since on most Macs and on Windows `.GIT` is `.git`. */
export const isGitName = (name: string): boolean => name.length === 4 && name.toLowerCase() === '.git';

export const stagingPrefix = (restoreId: string): string => `.codexr-${restoreId}-`;
export const isStagingName = (name: string): boolean => name[0] === '.' && /^\.codexr-[0-9a-f]{12}-\d+$/.test(name);

/** Naming a path brings it in despite these. */
export const OVERRIDABLE: Set<Reason> = new Set([
  'outside',
  'hidden',
  'dependency',
  'home',
  'too-large',
  'over-budget',
]);
/** These leave a path out by design; the others are failures to cover it. */
export const BY_DESIGN: Set<Reason> = new Set([
  'outside',
  'ignored',
  'git',
  'codex-home',
  'hidden',
  'dependency',
  'home',
  'special',
]);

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
];

const NO_THROW = { throwIfNoEntry: false };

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
  if (UNREADABLE.includes(code)) return 'unreadable';
  throw error;
}

export const listNames = (folder: BytePath): string[] => fs.readdirSync(onDisk(folder), 'latin1');

export const tryListNames = (folder: BytePath): string[] =>
  tolerate([...UNREADABLE, 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG'], () => listNames(folder)) ?? [];

export const modeOf = (stat: Stats): number => stat.mode & 0o7777;

/** What an unknown entry keeps of a file. */
export function stampOf(stat: Stats): string | undefined {
  return stat.isFile() || stat.isSymbolicLink() ? [stat.size, stat.mtimeMs, stat.ino].join('-') : undefined;
}

/**
 * A write in the same timestamp tick as `moment` would leave the times as they are. Whole seconds hint at FAT's two.
 */
export function isRacy({ ctimeMs }: Stats, moment: number): boolean {
  return ctimeMs > moment - (ctimeMs % 1000 === 0 ? 2000 : 20);
}
