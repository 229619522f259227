import type { Stats } from 'node:fs';
import { WORKTREES } from '../base/layout.js';
import { isDrive, isWithin, namesOf, type BytePath } from '../base/paths.js';
import type { Reason } from '../store/entry.js';
import { isWorkTree, Repository, workTreeAround } from './git.js';
import { deniedMatcher, gitIgnoreRules, snapshotIgnoreRules, type IgnoreRules } from './ignore-rules.js';
import { Pins } from './pins.js';
import {
  BUILD_FOLDERS,
  CACHE_FILES,
  CACHE_FOLDERS,
  CACHE_MARKER,
  DEEPEST,
  DEPENDENCY_FOLDERS,
  DEPENDENCY_MARKERS,
  isGitName,
  isInGitFolder,
  type Scope,
} from './scope.js';
import { isEvicted, statOf } from './stat.js';

/** What a folder hands down to its entries. */
export interface FolderRules {
  /** `named`: only the names that lead to a root or a pin are looked at. `summed`: one digest stands for all below. */
  entries: 'listed' | 'named' | 'summed';
  /** Why its entries are left out, unless something names them. */
  excluded?: Reason;
  /** The work trees that it lies in. */
  repositories: BytePath[];
  /** It lies in a `.git` folder. */
  git?: 'state' | 'objects';
  /** The ignored build folder that it lies in. */
  build?: BytePath;
}

export interface Found {
  path: BytePath;
  name: string;
  stat: Stats;
  parent: { path: BytePath; rules: FolderRules };
  /** It was saved by an earlier scan, and so stays tracked. */
  tracked: boolean;
}

/** Decides what is tracked. */
export class Classifier {
  readonly pins = new Pins();
  /** What only a pin has let in. It is one conversation's, and must not reach another through the cache. */
  readonly pinnedIn = new Set<BytePath>();
  readonly repositories = new Map<BytePath, Repository>();
  private readonly tops: BytePath[];
  private readonly worktrees: BytePath;
  private readonly isDenied: (path: BytePath) => boolean;
  private snapIgnore!: IgnoreRules;
  private gitIgnore!: IgnoreRules;

  constructor(private readonly scope: Scope) {
    this.tops = [...scope.roots, ...scope.enclosing];
    this.worktrees = `${scope.codexHome}/${WORKTREES}`;
    this.isDenied = deniedMatcher(scope.denied);
    for (const path of [...this.tops, ...scope.gitFolders]) this.pins.leadTo(path);
    this.rereadRules();
  }

  rereadRules(): void {
    this.snapIgnore = snapshotIgnoreRules(this.scope);
    this.gitIgnore = gitIgnoreRules();
  }

  top(): FolderRules {
    return this.tops.includes('') ? this.rootRules('') : { entries: 'named', excluded: 'outside', repositories: [] };
  }

  /** 'budget' means: save it if the budget has room, or if it turns out to be in git. */
  file(found: Found): 'save' | 'budget' | Reason {
    const { path, name, stat, parent, tracked } = found;
    const barred = this.barred(found);
    if (barred) return barred;
    if (!stat.isFile() && !stat.isSymbolicLink()) return 'special';
    if (parent.rules.git) return parent.rules.git === 'objects' ? 'budget' : 'save';
    const reason = CACHE_FILES.has(name) ? 'cache' : (parent.rules.excluded ?? this.hidden(name));
    if (this.pins.get(path)) return (reason && this.pinnedIn.add(path), 'save');
    if (isEvicted(stat)) return reason ?? 'evicted';
    if (!reason) return 'budget';
    return tracked || this.inGit(path, parent.rules) ? 'save' : reason;
  }

  folder(found: Found): FolderRules | Reason {
    const { path, name, parent } = found;
    const { rules } = parent;
    if (path.length > DEEPEST * 2 && namesOf(path).length > DEEPEST) return 'too-deep';
    if (rules.entries === 'summed') return path === this.scope.codexHome ? 'codex-home' : rules;
    const barred = this.barred(found);
    const leadsToPin = barred === 'codex-home' && isWithin(this.worktrees, path) && this.pins.namesIn(this.worktrees);
    if (leadsToPin)
      return { entries: 'named', excluded: path === this.worktrees ? 'outside' : barred, repositories: [] };
    if (barred && !this.tops.some(top => isWithin(top, path))) return barred;
    if (barred === 'ignored' && this.scope.roots.some(root => isWithin(parent.path, root))) return barred;
    if (this.tops.includes(path) && path !== this.scope.codexHome) return this.rootRules(path);
    if (barred) return { entries: 'named', excluded: barred, repositories: [] };
    if (rules.git) return name === 'objects' ? { ...rules, git: 'objects' } : rules;
    if (isGitName(name) && (rules.entries === 'listed' || this.scope.gitFolders.includes(path) || this.pins.get(path)))
      return { entries: 'listed', git: 'state', repositories: [] };
    return this.ordinaryFolder(found);
  }

