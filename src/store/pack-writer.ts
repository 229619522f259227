import { randomHex } from '../base/random.js';
import fs from 'node:fs';
import { join } from 'node:path';
import { CodexrError, toCodexrError } from '../base/errors.js';
import { disk, removeFile, syncPath } from '../base/disk.js';
import { LONGEST_CHUNK, SHORTEST_CHUNK } from './chunker.js';
import { CodecRing, copyInto, RING_SLOTS, type Ticket } from './codec-ring.js';
import { CODEC, compress } from './codec.js';
import { HASH_BYTES, type Hash } from './hash.js';
import { PACK_NAME_BYTES, TABLE_ROW_BYTES, type Block } from './object-index.js';

// Reading one file unpacks its whole block; smaller blocks compress worse.
const BLOCK_BYTES = 16 * 1024;
// The kernel takes long writes three times as fast, and syncs them twice as fast.
const [BLOCKS_A_WRITE, BYTES_A_WRITE] = [16, 96 * 1024];
// gc rewrites whole packs.
const PACK_BYTES = 64 * 1024 * 1024;
// Fewer are compressed before a second thread could have started.
const BLOCKS_WORTH_A_THREAD = 512;
const BLOCKS_IN_MEMORY = 16_384;
// Media and git's packs do not shrink. Once a block of one has not, only every so many are tried.
const BLOCKS_BETWEEN_SAMPLES = 64;
const WORTH_UNPACKING = 0.95;
// The lesser of these is left free on the store's disk.
const [FREE_BYTES, FREE_SHARE] = [200 * 1024 * 1024, 0.05];
const BYTES_BETWEEN_MEASURES = 256 * 1024;

export const packPath = (folder: string, pack: string): string => join(folder, `${pack}.pack`);

interface Batch {
  /** Until it is written. From then on `block` says where it lies. */
  bytes: Buffer | undefined;
  block?: Block;
  used: number;
  objects: { hash: Hash; length: number }[];
}

interface Pack {
  name: string;
  size: number;
  /** How much of it the log may refer to. */
  flushed: number;
  fd?: number;
}

/** Appends blocks to packs that no other process writes. */
export class PackWriter {
  /** What was added and is not yet named by the log. */
  readonly pending = new Map<Hash, { batch: Batch; offset: number; length: number }>();
  /** Nothing is written: what is added lasts until `abandon`. */
  inMemory = false;
  /** What it writes replaces more, so the disk's last free space may be used. */
  freeing = false;
  private uncompressedBlocks = 0;
  private unmeasuredBytes = 0;
  private batch: Batch | undefined;
  private readonly full: Batch[] = [];
  private readonly spare: Buffer[] = [];
  private readonly compressing: { batch: Batch; ticket?: Ticket }[] = [];
  private ring: CodecRing | undefined;
  private blocksWritten = 0;
  /** The blocks of the next write, which go at the end of the last pack. */
  private readonly gathered: Batch[] = [];
  private stored = Buffer.alloc(0);
  private written: Block[] = [];
  /** Those with unflushed blocks. The last one takes new blocks. */
  private packs: Pack[] = [];

  constructor(private readonly folder: string) {}

  get congested(): boolean {
    return this.full.length >= (this.inMemory ? BLOCKS_IN_MEMORY : 1);
  }

  /** A whole pack awaits its flush. */
  get overdue(): boolean {
    return this.packs.length > 1;
  }

  /** Snapshots must never be why the user's own work cannot be saved. */
  hasRoomFor(bytes: number): boolean {
    const { bavail, blocks, bsize } = fs.statfsSync(this.folder);
    return blocks === 0 || bavail * bsize - bytes > Math.min(FREE_BYTES, blocks * bsize * FREE_SHARE);
  }

  /** Copies the bytes and does no I/O. */
  add(hash: Hash, bytes: Buffer): void {
    if (this.batch && this.batch.used + bytes.length > BLOCK_BYTES) {
      this.full.push(this.batch);
      this.batch = undefined;
    }
    const batch = (this.batch ??= { bytes: this.allocate(bytes.length), used: 0, objects: [] });
    this.pending.set(hash, { batch, offset: batch.used, length: bytes.length });
    batch.used += bytes.copy(batch.bytes!, batch.used);
    batch.objects.push({ hash, length: bytes.length });
  }

  /** Compresses and writes the full blocks, but for the last few if a second thread is on those. */
  drain(keep = RING_SLOTS - 1): void {
    if (this.inMemory) throw new CodexrError('io', 'The store cannot be written, and the changes do not fit in memory');
    try {
      for (const batch of this.full.splice(0)) {
        this.writeQueued(RING_SLOTS - 1);
        this.queue(batch);
      }
      this.writeQueued(keep);
      if (keep === 0) this.writeGathered();
    } catch (error) {
      throw toCodexrError(error);
    }
  }

  /** Ends an operation. */
  rest(): void {
    this.ring?.close();
    [this.ring, this.blocksWritten] = [undefined, 0];
  }

  /** Makes all that was added durable, and says where it lies. */
  async flush(): Promise<Block[]> {
    if (this.batch) this.full.push(this.batch);
    this.batch = undefined;
    if (this.full.length + this.compressing.length + this.gathered.length > 0) this.drain(0);
    this.spare.length = Math.min(this.spare.length, 1);
    for (const { fd } of this.packs) if (fd !== undefined) disk.syncData(fd);
    if (this.packs.some(pack => pack.flushed === 0)) await syncPath(this.folder);
    for (const pack of this.packs) pack.flushed = pack.size;
    this.closeFiles();
    this.packs = this.packs.slice(-1);
    return this.written.splice(0);
  }

