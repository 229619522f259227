import fs from 'node:fs';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { CodexrError, tolerate } from '../base/errors.js';
import { readAt } from '../base/disk.js';
import { hashOf, type Hash } from './hash.js';
import { ObjectIndex, type Block } from './object-index.js';
import { CODEC, packPath, PackWriter } from './pack-writer.js';
import type { Run } from './runs.js';
import { Recent } from '../base/recent.js';

const UNPACKED_CACHE_BYTES = 8 * 1024 * 1024;
// Room for a whole block, which then takes one trip to the pool.
const UNPACKING = { chunkSize: 132 * 1024 };
const brotliDecompress = promisify(zlib.brotliDecompress);

/** Content-addressed bytes. What is put becomes durable with the store's next commit. */
export class Objects {
  index = new ObjectIndex();
  readonly writer: PackWriter;
  /** Counts lost blocks, and damage that may have hidden some. Without any, a stored tree has all that it names. */
  losses = 0;
  /** Whatever was assumed present before this changed must be checked again. */
  epoch = 0;
  /** Lost blocks that the log does not know of yet. */
  readonly unreported: Block[] = [];
  private readonly unpacked = new Recent<Block, Buffer>(UNPACKED_CACHE_BYTES);
  private readonly byPlace = new Map<string, Block>();
  private readonly packSizes = new Map<string, number>();

  constructor(readonly folder: string) {
    this.writer = new PackWriter(folder);
  }

  has(hash: Hash): boolean {
    if (this.writer.pending.has(hash)) return true;
    const location = this.index.find(hash);
    return location !== undefined && !location.block.lost;
  }

  put(bytes: Buffer): Hash {
    const hash = hashOf(bytes);
    if (!this.has(hash)) this.writer.add(hash, bytes);
    return hash;
  }

  /** Never returns bytes that do not match the hash. What was put can be read back at once. */
  get(hash: Hash): Buffer {
    const { batch, offset = 0, length = 0 } = this.writer.pending.get(hash) ?? {};
    if (batch?.bytes) return Buffer.from(batch.bytes.subarray(offset, offset + length));
    const location = batch ? { block: batch.block!, offset, length } : this.index.find(hash);
    const bytes = location && this.unpack(location.block)?.subarray(location.offset, location.offset + location.length);
    if (bytes && hashOf(bytes) === hash) return bytes;
    if (location && this.lose(location.block)) this.unreported.push(location.block);
    const path = location && packPath(this.folder, location.block.pack);
    const hint = 'Run `codexr snapshots repair`.';
    throw new CodexrError('store-damaged', `Stored object ${hash} is missing or damaged${path ? ` in ${path}` : ''}`, {
      path,
      hint,
    });
  }

  /** Unpacks blocks in the thread pool, ahead of `get`. Whatever fails here is met again there. */
  async prefetch(hashes: Hash[]): Promise<void> {
    const blocks = new Set(hashes.flatMap(hash => this.index.find(hash)?.block ?? []));
    const unpack = async (block: Block): Promise<void> => {
      const stored = this.unpacked.get(block) ? undefined : this.readBlock(block);
      if (stored?.[0] === CODEC.brotli) this.remember(block, await brotliDecompress(stored.subarray(1), UNPACKING));
    };
    await Promise.allSettled([...blocks].map(unpack));
  }

  /** In this order each block is unpacked once. */
  inStoredOrder<T>(items: T[], hashOfItem: (item: T) => Hash | undefined): T[] {
    const rowOf = (hash: Hash | undefined): number => (hash && this.index.find(hash)?.row) || 0;
    const rows = items.map(item => ({ item, row: rowOf(hashOfItem(item)) }));
    return rows.sort((a, b) => a.row - b.row).map(({ item }) => item);
  }

  register(run: Run): void {
    this.index.add(run);
    this.packSizes.set(run.pack, Math.max(this.packSizes.get(run.pack) ?? 0, run.offset + run.length));
  }

  blockAt(pack: string, offset: number): Block | undefined {
    const { blocks } = this.index;
    for (const block of blocks.slice(this.byPlace.size)) this.byPlace.set(`${block.pack} ${block.offset}`, block);
    return this.byPlace.get(`${pack} ${offset}`);
  }

  lose(block: Block): boolean {
    if (block.lost) return false;
    block.lost = true;
    this.suspect();
    return true;
  }

  suspect(): void {
    this.losses++;
    this.epoch++;
  }

  /** A capture must not count on an object whose pack was removed or cut short. */
  checkPacks(): void {
    for (const [pack, expected] of this.packSizes) {
      const size = fs.statSync(packPath(this.folder, pack), { throwIfNoEntry: false })?.size ?? 0;
      if (size >= expected) continue;
      const cut = this.index.blocks.filter(block => block.pack === pack && block.offset + block.length > size);
      this.packSizes.delete(pack);
      if (cut.filter(block => this.lose(block)).length > 0) this.abandon();
    }
  }

  /** Ends an operation: the next one reads from the disk again. */
  settle(): void {
    this.unpacked.clear();
  }

  abandon(): void {
    this.settle();
    this.writer.abandon();
  }

  restart(): void {
    this.abandon();
    this.index = new ObjectIndex();
    this.packSizes.clear();
    this.byPlace.clear();
    this.unreported.length = 0;
    this.losses = 0;
    this.epoch++;
  }

  private unpack(block: Block): Buffer | undefined {
    const cached = this.unpacked.get(block);
    if (cached) return cached;
    const stored = this.readBlock(block);
    const bytes = stored && decompress(stored);
    return bytes && this.remember(block, bytes);
  }

  private remember(block: Block, bytes: Buffer): Buffer {
    return this.unpacked.set(block, bytes, bytes.buffer.byteLength);
  }

  private readBlock(block: Block): Buffer | undefined {
    const fd = tolerate(['ENOENT'], () => fs.openSync(packPath(this.folder, block.pack), 'r'));
    if (fd === undefined) return undefined;
    try {
      return tolerate(['EIO'], () => readAt(fd, Buffer.allocUnsafe(block.length), block.offset));
    } finally {
      fs.closeSync(fd);
    }
  }
}

function decompress(stored: Buffer): Buffer | undefined {
  if (stored[0] === CODEC.raw) return stored.subarray(1);
  if (stored[0] !== CODEC.brotli) return undefined;
  try {
    return zlib.brotliDecompressSync(stored.subarray(1), {
      chunkSize: Math.min(UNPACKING.chunkSize, stored.length * 8 + 1024),
    });
  } catch (error) {
    // The decoder has dozens of codes for bad input, and each carries an errno.
    if (error instanceof Error && 'errno' in error) return undefined;
    throw error;
  }
}
