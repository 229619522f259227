import { createHash } from 'node:crypto';
import type { BytePath } from '../../base/paths.js';
import type { FileEntry } from '../../store/entry.js';
import { pathLookup } from './commits.js';
import { gitFoldersOf } from './folders.js';
import { ID, itemOf } from './index-file.js';
import { indexReader, stagesOf } from './index-reader.js';
import { readObjects } from './objects.js';
import { readRefs } from './refs.js';
import { idSizeOf } from './settings.js';
import type { GitSpan } from './types.js';
import { exists, Unreadable } from './views.js';

// Beyond this a file of the size that the index knows counts as unedited.
const MOST_BYTES_TO_HASH = 8 << 20;

export type HasCopy = (path: BytePath, file: FileEntry) => boolean;

/** Whether, after the span, a git command could bring back a file of this work tree as it was before the span. */
export function copiesInGit(workTree: BytePath, span: GitSpan): HasCopy {
  const { before, after } = span;
  const folders = gitFoldersOf(workTree, path => before.read(path));
  if (!folders || !exists(after, `${folders.commonDir}/objects`)) return () => false;
  const timeline = { ...folders, spans: [span], now: after };
  const idSize = idSizeOf(timeline);
  const { indexIn } = indexReader(folders.gitDir, idSize);
  const objects = readObjects(before, `${folders.commonDir}/objects`, idSize);
  const [refs, lookUp] = [readRefs(timeline), pathLookup(id => objects.read(id))];
  let budget = MOST_BYTES_TO_HASH;

  const holds = (path: BytePath, id: string): boolean => {
    const bytes = before.read(path);
    const idOf = (content: Buffer): string =>
      createHash(idSize === 20 ? 'sha1' : 'sha256')
        .update(`blob ${content.length}\0`)
        .update(content)
        .digest('hex');
    // Git may store it with other line ends.
    const withLf = (content: Buffer): Buffer =>
      Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
    return bytes !== undefined && (idOf(bytes) === id || idOf(withLf(bytes)) === id);
  };
  const hasCopy: HasCopy = (path, { size }) => {
    const name = path.slice(workTree.length + 1);
    const [staged] = stagesOf(indexIn(before), name);
    if (!staged) return false;
    const { id } = itemOf(staged, idSize);
    budget -= size;
    const isUnedited = budget < 0 ? staged.record.readUInt32BE(ID - 4) === size % 2 ** 32 : holds(path, id);
    if (!isUnedited) return false;
    if (stagesOf(indexIn(after), name).some(entry => itemOf(entry, idSize).id === id)) return true;
    const committed = lookUp(refs.headCommit(before), name);
    return committed === 'unreadable' || (committed !== 'absent' && committed.id === id);
  };
  return (path, file) => {
    try {
      return hasCopy(path, file);
    } catch (error) {
      if (error instanceof Unreadable) return false;
      throw error;
    }
  };
}
