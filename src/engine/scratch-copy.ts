import fs, { type Stats } from 'node:fs';
import { posix } from 'node:path';
import { disk } from '../base/disk.js';
import { CodexrError, MISSING, tolerate } from '../base/errors.js';
import { isWithin, nameOf, onDisk, overlap, parentOf, type BytePath } from '../base/paths.js';
import { intoScratch, pathInScratch } from '../base/into-scratch.js';
import type { Pace } from '../base/progress.js';
import { canonical, expand } from '../scan/expand.js';
import { deniedMatcher } from '../scan/ignore-rules.js';
import {
  CACHE_FOLDERS,
  DEPENDENCY_FOLDERS,
  DEPENDENCY_MARKERS,
  isGitPath,
  isInGitFolder,
  LIMITS,
} from '../scan/scope.js';
import { listNames, modeOf, statOf, tryListNames, UNREADABLE } from '../scan/stat.js';
import { fromSpec, toSpec, type Entry, type Reason } from '../store/entry.js';
import type { Store } from '../store/store.js';
import { removeTree, writeStored } from './copy-out.js';
import type { Core } from './core.js';
import { withSavedLater } from './saved-later.js';

// A build or a cache from the present would hide what an earlier state does. The others may not or cannot be read.
const NEVER_BORROWED: Reason[] = ['build', 'cache', 'denied', 'codex-home', 'home', 'special', 'too-deep'];
// The files in which git, Python and package managers keep the workspace's absolute path.
const NAMES_THE_WORKSPACE =
  /\/\.git$|\/\.git\/(.+\/)?(config(\.worktree)?|gitdir|commondir)$|\.(pth|egg-link)$|\/__editable__[^/]*\.py$/;
const LAUNCHER = /\/\.?bin\/[^/]+$/;
const LONGEST_REWRITTEN = 64 * 1024;

/** A copy of the workspace that is taken from state to state. Each of `tops` lies at its own path below `folder`. */
export interface Scratch {
  project: string;
  folder: BytePath;
  tops: BytePath[];
  /** Files that no snapshot has, to be taken from the workspace. */
  extras: BytePath[];
  /** For each file there, what it was made from and how it stood then. */
  written: Map<BytePath, string>;
  /** What no snapshot has, and is too large to be copied from the workspace. */
  tooLarge: Set<BytePath>;
}

/** Makes the copy as a snapshot has it, whatever a command did to it. Only what differs is written. */
export function fillScratch(core: Core, scratch: Scratch, id: string): Promise<Scratch> {
  const project = core.projects.open(scratch.project);
  return project.store.read(async () => {
    const snapshot = project.ledger.snapshots.get(id);
    if (!snapshot || snapshot.deleted) throw new CodexrError('not-found', `Snapshot ${id} was deleted meanwhile`);
    const { denied, codexHome } = core.workspace.scope;
    const isDenied = deniedMatcher(denied);
    const filler = new Filler(project.store, scratch, {
      complete: withSavedLater(project, snapshot),
      isBarred: path => path === codexHome || isDenied(path),
      pace: core.pace(() => core.isCancelled),
    });
    for (const top of scratch.tops) {
      const parent = pathInScratch(parentOf(top), scratch.folder);
      // A command may have put a link in the place of a folder above.
      if (canonical(parent) !== parent) throw new CodexrError('io', 'The command moved the scratch copy');
      fs.mkdirSync(onDisk(parent), { recursive: true });
      await filler.fill(top, project.store.trees.lookup(snapshot.tree, top));
    }
    return scratch;
  });
}

export const removeScratch = (_core: Core, folder: BytePath): void => removeTree(folder);

interface Helpers {
  complete: (path: BytePath, entry: Entry) => Entry;
  isBarred: (path: BytePath) => boolean;
  pace: Pace;
}

/** Its paths are the workspace's. Nothing is hard-linked or linked to there, since a write would go through. */
class Filler {
  constructor(
    private readonly store: Store,
    private readonly scratch: Scratch,
    private readonly helpers: Helpers,
  ) {}

  async fill(path: BytePath, stored: Entry): Promise<void> {
    const entry = this.helpers.complete(path, stored);
    const { objects, trees } = this.store;
    if (entry.kind === 'link') return this.link(path, entry.target);
    if (entry.kind === 'file') return this.file(path, toSpec(entry), false, copy => writeStored(objects, entry, copy));
    if (entry.kind !== 'folder') return this.lends(path, entry) ? this.borrow(path) : removeTree(this.copyOf(path));
    const { entries, rest } = trees.read(entry.hash);
    const names = new Set([...entries.keys(), ...tryListNames(path)]);
    await this.folder(path, entry.mode, names, name =>
      this.fill(`${path}/${name}`, fromSpec(entries.get(name) ?? rest)),
    );
  }

