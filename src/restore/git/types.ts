import type { BytePath } from '../../base/paths.js';
import type { Entry } from '../../store/entry.js';

/** One snapshot. */
export interface GitView {
  /** 'unknown' means not saved. */
  entry(path: BytePath): Entry;
  names(folder: BytePath): string[];
  /** A whole saved file, or undefined if it is absent or not saved. */
  read(path: BytePath): Buffer | undefined;
}

export interface GitFolders {
  workTree: BytePath;
  gitDir: BytePath;
  commonDir: BytePath;
}

/** A stretch of changes to take back. Whatever changed between two spans, or after the last, is the user's. */
export interface GitSpan {
  before: GitView;
  after: GitView;
}

/** `entry` is a saved file from some view, or ABSENT. */
export type GitEdit = { path: BytePath; entry: Entry } | { path: BytePath; bytes: Buffer };

export interface GitPlan {
  /** What stays if git is left alone. What stays either way is in `lasting` too, in the same words. */
  remarks: string[];
  /** What `--git` does, in an order that is safe to stop in: objects first, and a reflog before its ref. */
  edits: GitEdit[];
  /** What stays even with `--git`, and what to do. */
  lasting: string[];
  /** The user has switched branch since those changes were made. */
  switched?: { from: string; to: string };
}

/** A part of a plan. Its sentences hold names as bytes. */
export type Findings = Partial<Pick<GitPlan, 'remarks' | 'edits' | 'lasting'>>;

/** One repository over time. */
export interface Timeline extends GitFolders {
  /** Oldest first. */
  spans: GitSpan[];
  now: GitView;
}
