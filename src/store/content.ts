import { readAt } from '../base/disk.js';
import { HASH_BYTES, type Hash } from './hash.js';
import type { Objects } from './objects.js';

/** Larger files are stored in pieces of this size, so that a change to one page of a database costs one piece. */
export const CHUNK_BYTES = 64 * 1024;

export interface Content {
  hash: Hash;
  size: number;
}

const scratch = Buffer.allocUnsafe(CHUNK_BYTES);

/** Yields at least one chunk. Each is valid until the next is read from any file. */
export function* readChunks(fd: number, size: number): Generator<Buffer> {
  for (let position = 0; position === 0 || position < size; position += CHUNK_BYTES) {
    const chunk = readAt(fd, scratch.subarray(0, Math.min(CHUNK_BYTES, size - position)), position);
    if (chunk.length > 0 || position === 0) yield chunk;
    if (chunk.length < CHUNK_BYTES) return;
  }
}

/** A file of one chunk is that object; a longer one is the list of its chunks' hashes. */
export function addressOf(chunks: Hash[], put: (bytes: Buffer) => Hash): Hash {
  return chunks.length === 1 ? chunks[0]! : put(Buffer.from(chunks.join(''), 'hex'));
}

export function chunksOf(objects: Objects, { hash, size }: Content): Hash[] {
  if (size <= CHUNK_BYTES) return [hash];
  const list = objects.get(hash);
  return Array.from({ length: list.length / HASH_BYTES }, (_, i) =>
    list.toString('hex', i * HASH_BYTES, (i + 1) * HASH_BYTES),
  );
}

export function* readContent(objects: Objects, content: Content): Generator<Buffer> {
  for (const hash of chunksOf(objects, content)) yield objects.get(hash);
}

/** In an undamaged store a list is never there without its chunks. In a damaged one, long files are read again. */
export function hasContent(objects: Objects, { hash, size }: Content): boolean {
  return objects.has(hash) && (objects.losses === 0 || size <= CHUNK_BYTES);
}
