import fs, { type Stats } from 'node:fs';
import { addressOf, readChunks } from '../store/content.js';
import { ABSENT, type Entry } from '../store/entry.js';
import { hashOf, type Hash } from '../store/hash.js';
import type { Objects } from '../store/objects.js';
import { onDisk, type BytePath } from '../base/paths.js';
import { modeOf, reasonFor } from './scope.js';

// Whatever took the file's place since it was listed must neither be followed nor waited on.
export const READ_FLAGS: number =
  fs.constants.O_RDONLY | (fs.constants.O_NOFOLLOW ?? 0) | (fs.constants.O_NONBLOCK ?? 0);

/**
 * Streams a file into `objects`, or only hashes it. The stat is from before the read, so a write during it shows next
 * time.
 */
export async function readFileEntry(path: BytePath, objects?: Objects): Promise<{ entry: Entry; stat?: Stats }> {
  const put = objects ? (bytes: Buffer): Hash => objects.put(bytes) : hashOf;
  let fd: number | undefined;
  try {
    fd = fs.openSync(onDisk(path), READ_FLAGS);
    const stat = fs.fstatSync(fd);
    if (!stat.isFile()) return { entry: { kind: 'unknown', reason: 'unreadable' } };
    const chunks: Hash[] = [];
    let size = 0;
    for (const chunk of readChunks(fd, stat.size)) {
      size += chunk.length;
      chunks.push(put(chunk));
      if (objects?.writer.congested) await objects.writer.drain();
    }
    return { entry: { kind: 'file', mode: modeOf(stat), size, hash: addressOf(chunks, put) }, stat };
  } catch (error) {
    return { entry: failedEntry(error) };
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

export function readLinkEntry(path: BytePath): Entry {
  try {
    return { kind: 'link', target: fs.readlinkSync(onDisk(path), 'latin1') };
  } catch (error) {
    return failedEntry(error);
  }
}

export function failedEntry(error: unknown): Entry {
  const reason = reasonFor(error);
  return reason ? { kind: 'unknown', reason } : ABSENT;
}
