import { CodexrError, tolerate } from '../base/errors.js';
import { chunkLength, LONGEST_CHUNK } from './chunker.js';
import { HASH_BYTES, type Hash } from './hash.js';
import type { Objects } from './objects.js';

/** A longer file is cut by its content, so that a change or an insert costs about one chunk. */
export const WHOLE_FILE_BYTES = 64 * 1024;

export interface Content {
  hash: Hash;
  size: number;
}

/** Fills `into` from a position on, unless the file ends first. */
export type Source = (into: Buffer, position: number) => Buffer;

let spareWindow: Buffer | undefined;

/** Yields at least one chunk, each valid until the next is asked for. `position` is where a chunk starts. */
export function* readChunks(read: Source, size: number, position = 0): Generator<Buffer, void, void> {
  const window = spareWindow ?? Buffer.allocUnsafe(8 * LONGEST_CHUNK);
  spareWindow = undefined;
  try {
    for (let last = false; !last;) {
      const wanted = Math.min(window.length, size - position);
      let bytes = read(window.subarray(0, wanted), position);
      last = bytes.length < wanted || position + wanted === size;
      if (position === 0 && last && bytes.length <= WHOLE_FILE_BYTES) return yield bytes;
      while (bytes.length >= (last ? 1 : LONGEST_CHUNK)) {
        const length = chunkLength(bytes);
        yield bytes.subarray(0, length);
        [bytes, position] = [bytes.subarray(length), position + length];
      }
    }
  } finally {
    spareWindow = window;
  }
}

/** A short file is one object; a longer one is the list of its chunks' hashes. */
export function addressOf(chunks: Hash[], size: number, put: (bytes: Buffer) => Hash): Hash {
  return size <= WHOLE_FILE_BYTES ? chunks[0]! : put(Buffer.from(chunks.join(''), 'hex'));
}

export function putContent(objects: Objects, read: Source, size: number): Content {
  const chunks: Hash[] = [];
  for (const chunk of readChunks(read, size)) {
    chunks.push(objects.put(chunk));
    if (objects.writer.congested) objects.writer.drain();
  }
  return { size, hash: addressOf(chunks, size, bytes => objects.put(bytes)) };
}

/** For bytes that are in memory anyway. */
export function putBytes(objects: Objects, bytes: Buffer): Content {
  return putContent(objects, (into, position) => bytes.subarray(position, position + into.length), bytes.length);
}

export function chunksOf(objects: Objects, { hash, size }: Content): Hash[] {
  if (size <= WHOLE_FILE_BYTES) return [hash];
  const list = objects.get(hash);
  if (list.length % HASH_BYTES !== 0) throw new CodexrError('store-damaged', `Stored object ${hash} is not a list`);
  return Array.from({ length: list.length / HASH_BYTES }, (_, i) =>
    list.toString('hex', i * HASH_BYTES, (i + 1) * HASH_BYTES),
  );
}

/** In this order, each block is unpacked once. */
export function inStoredOrder<T>(objects: Objects, items: T[], contentOf: (item: T) => Content | undefined): T[] {
  const rowOf = (content: Content | undefined): number => (content && objects.index.find(content.hash)?.row) ?? 0;
  const rows = items.map(item => ({ item, row: rowOf(contentOf(item)) }));
  return rows.sort((a, b) => a.row - b.row).map(({ item }) => item);
}

export function* readContent(objects: Objects, content: Content): Generator<Buffer> {
  for (const hash of chunksOf(objects, content)) yield objects.get(hash);
}

export const readBytes = (objects: Objects, content: Content): Buffer =>
  Buffer.concat([...readContent(objects, content)]);

export function hasContent(objects: Objects, content: Content): boolean {
  const chunks = objects.has(content.hash) && tolerate(['store-damaged'], () => chunksOf(objects, content));
  return chunks ? chunks.every(chunk => objects.has(chunk)) : false;
}
