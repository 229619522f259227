import { join } from 'node:path';
import { listFolder } from '../base/disk.js';
import { WORKTREES } from '../base/layout.js';

/** The worktrees that Codex has made in its home, and whose path is in any text within `mentions`. */
export function worktreesIn(home: string, mentions: unknown): string[] {
  const text = JSON.stringify(mentions).replaceAll('\\\\', '/');
  const ids = new Set(text.matchAll(new RegExp(`/${WORKTREES}/([\\w-]+)/`, 'g')).map(([, id]) => id!));
  return [...ids].flatMap(id => listFolder(join(home, WORKTREES, id)).map(name => join(home, WORKTREES, id, name)));
}
