import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { findProgram } from '../base/find-program.js';
import { isWithin, parentOf, toBytePath, toNative, toText, type BytePath } from '../base/paths.js';
import { isRacy, statOf, type Scope } from './scope.js';
import { SortedNames } from './sorted-names.js';

// A repository's config can point at a FIFO, which git would wait on for ever.
const TIMEOUT_MS = 10_000;

/** What git knows of one folder. It only ever reads, and where git is missing or fails it knows nothing. */
export class Repository {
  /** Tracked paths, relative to `folder`, in git's order, which is that of their bytes. */
  private files = new SortedNames([]);
  private listing = '';
  private readonly program: string | undefined;
  private gitDirs: BytePath[] | undefined;
  private indexStamp: string | undefined;
  private lastHead: { stamp: string | undefined; ref: string; commit: string | undefined } | undefined;

  constructor(
    readonly folder: BytePath,
    private readonly scope: Scope,
  ) {
    // The agent can write under a root, so no `git` there is ever run. Under `/` lies every real install.
    const writable = scope.roots.filter(root => root !== '');
    this.program = findProgram('git', path => !writable.some(root => isWithin(toBytePath(path), root)), scope.env);
    this.reread();
  }

  /** The path itself, or anything below it. */
  tracks(path: BytePath): boolean {
    const name = path.slice(this.folder.length + 1);
    return this.files.indexOf(name) !== undefined || this.files.hasPrefix(`${name}/`);
  }

  /** Gives the paths that became tracked since the last call. */
  refresh(): BytePath[] {
    const earlier = this.reread();
    const added = earlier ? this.files.names.filter(file => earlier.indexOf(file) === undefined) : [];
    return added.map(file => `${this.folder}/${file}`);
  }

  /** Gives the earlier list, if it has changed. */
  private reread(): SortedNames | undefined {
    const stamp = stampsOf([this.gitDirs ? `${this.gitDirs[0]}/index` : `${this.folder}/.git`]);
    if (stamp !== undefined && stamp === this.indexStamp) return undefined;
    this.indexStamp = stamp;
    if (!this.gitDirs) {
      const dirs = this.git('rev-parse', '--git-dir', '--git-common-dir')?.trimEnd().split('\n');
      this.gitDirs = dirs?.map(dir => toBytePath(resolve(toNative(this.folder), toText(dir))));
      return this.gitDirs && this.reread();
    }
    const listing = this.git('ls-files', '-z') ?? this.listing;
    if (listing === this.listing) return undefined;
    const known = this.files;
    [this.listing, this.files] = [listing, new SortedNames(listing.split('\0').slice(0, -1))];
    return known;
  }

  /** The commit, or '' before the first one. Git runs only after one of the files behind HEAD has changed. */
  head(): string | undefined {
    if (!this.gitDirs) return undefined;
    const [own, common] = this.gitDirs;
    const stampFor = (ref: string): string | undefined =>
      stampsOf([
        `${own}/HEAD`,
        `${own}/logs/HEAD`,
        `${common}/${ref}`,
        `${common}/packed-refs`,
        `${own}/reftable/tables.list`,
        `${common}/reftable/tables.list`,
      ]);
    if (this.lastHead?.stamp === undefined || this.lastHead.stamp !== stampFor(this.lastHead.ref)) {
      const [commit = '', ref = 'refs/heads'] =
        this.git('rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD')?.trimEnd().split('\n') ?? [];
      this.lastHead = { stamp: stampFor(ref), ref, commit };
    }
    return this.lastHead.commit;
  }

  /**
   * The agent can write the repository's config, so all by which these commands could run a program is switched off.
   */
  private git(...args: string[]): string | undefined {
    if (!this.program) return undefined;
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
    const result = spawnSync(this.program, hardened, {
      env,
      stdio: ['ignore', 'pipe', 'ignore'],
      maxBuffer: Infinity,
      timeout: TIMEOUT_MS,
      windowsHide: true,
    });
    return result.status === 0 ? result.stdout.toString('latin1') : undefined;
  }
}

export function isInRepository(folder: BytePath): boolean {
  return statOf(`${folder}/.git`) !== undefined || (folder !== '' && isInRepository(parentOf(folder)));
}

/** Undefined while one of the files is too fresh for its times to be trusted. */
function stampsOf(paths: BytePath[]): string | undefined {
  const now = Date.now();
  const stats = paths.map(statOf);
  if (stats.some(stat => stat && isRacy(stat, now))) return undefined;
  return stats.map(stat => stat && [stat.ino, stat.size, stat.ctimeMs].join()).join(' ');
}
