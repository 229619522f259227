import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { resolve } from 'node:path';
import { hasErrno, MISSING, tolerate } from '../base/errors.js';
import { findProgram } from '../base/find-program.js';
import { isDrive, isWithin, onDisk, parentOf, toBytePath, toNative, type BytePath } from '../base/paths.js';
import { isRacy } from './clocks.js';
import type { Scope } from './scope.js';
import { SortedNames } from './sorted-names.js';
import { fold, ignoresCase } from './spelling.js';
import { statOf, UNREADABLE } from './stat.js';

// A repository's config can point at a FIFO, which git would wait on for ever.
const TIMEOUT_MS = 10_000;
const LONGEST_GIT_FILE = 4096;

/** Which paths git tracks below one folder. It only ever reads, and where git is missing it knows nothing. */
export class Repository {
  /** Relative to `folder`, in git's order, which is that of their bytes. Asked for on first need. */
  private files: SortedNames | undefined;
  private failed = false;
  /** Git keeps the spelling that a name was added in, whatever the disk has made of it since. */
  private spell = (name: string): string => name;

  constructor(
    readonly folder: BytePath,
    private readonly scope: Scope,
    /** Of the index when it was last looked at. Empty where that must not be trusted. */
    public stamp: string = indexStampOf(folder),
  ) {}

  /** The path itself, or anything below it. */
  tracks(path: BytePath): boolean {
    const files = (this.files ??= this.list());
    const name = this.spell(path.slice(this.folder.length + 1));
    return files.indexOf(name) !== undefined || files.hasPrefix(`${name}/`);
  }

  /** True if git may track more than it did at the last call. */
  refresh(): boolean {
    const stamp = indexStampOf(this.folder);
    if (stamp !== '' && stamp === this.stamp) return false;
    [this.stamp, this.files] = [stamp, undefined];
    return true;
  }

  /** A failure is no answer: git is asked once more now, and again at the next refresh. */
  private list(): SortedNames {
    let listing = this.git('ls-files', '-z');
    if (this.failed) listing = this.git('ls-files', '-z');
    if (this.failed) this.stamp = '';
    const names = listing.split('\0').slice(0, -1);
    const workTree = workTreeAround(this.folder) ?? this.folder;
    if (process.platform !== 'darwin' && !ignoresCase(`${workTree}/.git`)) return new SortedNames(names);
    this.spell = fold;
    return new SortedNames(names.map(fold).sort());
  }

  /**
   * The agent can write the repository's config, so all by which these commands could run a program is switched off.
   */
  private git(...args: string[]): string {
    // The agent can write under a root, so no `git` there is ever run. Under `/` lies every real install.
    const writable = [...this.scope.roots, ...this.scope.enclosing].filter(root => !isDrive(root));
    const program = findProgram(
      'git',
      path => !writable.some(root => isWithin(toBytePath(path), root)),
      this.scope.env,
    );
    if (!program) return '';
    const inherited = Object.entries(this.scope.env).filter(([name]) => !name.startsWith('GIT_'));
    const env = {
      ...Object.fromEntries(inherited),
      GIT_OPTIONAL_LOCKS: '0',
      GIT_NO_LAZY_FETCH: '1',
      GIT_ALLOW_PROTOCOL: 'none',
    };
    const hardened = [
      '--no-pager',
      '-c',
      'core.fsmonitor=',
      '-c',
      'safe.directory=*',
      '-C',
      toNative(this.folder),
      ...args,
    ];
    const result = spawnSync(program, hardened, {
      env,
      stdio: ['ignore', 'pipe', 'ignore'],
      maxBuffer: Infinity,
      timeout: TIMEOUT_MS,
      windowsHide: true,
    });
    this.failed = result.status !== 0 && !hasErrno(result.error, 'ETIMEDOUT');
    return result.status === 0 ? result.stdout.toString('latin1') : '';
  }
}

/** Codex's sandbox leaves an empty `.git` in a folder while a command runs, and that makes no repository. */
export function isWorkTree(folder: BytePath): boolean {
  const stat = statOf(`${folder}/.git`);
  return stat !== undefined && (stat.isFile() ? stat.size > 0 : statOf(`${folder}/.git/HEAD`) !== undefined);
}

export function workTreeAround(folder: BytePath): BytePath | undefined {
  if (isWorkTree(folder)) return folder;
  return folder === '' ? undefined : workTreeAround(parentOf(folder));
}

/** Where a work tree's `.git` leads: in a linked work tree or a submodule it is a file that names a folder. */
export function gitFolderOf(workTree: BytePath): BytePath {
  const path = `${workTree}/.git`;
  const stat = statOf(path);
  if (!stat?.isFile() || stat.size > LONGEST_GIT_FILE) return path;
  const text = tolerate([...MISSING, ...UNREADABLE], () => fs.readFileSync(onDisk(path), 'utf8'));
  const target = /^gitdir: ([^\0\r\n]+)/.exec(text ?? '')?.[1];
  return target ? toBytePath(resolve(toNative(workTree), target)) : path;
}

/** Empty while the index is too fresh for its times to be trusted. */
function indexStampOf(folder: BytePath): string {
  const stat = statOf(`${gitFolderOf(workTreeAround(folder) ?? folder)}/index`);
  if (!stat) return 'none';
  return isRacy(stat, Date.now()) ? '' : [stat.ino, stat.size, stat.ctimeMs].join();
}
