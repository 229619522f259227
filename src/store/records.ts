import { randomBytes } from 'node:crypto';
import type { Hash } from './hash.js';
import type { BytePath } from '../base/paths.js';

export interface Snapshot {
  type: 'snapshot';
  id: string;
  time: number;
  /** A `draft` is taken at Enter, and becomes a `turn` once that is known. A `safety` precedes a restore. */
  kind: 'manual' | 'draft' | 'turn' | 'step' | 'end' | 'safety';
  /** The working directory comes first. */
  roots: BytePath[];
  tree: Hash;
  label?: string;
  thread?: string;
  turn?: string;
  /** The saved conversation whose deletion frees this snapshot. */
  keptBy?: string;
  /** Taken after the turn began, with no barrier. */
  late?: boolean;
  /** The paths that a step's tool named. */
  named?: BytePath[];
  /** The same moment as `tree`, before the named paths were added to it. */
  unpinned?: Hash;
  /** Of a turn's end: how many files the turn changed. */
  changed?: number;
  /** Of a safety snapshot: the state that its restore leads to. */
  after?: Hash;
  /** Git's HEAD for each root that has one. */
  heads?: Record<BytePath, string>;
}

/** The journal of a restore while it is `started`, and an entry of the redo stack once it is `done`. */
export interface Restore {
  type: 'restore';
  id: string;
  time: number;
  state: 'started' | 'done' | 'rolled-back';
  roots: BytePath[];
  /** The id of its safety snapshot. Without one, no file was involved. */
  safety?: string;
  /** The conversation that is current afterwards. */
  thread?: string;
  /** The conversation that it superseded. */
  from?: string;
  /** Of a redo: the restore that it undid. */
  undoes?: string;
}

export type StoreRecord = Snapshot | Restore;

/** A record replaces an earlier one with its id, in that one's place. */
export type LogRecord = StoreRecord | { type: 'drop'; id: string };

export const newId = (): string => randomBytes(6).toString('hex');

export function treesOf({ tree, unpinned, after }: Snapshot): Hash[] {
  return [tree, unpinned, after].filter(hash => hash !== undefined);
}
