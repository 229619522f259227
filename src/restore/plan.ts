import type { BytePath } from '../base/paths.js';
import type { Reason } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Rename } from '../store/records.js';

/** What is to be taken back. Rewind, undo, redo and switch differ in nothing else. */
export type Goal =
  /** All that the conversation did since a prompt or a step. Any other snapshot is restored exactly. */
  | { kind: 'rewind'; snapshot: string }
  /** What the turn of this snapshot did, and nothing that came later. */
  | { kind: 'undo'; snapshot: string }
  /** That restore, and with `sinceToo` all that the conversation did after it. */
  | { kind: 'redo'; restore: string; sinceToo?: boolean }
  /** All that the conversation did since it left that branch. */
  | { kind: 'switch'; thread: string };

export interface Choices {
  /** Also take back what others changed. */
  all?: boolean;
  only?: BytePath[];
  /** The user's word on single paths: restore it, keep it, or write both versions with conflict markers. */
  ticks?: Record<BytePath, boolean | 'markers'>;
  /** In an undo, the hunks of a file's diff that are to stay. */
  keptHunks?: Record<BytePath, number[]>;
  /** Also put back git's HEAD, branches, tags, stash and index. */
  git?: boolean;
}

export type Obstacle = Reason | 'blocked' | 'displaced' | 'changed-meanwhile' | 'locked';

/** Why a path stays, or why its being restored deserves a look. */
export type Why =
  /** Only the user, or another conversation, changed it. */
  | 'outside'
  /** Both did, in a way that cannot be merged. */
  | 'conflict'
  /** Both did, and the user chose to have it restored. */
  | 'both'
  | 'unsure'
  | 'overlap'
  /** It was moved here from an unknown place, and may be the only copy. */
  | 'arrived'
  /** It may have been made from a file that cannot come back, as an archive or a conversion is. */
  | 'derived'
  | 'open'
  | 'repository'
  | 'unticked';

export type PlannedPath = { path: BytePath; isFolder: boolean } & (
  | {
      action: 'restore' | 'remove' | 'merge' | 'keep';
      why?: Why;
      /** The process that has it open. */
      holder?: string;
      /** A program changes it in the course of its work, so that it stays is no reason to ask. */
      routine?: boolean;
      /** Of a conflict: it is text, so conflict markers are a choice. */
      canMark?: boolean;
    }
  | { action: 'move'; from: BytePath }
  /** A dependency folder that is out of step with the files. */
  | { action: 'reinstall' }
  /** `expected` marks what a restore never claimed to cover. */
  | {
      action: 'gap';
      obstacle: Obstacle;
      expected: boolean;
      /** Nothing is lost: it should have gone, and stays since a redo could not bring it back. */
      isNew?: boolean;
    }
);

/** What the changes that are taken back did to one repository, in git's words. */
export interface GitFinding {
  workTree: BytePath;
  /** What stays unless git's state is put back too. */
  remarks: string[];
  /** What stays even then. */
  lasting: string[];
  canPutBack: boolean;
  switched?: { from: string; to: string };
}

/** All that a restore will do. It is plain data: what the user agreed to is what is applied. */
export interface Plan {
  project: string;
  roots: BytePath[];
  /** The conversation whose changes these are. */
  thread?: string;
  /** Where in history the restored files come from. */
  target?: { snapshot: string; alone?: boolean };
  /** The changes that it merges with may be later turns', and not only the user's. */
  isUndo?: boolean;
  paths: PlannedPath[];
  git: GitFinding[];
  putsGitBack: boolean;
  before: Hash;
  /** The same moment as `before`, with what was saved only for this plan still unknown. */
  unpinned?: Hash;
  after: Hash;
  renames: Rename[];
  /** Paths that change together or not at all. */
  units: BytePath[][];
  /** No path was looked at earlier than this. */
  scannedAt: number;
  /** Why the present state could not be saved. Such a plan can be shown, and not applied. */
  unwritable?: string;
}
