import type { Stats } from 'node:fs';
import type { Reason } from '../store/entry.js';
import { isWithin, namesOf, type BytePath } from '../base/paths.js';
import { isInRepository, Repository } from './git.js';
import { gitIgnoreRules, snapshotIgnoreRules, type IgnoreRules } from './ignore-rules.js';
import { Pins } from './pins.js';
import { BUILD_FOLDERS, CACHE_MARKERS, DEEPEST, DEPENDENCY_FOLDERS, isGitName, statOf, type Scope } from './scope.js';

/** What a folder hands down to its entries. */
export interface Context {
  /** False where only the names that lead to a root or a pin are looked at. */
  listed: boolean;
  /** Why its entries are left out, unless something names them. */
  excluded?: Reason;
  repositories: Repository[];
}

export interface Found {
  path: BytePath;
  name: string;
  stat: Stats;
  parent: { path: BytePath; context: Context };
  /** It was saved by an earlier scan, and so stays tracked. */
  tracked: boolean;
}

/** Decides what is tracked. */
export class Classifier {
  readonly pins = new Pins();
  readonly repositories = new Map<BytePath, Repository>();
  private snapIgnore!: IgnoreRules;
  private gitIgnore!: IgnoreRules;

  constructor(private readonly scope: Scope) {
    for (const root of scope.roots) this.pins.leadTo(root);
    this.rereadRules();
  }

  rereadRules(): void {
    this.snapIgnore = snapshotIgnoreRules(this.scope.roots);
    this.gitIgnore = gitIgnoreRules();
  }

  top(): Context {
    return this.scope.roots.includes('')
      ? this.rootContext('')
      : { listed: false, excluded: 'outside', repositories: [] };
  }

  /** 'budget' means: save it if the budget has room, or if it turns out to be in git. */
  file(found: Found): 'save' | 'budget' | Reason {
    const { path, stat, parent, tracked } = found;
    const barred = this.barred(found);
    if (barred) return barred;
    if (!stat.isFile() && !stat.isSymbolicLink()) return 'special';
    if (tracked || this.pins.get(path)) return 'save';
    const reason =
      parent.context.excluded ??
      this.hidden(found) ??
      (stat.size > this.scope.limits.fileBytes ? 'too-large' : undefined);
    return reason ? (inGit(path, parent.context) ? 'save' : reason) : 'budget';
  }

  folder(found: Found): Context | Reason {
    const { path, parent, tracked } = found;
    const barred = this.barred(found);
    const leadsToRoot = this.scope.roots.some(root => isWithin(root, path));
    if (barred && !leadsToRoot) return barred;
    if (path.length > DEEPEST * 2 && namesOf(path).length > DEEPEST) return 'too-deep';
    if (barred === 'ignored' && this.scope.roots.some(root => isWithin(parent.path, root))) return barred;
    if (this.scope.roots.includes(path) && barred !== 'git' && path !== this.scope.codexHome)
      return this.rootContext(path);
    if (barred === 'git' || barred === 'codex-home') return { listed: false, excluded: barred, repositories: [] };

    const pin = this.pins.get(path);
    const inherited = parent.context.repositories;
    const excluded =
      pin === 'save' ? undefined : (parent.context.excluded ?? this.hidden(found) ?? this.dependency(found));
    if (excluded && !(tracked || pin || this.pins.namesIn(path) || inGit(path, parent.context))) return excluded;
    const listed = parent.context.listed || pin !== undefined;
    return {
      listed,
      excluded,
      repositories: listed && statOf(`${path}/.git`) ? [...inherited, this.repository(path)] : inherited,
    };
  }

  /** What nothing overrides. */
  private barred({ path, name, stat, parent }: Found): Reason | undefined {
    if (isGitName(name) || parent.context.excluded === 'git') return 'git';
    if (path === this.scope.codexHome || parent.context.excluded === 'codex-home') return 'codex-home';
    return this.snapIgnore.ignores(path, stat.isDirectory(), parent.path) ? 'ignored' : undefined;
  }

  private hidden({ name }: Found): Reason | undefined {
    return name[0] === '.' && !this.scope.trackHidden ? 'hidden' : undefined;
  }

  private dependency({ path, name, parent }: Found): Reason | undefined {
    const isDependency =
      DEPENDENCY_FOLDERS.has(name) ||
      (BUILD_FOLDERS.has(name) && parent.context.repositories.length > 0 && this.gitIgnore.ignores(path, true)) ||
      CACHE_MARKERS.some(marker => statOf(`${path}/${marker}`));
    return isDependency ? 'dependency' : undefined;
  }

  private rootContext(root: BytePath): Context {
    const excluded = root === '' || root === this.scope.home ? 'home' : undefined;
    return { listed: true, excluded, repositories: isInRepository(root) ? [this.repository(root)] : [] };
  }

  private repository(folder: BytePath): Repository {
    if (!this.repositories.has(folder)) this.repositories.set(folder, new Repository(folder, this.scope));
    return this.repositories.get(folder)!;
  }
}

export const inGit = (path: BytePath, { repositories }: Context): boolean =>
  repositories.some(repository => repository.tracks(path));

export function sameContext(a: Context, b: Context): boolean {
  return a.listed === b.listed && a.excluded === b.excluded && a.repositories.length === b.repositories.length;
}
