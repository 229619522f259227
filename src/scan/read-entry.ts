import fs, { type Stats } from 'node:fs';
import { addressOf, readChunks } from '../store/content.js';
import { ABSENT, type Entry } from '../store/entry.js';
import { hashOf, type Hash } from '../store/hash.js';
import type { Objects } from '../store/objects.js';
import { onDisk, type BytePath } from '../base/paths.js';
import { CodexrError } from '../base/errors.js';
import { readAt } from '../base/disk.js';
import type { Pace } from '../base/progress.js';
import { hasDatabaseHeader } from './databases.js';
import { modeOf, reasonFor } from './stat.js';

// Whatever took the file's place since it was listed must neither be followed nor waited on.
export const READ_FLAGS: number =
  fs.constants.O_RDONLY | (fs.constants.O_NOFOLLOW ?? 0) | (fs.constants.O_NONBLOCK ?? 0);

/** How far a long file has been read, so that a read that gave way to other work can go on from there. */
export interface Reading {
  size: number;
  chunks: Hash[];
  isDatabase: boolean;
}

export const newReading = (): Reading => ({ size: 0, chunks: [], isDatabase: false });

/**
 * Streams a file into `objects`, or only hashes it. The stat is from before the read, so a write during it shows next
 * time.
 */
export async function readFileEntry(
  path: BytePath,
  objects?: Objects,
  reading = newReading(),
  pace?: Pace,
): Promise<{ entry: Entry; stat?: Stats }> {
  const put = objects ? (bytes: Buffer): Hash => objects.put(bytes) : hashOf;
  let fd: number | undefined;
  try {
    const file = (fd = fs.openSync(onDisk(path), READ_FLAGS));
    const stat = fs.fstatSync(file);
    if (!stat.isFile()) return { entry: { kind: 'unknown', reason: 'unreadable' } };
    for (const chunk of readChunks((into, at) => readAt(file, into, at), stat.size, reading.size)) {
      if (reading.size === 0) reading.isDatabase = hasDatabaseHeader(chunk);
      reading.size += chunk.length;
      reading.chunks.push(put(chunk));
      if (objects?.writer.congested) objects.writer.drain();
      if (pace) await pace();
    }
    const { size, chunks } = reading;
    return { entry: { kind: 'file', mode: modeOf(stat), size, hash: addressOf(chunks, size, put) }, stat };
  } catch (error) {
    if (error instanceof CodexrError) throw error;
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
