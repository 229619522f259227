import { join } from 'node:path';

export const FORMAT_VERSION = 1;

export type Layout = Record<
  'root' | 'format' | 'log' | 'packs' | 'cache' | 'moves' | 'hooks' | 'lock' | 'restoreLock',
  string
>;

/** Everything that codexr puts on disk. */
export function layoutOf(codexHome: string): Layout {
  const root = join(codexHome, 'file_snapshots', 'codexr');
  return {
    root,
    format: join(root, 'format'),
    log: join(root, 'log'),
    packs: join(root, 'packs'),
    cache: join(root, 'cache'),
    moves: join(root, 'moves'),
    hooks: join(root, 'hooks'),
    lock: join(root, 'store.lock'),
    restoreLock: join(root, 'restore.lock'),
  };
}
