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

/** Follows a `.git` file and `commondir`. `read` gives undefined for a folder. */
export function gitFoldersOf(workTree: BytePath, read: (path: BytePath) => Buffer | undefined): GitFolders | undefined {
  const text = (path: BytePath): string | undefined => read(path)?.toString('latin1');
  const pointer = text(`${workTree}/.git`);
  if (pointer !== undefined && !pointer.startsWith('gitdir: ')) return undefined;
  const gitDir = pointer === undefined ? `${workTree}/.git` : follow(workTree, pointer.slice('gitdir: '.length));
  if (gitDir === undefined) return undefined;
  const common = text(`${gitDir}/commondir`);
  // A repository whose HEAD a turn deleted is still one to put back.
  if (common === undefined && !read(`${gitDir}/HEAD`) && !read(`${gitDir}/config`)) return undefined;
  const commonDir = common === undefined ? gitDir : follow(gitDir, common);
  return commonDir === undefined ? undefined : { workTree, gitDir, commonDir };
}
