import { isWithin, type BytePath } from '../base/paths.js';

export interface Limits {
  /** A larger file is saved after the rest, in the background. */
  bulkBytes: number;
  /** What a project saves of the files that neither git nor a tool names. */
  files: number;
  bytes: number;
  /** A build folder that git ignores is saved while it holds less. */
  buildFiles: number;
  buildBytes: number;
  /** Files that do not fit are recorded by name up to this many, and by their folder beyond it. */
  namedOverBudget: number;
  /** What the paths of one tool call may expand to. */
  callBytes: number;
  callFiles: number;
}

export const LIMITS: Limits = {
  bulkBytes: 16 * 1024 ** 2,
  files: 200_000,
  bytes: 2 * 1024 ** 3,
  buildFiles: 5000,
  buildBytes: 100 * 1024 ** 2,
  namedOverBudget: 100_000,
  callBytes: 1024 ** 3,
  callFiles: 200_000,
};

export interface Scope {
  roots: BytePath[];
  /** The repositories that roots lie in, which a git command there can reach all of. */
  enclosing: BytePath[];
  /** The `.git` folders, elsewhere, of roots that are linked work trees. */
  gitFolders: BytePath[];
  codexHome: BytePath;
  home: BytePath;
  trackHidden: boolean;
  /** Native paths and globs that the agent may not read. */
  denied: string[];
  limits: Limits;
  /** To find and run git with. */
  env: NodeJS.ProcessEnv;
}

/** Trees are walked by recursion, and the stack has room for about twice this. */
export const DEEPEST = 1024;

const names = (list: string): Set<string> => new Set(list.split(' '));

export const IGNORE_FILE = '.codexsnapignore';
export const DEPENDENCY_FOLDERS: Set<string> = names(
  'node_modules bower_components jspm_packages Pods .venv .pnpm-store .terraform .dart_tool .stack-work elm-stuff',
);
export const DEPENDENCY_MARKERS: string[] = ['pyvenv.cfg', 'conda-meta'];
export const CACHE_FOLDERS: Set<string> = names(
  '__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .gradle .cache .next .nuxt .svelte-kit ' +
    '.angular .astro .docusaurus .turbo .parcel-cache .sass-cache .vite .vite-temp .zig-cache .ccls-cache .direnv',
);
export const CACHE_FILES: Set<string> = names('.DS_Store Thumbs.db .eslintcache .stylelintcache');
export const CACHE_MARKER = 'CACHEDIR.TAG';
/** Limited only where git ignores them: elsewhere they may well be source. */
export const BUILD_FOLDERS: Set<string> = names('target build dist out vendor');
/** Codex's sandbox makes these in a root, empty, for as long as a command runs. */
export const PLACEHOLDERS: Set<string> = names('.agents .aws .codex .git');

/** Any case, since on most Macs and on Windows `.GIT` is `.git`. */
export const isGitName = (name: string): boolean => name.length === 4 && name.toLowerCase() === '.git';
export const isGitPath = (path: BytePath): boolean => path.slice(-5).toLowerCase() === '/.git';
export const isInGitFolder = (path: BytePath): boolean => /\/\.git(\/|$)/i.test(path);
export const isGitObject = (path: BytePath): boolean => /\/\.git\/(.*\/)?objects\//i.test(path);

/** The outermost folder around a path whose name says that tools fill it. Roots, and what is above them, do not count. */
export function generatedFolderOf(
  path: BytePath,
  roots: BytePath[],
  kinds: Set<string>[] = [BUILD_FOLDERS, DEPENDENCY_FOLDERS, CACHE_FOLDERS],
): BytePath | undefined {
  const names = path.split('/');
  const upTo = (index: number): BytePath => names.slice(0, index + 1).join('/');
  const at = names.findIndex(
    (name, index) => kinds.some(kind => kind.has(name)) && !roots.some(root => isWithin(root, upTo(index))),
  );
  return at < 0 ? undefined : upTo(at);
}

export const stagingPrefix = (restoreId: string): string => `.codexr-${restoreId}-`;
export const isStagingName = (name: string): boolean => name[0] === '.' && /^\.codexr-[0-9a-f]{12}-\d+$/.test(name);
