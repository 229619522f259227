import type { Reason } from '../store/entry.js';

export interface Policy {
  /** Why a path was not saved, for people. */
  wording: string;
  /** Naming the path saves it all the same. */
  overridable: boolean;
  /**
   * What a change to it means to a restore. A `loss` is named as one. So is a loss `by-design`, if a turn caused it.
   * A `reinstall` is made good by a package manager, and `nothing` is worth no word.
   */
  change: 'loss' | 'by-design' | 'reinstall' | 'nothing';
  /** How to have it saved from now on. */
  advice?: string;
}

const policy = (wording: string, change: Policy['change'], overridable: boolean, advice?: string): Policy => ({
  wording,
  change,
  overridable,
  advice,
});

/** All that follows from a path's not being saved. The scanner, the planner and the wording read it here. */
export const POLICIES: Record<Reason, Policy> = {
  outside: policy('outside the workspace', 'nothing', true),
  ignored: policy('in .codexsnapignore', 'nothing', false),
  denied: policy("denied to the agent by Codex's permissions", 'nothing', false),
  'codex-home': policy("Codex's own data", 'nothing', false),
  cache: policy('a cache', 'nothing', true),
  dependency: policy('a dependency folder', 'reinstall', true),
  hidden: policy('hidden', 'by-design', true, 'Remove file_snapshots.track_hidden_files = false to save hidden files.'),
  build: policy('in a large build folder', 'by-design', true, 'Run the build again, or move what is no build product.'),
  home: policy('untracked in the home folder or /', 'by-design', true, 'Start codexr in a project folder.'),
  special: policy('not a regular file', 'by-design', false),
  git: policy("git's own data, which that snapshot left out", 'by-design', true),
  pending: policy('large, and not yet saved when it changed', 'loss', true),
  'too-large': policy('over 16 MB, which that snapshot left out', 'loss', true),
  'over-budget': policy(
    'beyond the budget for untracked files',
    'loss',
    true,
    'Raise file_snapshots.max_untracked_mb, or list what you do not need in .codexsnapignore.',
  ),
  'no-room': policy("too large for the free space on the store's disk", 'loss', true, 'Free some disk space.'),
  'too-deep': policy('path too long or too deep', 'loss', false),
  unreadable: policy('unreadable', 'loss', false),
  evicted: policy(
    'in the cloud, and not on this disk',
    'loss',
    true,
    'Download it, or look among the deleted files there.',
  ),
  unsettled: policy('a database that was being written while it was read', 'loss', false),
  lost: policy('lost to damage in the store', 'loss', false),
};
