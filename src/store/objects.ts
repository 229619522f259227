import fs from 'node:fs';
import { CodexrError, tolerate } from '../base/errors.js';
import { readAt } from '../base/disk.js';
import { hashOf, type Hash } from './hash.js';
import { ObjectIndex, type Block, type Location } from './object-index.js';
import { CODEC, decompress } from './codec.js';
import { ReadAhead } from './read-ahead.js';
import { packPath, PackWriter } from './pack-writer.js';
import type { Run } from './runs.js';
import { Recent } from '../base/recent.js';

const UNPACKED_CACHE_BYTES = 8 * 1024 * 1024;
// Fewer are unpacked before a second thread could have started.
const BLOCKS_WORTH_A_THREAD = 100;
const MOST_OPEN_PACKS = 16;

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
  private readAhead: ReadAhead | undefined;
  private readonly openPacks = new Map<string, number | undefined>();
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
    const bytes = location && (this.readAhead?.objectAt(location) ?? this.objectAt(location));
    if (bytes && hashOf(bytes) === hash) return bytes;
    if (location && this.lose(location.block)) this.unreported.push(location.block);
    const path = location && packPath(this.folder, location.block.pack);
    const hint = 'Run `codexr snapshots repair`.';
    throw new CodexrError('store-damaged', `Stored object ${hash} is missing or damaged${path ? ` in ${path}` : ''}`, {
      path,
      hint,
    });
  }

  /** Says which objects are about to be read, in order, so that a second thread can unpack them. */
  expect(hashes: Hash[]): void {
    const blocks = [...new Set(hashes.flatMap(hash => this.index.find(hash)?.block ?? []))];
    const unread = blocks.filter(block => !this.unpacked.get(block));
    if (unread.length >= BLOCKS_WORTH_A_THREAD) this.readAhead ??= new ReadAhead(block => this.readBlock(block));
    this.readAhead?.expect(unread);
  }

  register(run: Run): void {
    this.index.add(run);
    this.packSizes.set(run.pack, Math.max(this.packSizes.get(run.pack) ?? 0, run.offset + run.length));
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
    this.writer.rest();
    this.readAhead?.close();
    this.readAhead = undefined;
    this.closePacks();
  }

  abandon(): void {
    this.settle();
    this.writer.abandon();
  }

  restart(): void {
    this.abandon();
    this.index = new ObjectIndex();
    this.packSizes.clear();
    this.unreported.length = 0;
    this.losses = 0;
    this.epoch++;
  }

  private objectAt({ block, offset, length }: Omit<Location, 'row'>): Buffer | undefined {
    let bytes = this.unpacked.get(block);
    if (!bytes && (bytes = unpack(this.readBlock(block)))) this.unpacked.set(block, bytes, bytes.buffer.byteLength);
    return bytes?.subarray(offset, offset + length);
  }

  private readBlock({ pack, offset, length }: Block): Buffer | undefined {
    if (this.openPacks.size >= MOST_OPEN_PACKS) this.closePacks();
    const fd = this.openPacks.get(pack) ?? tolerate(['ENOENT'], () => fs.openSync(packPath(this.folder, pack), 'r'));
    this.openPacks.set(pack, fd);
    return fd === undefined ? undefined : tolerate(['EIO'], () => readAt(fd, Buffer.allocUnsafe(length), offset));
  }

  closePacks(): void {
    for (const fd of this.openPacks.values()) if (fd !== undefined) fs.closeSync(fd);
    this.openPacks.clear();
  }
}

function unpack(stored: Buffer | undefined): Buffer | undefined {
  if (stored?.[0] === CODEC.brotli) return decompress(stored.subarray(1));
  return stored?.[0] === CODEC.raw ? stored.subarray(1) : undefined;
}
