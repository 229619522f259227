import { putBytes, readBytes } from '../store/content.js';
import type { Entry, FileEntry } from '../store/entry.js';
import type { Objects } from '../store/objects.js';
import { unlessDamaged } from '../store/verify.js';
import { diffText, revertHunks } from './text/diff.js';
import { isText, LARGEST_TEXT_BYTES } from './text/lines.js';
import { mergeText } from './text/merge.js';

/** Without an `entry` it is a conflict, and `marked` gives both versions in one file if they are text. */
export interface Merged {
  entry?: Entry;
  marked?: () => Entry;
}

/** Works on stored files as text, and stores the results. */
export class Texts {
  constructor(private readonly objects: Objects) {}

  /** Undefined for what is not text, or is no longer stored. Nothing reads as empty. */
  read(entry: Entry): Buffer | undefined {
    if (entry.kind === 'link') return Buffer.from(entry.target, 'latin1');
    if (entry.kind !== 'file') return entry.kind === 'unknown' ? undefined : Buffer.alloc(0);
    const bytes = entry.size > LARGEST_TEXT_BYTES ? undefined : readBytes(this.objects, entry);
    return bytes && isText(bytes) ? bytes : undefined;
  }

  bytesOf(entry: Entry): Buffer | undefined {
    return entry.kind === 'file' ? unlessDamaged(() => readBytes(this.objects, entry)) : undefined;
  }

  /** `mine` with the change from `base` to `theirs` made in it too. */
  merge(base: Entry, mine: Entry, theirs: Entry): Merged {
    if (mine.kind === 'folder' && theirs.kind === 'folder') return { entry: mine };
    // A folder that was made goes if it ends up empty, whatever its mode has become.
    if (mine.kind === 'folder' && base.kind === 'folder') return { entry: theirs };
    if (mine.kind !== 'file' || theirs.kind !== 'file') return {};
    const mode = base.kind === 'file' && base.mode === mine.mode ? theirs.mode : mine.mode;
    if (base.kind === 'file' && base.hash === mine.hash) return { entry: { ...theirs, mode } };
    if (mine.hash === theirs.hash || (base.kind === 'file' && base.hash === theirs.hash))
      return { entry: { ...mine, mode } };
    const [old, ours, other] = [base, mine, theirs].map(entry => unlessDamaged(() => this.read(entry)));
    if (!old || !ours || !other) return {};
    const result = mergeText(old, ours, other);
    return result.clean ? { entry: this.store(result.bytes, mode) } : { marked: () => this.store(result.marked, mode) };
  }

  /** What a turn's diff of a file starts from: its last state without the turn's own edits, and with anybody else's. */
  startOf(edits: { before: Entry; after: Entry; isOwn: boolean }[]): Entry {
    if (edits.every(({ isOwn }) => isOwn)) return edits[0]!.before;
    return edits.reduceRight(
      (state, { before, after, isOwn }) => (isOwn ? (this.merge(after, state, before).entry ?? before) : state),
      edits.at(-1)!.after,
    );
  }

  /** `before`, with those hunks of the diff to `after` made in it. */
  withHunks(before: Entry, after: Entry, hunks: number[]): Entry {
    const [old, fresh] = [this.read(before), this.read(after)];
    if (!old || !fresh || before.kind !== 'file' || after.kind !== 'file') return after;
    const others = diffText(old, fresh, 0).flatMap((_, index) => (hunks.includes(index) ? [] : index));
    return this.store(revertHunks(old, fresh, others), before.mode);
  }

  store(bytes: Buffer, mode: number): FileEntry {
    return { kind: 'file', mode, ...putBytes(this.objects, bytes) };
  }
}