  /** Gives back the space of all that was not flushed, and starts a new pack next time. */
  abandon(): void {
    const packs = this.packs;
    this.batch = undefined;
    this.full.length = this.compressing.length = this.gathered.length = 0;
    this.written = [];
    this.pending.clear();
    this.rest();
    try {
      for (const { fd, flushed } of packs) if (fd !== undefined && flushed > 0) disk.truncate(fd, flushed);
    } finally {
      this.closeFiles();
      this.packs = [];
    }
    for (const { name, flushed } of packs) if (flushed === 0) removeFile(packPath(this.folder, name));
  }

  /** Any chunk fits in a spare buffer. Spent ones would pile up, since reading a long file sets off no collection. */
  private allocate(size: number): Buffer {
    if (size > LONGEST_CHUNK) return Buffer.allocUnsafe(size);
    // A workspace's trees come all at once, with nothing written in between.
    const isPilingUp = this.inMemory || this.full.length > 1;
    return this.spare.pop() ?? Buffer.allocUnsafe(isPilingUp ? Math.max(size, BLOCK_BYTES) : LONGEST_CHUNK);
  }

  private queue(batch: Batch): void {
    const bytes = batch.bytes!.subarray(0, batch.used);
    if (isOfLongFile(batch) && this.uncompressedBlocks-- > 0) return void this.compressing.push({ batch });
    if (++this.blocksWritten > BLOCKS_WORTH_A_THREAD) this.ring ??= CodecRing.open();
    if (this.ring) this.compressing.push({ batch, ticket: this.ring.submit(bytes) });
    else this.gather(batch, compress(bytes));
  }

  private writeQueued(keep: number): void {
    while (this.compressing.length > keep) {
      const { batch, ticket } = this.compressing.shift()!;
      this.gather(batch, ticket && this.ring!.resultOf(ticket));
      if (ticket) this.ring!.release(ticket);
    }
  }

  private gather(batch: Batch, compressed: Buffer | undefined): void {
    const [bytes, { used, objects }] = [batch.bytes!, batch];
    const shrank = compressed !== undefined && compressed.length < used * WORTH_UNPACKING;
    if (compressed && isOfLongFile(batch)) this.uncompressedBlocks = shrank ? 0 : BLOCKS_BETWEEN_SAMPLES;
    const [codec, body] = shrank ? [CODEC.snappy, compressed] : [CODEC.raw, bytes.subarray(0, used)];
    if ((this.unmeasuredBytes += body.length) > BYTES_BETWEEN_MEASURES) this.requireRoom();
    const pack = this.gathered.length > 0 ? this.packs.at(-1)! : this.openPack();
    const at = pack.size - (this.gathered[0]?.block!.offset ?? pack.size);
    if (this.stored.length <= at + body.length) this.stored = Buffer.concat([this.stored], (at + body.length + 1) * 2);
    this.stored[at] = codec;
    copyInto(this.stored, body, at + 1);
    const table = Buffer.allocUnsafe(objects.length * TABLE_ROW_BYTES);
    objects.forEach(({ hash, length }, row) => {
      table.write(hash, row * TABLE_ROW_BYTES, 'hex');
      table.writeUInt32LE(length, row * TABLE_ROW_BYTES + HASH_BYTES);
    });
    batch.block = { pack: pack.name, offset: pack.size, length: body.length + 1, table };
    this.written.push(batch.block);
    pack.size += body.length + 1;
    if (this.gathered.push(batch) === BLOCKS_A_WRITE || at + body.length >= BYTES_A_WRITE) this.writeGathered();
  }

  private writeGathered(): void {
    const [pack, start] = [this.packs.at(-1)!, this.gathered[0]?.block!.offset];
    if (start === undefined) return;
    disk.write(pack.fd!, this.stored.subarray(0, pack.size - start), start);
    for (const batch of this.gathered.splice(0)) {
      if (batch.bytes!.length === LONGEST_CHUNK) this.spare.push(batch.bytes!);
      batch.bytes = undefined;
    }
  }

  private requireRoom(): void {
    this.unmeasuredBytes = 0;
    if (this.freeing || this.hasRoomFor(0)) return;
    throw Object.assign(new Error(`ENOSPC: the disk that holds ${this.folder} is almost full`), { code: 'ENOSPC' });
  }

  private openPack(): Pack {
    let pack = this.packs.at(-1);
    if (!pack || pack.size >= PACK_BYTES) {
      const name = randomHex(PACK_NAME_BYTES);
      pack = { name, size: 0, flushed: 0, fd: disk.create(packPath(this.folder, name)) };
      this.packs.push(pack);
    }
    pack.fd ??= fs.openSync(packPath(this.folder, pack.name), 'r+');
    return pack;
  }

  private closeFiles(): void {
    for (const pack of this.packs) {
      if (pack.fd !== undefined) fs.closeSync(pack.fd);
      pack.fd = undefined;
    }
  }
}

const isOfLongFile = ({ used, objects }: Batch): boolean => used / objects.length >= SHORTEST_CHUNK;