  inGit(path: BytePath, { repositories }: FolderRules): boolean {
    return repositories.some(folder => this.repository(folder).tracks(path));
  }

  /** What nothing overrides. */
  barsPath(path: BytePath, isFolder: boolean): boolean {
    const { roots, codexHome } = this.scope;
    const isRootThere = (root: BytePath): boolean => root !== codexHome && isWithin(root, codexHome);
    const isWork = isWithin(path, this.worktrees) || roots.some(root => isRootThere(root) && isWithin(path, root));
    if (isWithin(path, codexHome) && !isWork) return true;
    return this.isDenied(path) || (!isInGitFolder(path) && this.snapIgnore.ignores(path, isFolder));
  }

  repository(folder: BytePath, stamp?: string): Repository {
    return this.repositories.getOrInsertComputed(folder, () => new Repository(folder, this.scope, stamp));
  }

  private ordinaryFolder(found: Found): FolderRules | Reason {
    const { path, name, parent, tracked } = found;
    const { rules } = parent;
    const pin = this.pins.get(path);
    const reason = rules.excluded ?? reproducible(found) ?? this.hidden(name);
    if (reason && (pin || this.pins.namesIn(path)) && !this.tops.some(top => isWithin(top, path)))
      this.pinnedIn.add(path);
    const excluded = pin === 'save' ? undefined : reason;
    if (excluded && !(tracked || pin || this.pins.namesIn(path) || this.inGit(path, rules))) {
      const isWatched = excluded === 'dependency' || excluded === 'hidden';
      return isWatched ? { entries: 'summed', excluded, repositories: [] } : excluded;
    }
    const entries = rules.entries === 'listed' || pin ? 'listed' : 'named';
    const repositories = entries === 'listed' && isWorkTree(path) ? [...rules.repositories, path] : rules.repositories;
    const isBuild = BUILD_FOLDERS.has(name) && rules.repositories.length > 0 && this.gitIgnore.ignores(path, true);
    const build = pin === 'save' ? undefined : (rules.build ?? (isBuild ? path : undefined));
    const own: FolderRules = { entries, excluded, repositories, build };
    return sameRules(own, rules) ? rules : own;
  }

  private barred({ path, stat, parent: { path: folder, rules } }: Found): Reason | undefined {
    if (path === this.scope.codexHome || rules.excluded === 'codex-home') return 'codex-home';
    if (this.isDenied(path)) return 'denied';
    // A rule such as `logs/` is not meant for git's own files, and a repository without them is broken.
    return !rules.git && this.snapIgnore.ignores(path, stat.isDirectory(), folder) ? 'ignored' : undefined;
  }

  private hidden(name: string): Reason | undefined {
    return name[0] === '.' && !this.scope.trackHidden && !isGitName(name) ? 'hidden' : undefined;
  }

  private rootRules(root: BytePath): FolderRules {
    const excluded = isHomeOrDrive(root, this.scope.home) ? 'home' : undefined;
    const workTree = workTreeAround(root);
    if (workTree === undefined) return { entries: 'listed', excluded, repositories: [] };
    return { entries: 'listed', excluded, repositories: [this.tops.includes(workTree) ? workTree : root] };
  }
}

/** Folders that hold far more than a project. */
export const isHomeOrDrive = (folder: BytePath, home: BytePath): boolean => folder === home || isDrive(folder);

function reproducible({ path, name }: Found): Reason | undefined {
  if (CACHE_FOLDERS.has(name)) return 'cache';
  if (DEPENDENCY_FOLDERS.has(name) || DEPENDENCY_MARKERS.some(marker => statOf(`${path}/${marker}`)))
    return 'dependency';
  return statOf(`${path}/${CACHE_MARKER}`) ? 'cache' : undefined;
}

export function sameRules(a: FolderRules, b: FolderRules): boolean {
  const sameScope = a.entries === b.entries && a.excluded === b.excluded && a.git === b.git && a.build === b.build;
  return sameScope && a.repositories.length === b.repositories.length;
}
