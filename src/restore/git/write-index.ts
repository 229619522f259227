import { createHash } from 'node:crypto';
import {
  EXTENDED,
  flagsOf,
  HEADER,
  ID,
  inOrder,
  MODE,
  MTIME,
  NAME_LENGTH,
  type IndexEntry,
  type IndexFile,
} from './index-file.js';
import { formatOffset } from './pack.js';

/** Without stat data, git compares the file's content. */
export function forgetStat({ path, record }: IndexEntry): IndexEntry {
  return {
    path,
    record: Buffer.from(record)
      .fill(0, 0, MODE)
      .fill(0, MODE + 4, ID),
  };
}

/**
 * Git distrusts the stat data of a file as new as the index itself. A rewritten index is newer than all of them,
 * so the entries that may have been so must lose theirs, or an edit made in that second would never be seen.
 */
export function forgetRacyStat(entries: IndexEntry[]): IndexEntry[] {
  const mtimeOf = ({ record }: IndexEntry): number => record.readUInt32BE(MTIME);
  const present = Date.now() / 1000;
  const newest = entries.map(mtimeOf).reduce((most, time) => (time <= present ? Math.max(most, time) : most), 0);
  return entries.map(entry => (mtimeOf(entry) >= newest ? forgetStat(entry) : entry));
}

/** One whole file, without the extensions that are only caches: git makes those again. */
export function formatIndex({ version, entries }: IndexFile, idSize: number): Buffer {
  const sorted = inOrder(entries, idSize);
  const isExtended = sorted.some(({ record }) => flagsOf(record, idSize) & EXTENDED);
  const bytes = Buffer.alloc(
    sorted.reduce((size, { path, record }) => size + record.length + path.length + 8, HEADER + 8),
  );
  bytes.write('DIRC');
  bytes.writeUInt32BE(Math.max(version, isExtended ? 3 : 2), 4);
  let at = bytes.writeUInt32BE(sorted.length, 8);
  let previous = '';
  for (const { path, record } of sorted) {
    const start = at;
    at += record.copy(bytes, at);
    bytes.writeUInt16BE(
      (flagsOf(record, idSize) & ~NAME_LENGTH) | Math.min(path.length, NAME_LENGTH),
      start + ID + idSize,
    );
    let shared = 0;
    if (version === 4) {
      while (shared < path.length && path[shared] === previous[shared]) shared++;
      at += formatOffset(previous.length - shared).copy(bytes, at);
    }
    at += bytes.write(path.slice(shared), at, 'latin1');
    at = version === 4 ? at + 1 : start + ((at - start + 8) & ~7);
    previous = path;
  }
  if (sorted.some(({ path }) => path.endsWith('/'))) at += bytes.write('sdir\0\0\0\0', at);
  const body = bytes.subarray(0, at);
  return Buffer.concat([
    body,
    createHash(idSize === 20 ? 'sha1' : 'sha256')
      .update(body)
      .digest(),
  ]);
}
