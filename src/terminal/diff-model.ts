export interface DiffFile {
  /** Its key among the ticks. */
  path: string;
  name: string;
  change: 'added' | 'removed' | 'changed' | 'moved';
  /** The name that it was moved from. */
  from?: string;
  /** A few words for its row, such as "binary". */
  detail?: string;
  /** It cannot be undone, so it has no box to tick. `detail` says why. */
  lost?: boolean;
}

export interface DiffHunk {
  /** From 1. */
  oldStart: number;
  newStart: number;
  /** In unified form, one character a byte. */
  lines: string[];
}

export interface FileDiff {
  hunks: DiffHunk[];
  /** Sentences to show above the hunks, or in their place: binary, too large, not saved, mode changed. */
  notes?: string[];
}

export interface LineCounts {
  added: number;
  removed: number;
}

/** What the diff viewer shows. It asks only for what is on screen. */
export interface DiffSource {
  title: string;
  /** The title while choosing what to undo. */
  undoTitle?: string;
  /** Such as the prompt's text. */
  subtitle?: string;
  /** Said when there are no files. */
  empty?: string;
  /** In the order in which to read them. */
  files(): Promise<DiffFile[]>;
  /** Undefined for a file that has no lines to count. */
  counts(files: DiffFile[]): Promise<(LineCounts | undefined)[]>;
  diff(file: DiffFile): Promise<FileDiff>;
  explain(error: unknown): string;
}

/** In 'offer-undo', the key `u` goes on to 'undo'. */
export type DiffMode = 'read' | 'offer-undo' | 'undo';

/**
 * By path: false leaves the file as it is, and a list undoes only the hunks with those indexes. A file that is not
 * here is undone whole. Only a file whose change is 'changed' can have a list.
 */
export type UndoTicks = Record<string, false | number[]>;
