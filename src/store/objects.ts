import fs from 'node:fs';
import { CodexrError, tolerate } from '../base/errors.js';
import { readAt } from '../base/disk.js';
import { hashOf, type Hash } from './hash.js';
import { ObjectIndex, type Block, type Location } from './object-index.js';
import { unpack } from './codec.js';
import { packPath, PackWriter } from './pack-writer.js';
import type { Run } from './runs.js';
import { Recent } from '../base/recent.js';

const UNPACKED_CACHE_BYTES = 8 * 1024 * 1024;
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
    const bytes = location && this.objectAt(location);
    if (bytes && hashOf(bytes) === hash) return bytes;
    if (location && this.lose(location.block)) this.unreported.push(location.block);
    const path = location && packPath(this.folder, location.block.pack);
    const hint = 'Run `codexr snapshots repair`.';
    throw new CodexrError('store-damaged', `Stored object ${hash} is missing or damaged${path ? ` in ${path}` : ''}`, {
      path,
      hint,
    });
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
    return (this.unpacked.get(block) ?? this.unpack(block))?.subarray(offset, offset + length);
  }

  private unpack(block: Block): Buffer | undefined {
    const stored = this.readBlock(block);
    const bytes = stored && unpack(stored);
    return bytes && this.unpacked.set(block, bytes, bytes.buffer.byteLength);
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
