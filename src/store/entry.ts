import { HASH_LENGTH, type Hash } from './hash.js';

/** Why a path is unknown in a snapshot. */
export const REASONS = [
  'outside',
  'ignored',
  'denied',
  'git',
  'codex-home',
  'hidden',
  'dependency',
  'cache',
  'build',
  'home',
  'special',
  'pending',
  'too-large',
  'over-budget',
  'no-room',
  'too-deep',
  'unreadable',
  'evicted',
  'unsettled',
  'lost',
] as const;
export type Reason = (typeof REASONS)[number];

export type FileEntry = { kind: 'file'; mode: number; size: number; hash: Hash };
export type FolderEntry = { kind: 'folder'; mode: number; hash: Hash };
/** `stamp` lets a later snapshot tell that something that it did not save has changed or moved. */
export type UnknownEntry = { kind: 'unknown'; reason: Reason; stamp?: string };
export type Entry = FileEntry | FolderEntry | UnknownEntry | { kind: 'link'; target: string } | { kind: 'absent' };

/** An entry as a tree stores it. Equal entries have equal specs. */
export type Spec = string;

export const ABSENT: Entry = { kind: 'absent' };
export const ABSENT_SPEC: Spec = 'a';
export const OUTSIDE_SPEC: Spec = 'u outside';

// join() gives a flat string; a template would keep every part alive, for each file in the workspace.
export function toSpec(entry: Entry): Spec {
  switch (entry.kind) {
    case 'file':
      return ['f', entry.mode.toString(8), entry.size, entry.hash].join(' ');
    case 'folder':
      return ['d', entry.mode.toString(8), entry.hash].join(' ');
    case 'link':
      return `l ${entry.target}`;
    case 'unknown':
      return entry.stamp ? ['u', entry.reason, entry.stamp].join(' ') : `u ${entry.reason}`;
    case 'absent':
      return ABSENT_SPEC;
  }
}

export function fromSpec(spec: Spec): Entry {
  // By position: a walk calls this for every file, and split() takes five times as long.
  const afterMode = spec.indexOf(' ', 2);
  switch (spec[0]) {
    case 'f':
      return {
        kind: 'file',
        mode: parseInt(spec.slice(2, afterMode), 8),
        size: Number(spec.slice(afterMode + 1, -HASH_LENGTH - 1)),
        hash: spec.slice(-HASH_LENGTH),
      };
    case 'd':
      return { kind: 'folder', mode: parseInt(spec.slice(2, afterMode), 8), hash: spec.slice(-HASH_LENGTH) };
    case 'l':
      return { kind: 'link', target: spec.slice(2) };
    case 'a':
      return ABSENT;
    default: {
      const [, reason, stamp] = spec.split(' ');
      return { kind: 'unknown', reason: reason as Reason, stamp };
    }
  }
}

const SPEC = new RegExp(
  `^(?:a|l [^]*|f [0-7]{1,4} \\d{1,16} [0-9a-f]{${HASH_LENGTH}}|d [0-7]{1,4} [0-9a-f]{${HASH_LENGTH}}|u (?:${REASONS.join('|')})(?: \\S+)?)$`,
);
export const isSpec = (text: string): boolean => SPEC.test(text);

export const isContent = (entry: Entry): boolean => entry.kind === 'file' || entry.kind === 'link';
export const isSaved = (entry: Entry): boolean => entry.kind !== 'absent' && entry.kind !== 'unknown';

/** The entry itself, apart from what a folder holds. */
export function ownSpec(entry: Entry): Spec {
  return toSpec(entry.kind === 'folder' ? { ...entry, hash: '' } : entry);
}
