import { join } from 'node:path';

export const FORMAT_VERSION = 2;

const SHARED = [
  'format',
  'projects',
  'catalog',
  'unused',
  'reserve',
  'tidied',
  'cache',
  'moves',
  'hooks',
  'damaged',
] as const;

export type Layout = Record<'root' | (typeof SHARED)[number], string>;

/** Everything that codexr puts on disk. No project locks or rewrites any of it but its own folder in `projects`. */
export function layoutOf(codexHome: string): Layout {
  const root = join(codexHome, 'file_snapshots', 'codexr');
  return { root, ...Object.fromEntries(SHARED.map(name => [name, join(root, name)])) } as Layout;
}

export type ProjectLayout = Record<
  'root' | 'log' | 'packs' | 'cache' | 'writers' | 'lock' | 'restoreLock' | 'wantedLock',
  string
>;

export function projectLayoutOf({ projects }: Layout, key: string): ProjectLayout {
  const root = join(projects, key);
  return {
    root,
    log: join(root, 'log'),
    packs: join(root, 'packs'),
    cache: join(root, 'cache'),
    writers: join(root, 'writers'),
    lock: join(root, 'store.lock'),
    restoreLock: join(root, 'restore.lock'),
    wantedLock: join(root, 'wanted.lock'),
  };
}

/** The one folder in CODEX_HOME that holds the user's work, as `ID/NAME`. */
export const WORKTREES = 'worktrees';
