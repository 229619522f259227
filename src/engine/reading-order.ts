import { nameOf, parentOf, type BytePath } from '../base/paths.js';
import { gitIgnoreRules } from '../scan/ignore-rules.js';
import { CACHE_FOLDERS, DEPENDENCY_FOLDERS, isGitName } from '../scan/scope.js';

const LOCKFILE =
  /(\.lockb?|\.lockfile|[-.]lock\.(json|ya?ml|hcl)|^npm-shrinkwrap\.json|^go(\.work)?\.sum|^Package\.resolved)$/;
const GENERATED_FILE =
  /(\.min\.(js|css)|\.(js|css|ts)\.map|\.snap|\.pb\.\w+|_pb2(_grpc)?\.pyi?|[._]generated\.\w+|\.g\.dart|\.tsbuildinfo)$/;
// These have no lines, so a diff should not open on one.
const MEDIA_FILE = /\.(png|jpe?g|gif|webp|ico|pdf|woff2?|ttf|otf|mp[34]|zip|gz|jar|wasm|sqlite3?|db)$/i;
const GENERATED_FOLDERS = new Set(['dist', 'vendor', 'generated', '__generated__', '__snapshots__']);

const RANK = { source: 0, lockfile: 1, generated: 2, ignored: 3 };

/** Source, then lockfiles, generated files and what git ignores, each by name. Only ignore files are read. */
export function inReadingOrder<T extends { path: BytePath }>(files: T[], roots: BytePath[]): T[] {
  if (files.length < 2) return files;
  const rules = gitIgnoreRules();
  // The folders above a root say nothing of what is in it.
  const folders = new Map<BytePath, number>();
  for (const root of roots)
    for (let above = root; above !== ''; above = parentOf(above)) folders.set(above, RANK.source);
  folders.set('', RANK.source);

  const rankOf = (path: BytePath, isFolder: boolean): number => {
    const parent = parentOf(path);
    const inherited = folders.getOrInsertComputed(parent, () => rankOf(parent, true));
    if (inherited === RANK.ignored || rules.ignores(path, isFolder)) return RANK.ignored;
    return Math.max(inherited, rankByName(nameOf(path), isFolder));
  };
  return files
    .map(file => ({ file, rank: rankOf(file.path, false) }))
    .sort((a, b) => a.rank - b.rank || (a.file.path < b.file.path ? -1 : 1))
    .map(({ file }) => file);
}

function rankByName(name: string, isFolder: boolean): number {
  if (isGitName(name) || DEPENDENCY_FOLDERS.has(name) || CACHE_FOLDERS.has(name)) return RANK.ignored;
  if (isFolder ? GENERATED_FOLDERS.has(name) : GENERATED_FILE.test(name) || MEDIA_FILE.test(name))
    return RANK.generated;
  return !isFolder && LOCKFILE.test(name) ? RANK.lockfile : RANK.source;
}
