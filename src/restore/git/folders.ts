import { posix } from 'node:path';
import { fromWindowsPath, type BytePath } from '../../base/paths.js';
import type { GitFolders } from './types.js';

const WINDOWS_ABSOLUTE = /^(?:[a-z]:[\\/]|[\\/]{2})/i;

/** Where a path that git wrote into a file leads from `folder`. */
export function follow(folder: BytePath, written: string): BytePath | undefined {
  const path = written.replace(/\r?\n$/, '');
  if (!path || /[\0\n]/.test(path)) return undefined;
  const isWindows = process.platform === 'win32' && WINDOWS_ABSOLUTE.test(path);
  const spelt = isWindows ? fromWindowsPath(path.replaceAll('/', '\\')) : path;
  return posix.resolve('/', folder, spelt).replace(/\/$/, '');
}

/** The git folder that a work tree's `.git` file names. */
export function followPointer(workTree: BytePath, file: Buffer | undefined): BytePath | undefined {
  const text = file?.toString('latin1');
  return text?.startsWith('gitdir: ') ? follow(workTree, text.slice('gitdir: '.length)) : undefined;
}

/** Follows a `.git` file and `commondir`. `read` gives undefined for a folder. */
export function gitFoldersOf(workTree: BytePath, read: (path: BytePath) => Buffer | undefined): GitFolders | undefined {
  const text = (path: BytePath): string | undefined => read(path)?.toString('latin1');
  const pointer = read(`${workTree}/.git`);
  const gitDir = pointer === undefined ? `${workTree}/.git` : followPointer(workTree, pointer);
  if (gitDir === undefined) return undefined;
  const common = text(`${gitDir}/commondir`);
  // A repository whose HEAD a turn deleted is still one to put back.
  if (common === undefined && !read(`${gitDir}/HEAD`) && !read(`${gitDir}/config`)) return undefined;
  const commonDir = common === undefined ? gitDir : follow(gitDir, common);
  return commonDir === undefined ? undefined : { workTree, gitDir, commonDir };
}
