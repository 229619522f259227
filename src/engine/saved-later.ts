import type { BytePath } from '../base/paths.js';
import { isFolderStamp, stampAt } from '../scan/stat.js';
import type { Entry, FileEntry, UnknownEntry } from '../store/entry.js';
import type { Snapshot } from '../store/records.js';
import type { Project } from './projects.js';

// Git names these for their content, so they never change.
const GIT_OBJECT = /\/\.git\/(.+\/)?objects\/([0-9a-f]{2}|pack)\/[^/]+$/;

/** Gives a snapshot's entries the content that it had yet to save, where a later one saved that unchanged. */
export function withSavedLater(
  { ledger, store: { trees } }: Project,
  snapshot: Snapshot,
): (path: BytePath, entry: Entry) => Entry {
  const all = [...ledger.snapshots.values()];
  const later = all.slice(all.findIndex(({ id }) => id === snapshot.id) + 1).filter(({ deleted }) => !deleted);
  const find = (path: BytePath, { stamp }: UnknownEntry): FileEntry | undefined => {
    let saved: FileEntry | undefined;
    for (const { tree, unpinned = tree } of later) {
      const [entry, seen] = [trees.lookup(tree, path), trees.lookup(unpinned, path)];
      if (entry.kind === 'file') saved ??= entry;
      if (saved && GIT_OBJECT.test(path)) return saved;
      // It was the same all along if it still has its stamp once it has been saved.
      if (seen.kind === 'unknown' && seen.stamp && seen.stamp !== stamp) return undefined;
      if (seen.kind === 'unknown' && seen.stamp && saved) return saved;
    }
    return stampAt(path) === stamp ? saved : undefined;
  };
  return (path, entry) =>
    (entry.kind === 'unknown' && entry.stamp && !isFolderStamp(entry.stamp) && find(path, entry)) || entry;
}