  /** Whether the workspace's present one is to stand in for what the snapshot lacks. */
  private lends(path: BytePath, entry: Entry): boolean {
    const { extras, tooLarge } = this.scratch;
    const name = nameOf(path);
    if (entry.kind !== 'unknown') return isDependencyFolder(path) || extras.includes(path);
    if (entry.reason === 'dependency' || name === 'vendor' || isInGitFolder(path) || isDependencyFolder(path))
      return true;
    if (NEVER_BORROWED.includes(entry.reason) || tooLarge.has(path)) return false;
    if (!expand([path], () => false, LIMITS).complete) tooLarge.add(path);
    return !tooLarge.has(path);
  }

  private async borrow(path: BytePath): Promise<void> {
    const stat = this.helpers.isBarred(path) ? undefined : statOf(path);
    if (stat?.isSymbolicLink()) return this.link(path, fs.readlinkSync(onDisk(path), 'latin1'));
    if (stat?.isDirectory()) {
      const names = tryListNames(path).filter(name => nameOf(path) !== 'node_modules' || !CACHE_FOLDERS.has(name));
      return this.folder(path, modeOf(stat), new Set(names), name => this.borrow(`${path}/${name}`));
    }
    if (!stat?.isFile()) return removeTree(this.copyOf(path));
    const clone = (copy: BytePath): void =>
      tolerate([...MISSING, ...UNREADABLE], () =>
        fs.copyFileSync(onDisk(path), onDisk(copy), fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL),
      );
    this.file(path, standingOf(stat), LAUNCHER.test(path), clone);
  }

  private async folder(
    path: BytePath,
    mode: number,
    names: Set<string>,
    fill: (name: string) => Promise<void>,
  ): Promise<void> {
    const copy = this.copyOf(path);
    if (!statOf(copy)?.isDirectory()) {
      removeTree(copy);
      disk.mkdir(onDisk(copy));
    }
    if (modeOf(statOf(copy)!) !== (mode | 0o700)) disk.chmod(onDisk(copy), mode | 0o700);
    for (const name of listNames(copy)) if (!names.has(name)) removeTree(`${copy}/${name}`);
    for (const name of names) {
      await fill(name);
      await this.helpers.pace();
    }
  }

  private file(path: BytePath, source: string, isLauncher: boolean, write: (copy: BytePath) => void): void {
    const copy = this.copyOf(path);
    const state = (): string => `${source} ${standingOf(statOf(copy))}`;
    if (this.scratch.written.get(path) === state()) return;
    removeTree(copy);
    write(copy);
    if (isLauncher || NAMES_THE_WORKSPACE.test(path)) this.redirect(path);
    this.scratch.written.set(path, state());
  }

  private redirect(path: BytePath): void {
    const { folder, tops } = this.scratch;
    const copy = this.copyOf(path);
    const stat = statOf(copy);
    if (!stat || stat.size > LONGEST_REWRITTEN) return;
    const text = fs.readFileSync(onDisk(copy), 'latin1');
    const redirected = text.includes('\0') ? text : intoScratch(text, tops, folder);
    if (redirected !== text) {
      disk.unlink(onDisk(copy));
      fs.writeFileSync(onDisk(copy), redirected, { encoding: 'latin1', mode: modeOf(stat), flag: 'wx' });
    }
    const gitFolder = isGitPath(path) && /^gitdir: (.+)/.exec(redirected)?.[1];
    if (gitFolder && !isWithin(posix.resolve(parentOf(copy), gitFolder), folder)) disk.unlink(onDisk(copy));
  }

  private link(path: BytePath, target: string): void {
    const [copy, wanted] = [this.copyOf(path), this.targetInCopy(path, target)];
    if (statOf(copy)?.isSymbolicLink() && fs.readlinkSync(onDisk(copy), 'latin1') === wanted) return;
    removeTree(copy);
    disk.symlink(Buffer.from(wanted, 'latin1'), onDisk(copy));
  }

  /** A link that leads into the workspace, or to a folder above it, leads to the copy of that. */
  private targetInCopy(path: BytePath, target: string): string {
    const { tops } = this.scratch;
    const named = posix.resolve(parentOf(path), target).replace(/\/$/, '');
    const staysInCopy = posix.resolve(parentOf(this.copyOf(path)), target) === this.copyOf(named);
    if (tops.some(top => isWithin(named, top))) return staysInCopy ? target : this.copyOf(named);
    const real = canonical(named);
    return overlap(tops, [real]) ? this.copyOf(real) : named;
  }

  private copyOf(path: BytePath): BytePath {
    return pathInScratch(path, this.scratch.folder);
  }
}

const isDependencyFolder = (path: BytePath): boolean =>
  DEPENDENCY_FOLDERS.has(nameOf(path)) || DEPENDENCY_MARKERS.some(marker => statOf(`${path}/${marker}`));

const standingOf = (stat: Stats | undefined): string =>
  stat ? [stat.ino, stat.size, stat.mtimeMs, stat.ctimeMs].join() : 'none';
