import { HASH_BYTES, type Hash } from './hash.js';
import type { Run } from './runs.js';

/** Some objects, compressed together, inside a pack file. */
export interface Block {
  pack: string;
  offset: number;
  length: number;
  /** Per object: its hash, then its length as a uint32. */
  table: Buffer;
  /** Found missing or damaged: its objects are saved again when next seen. */
  lost?: boolean;
}

export interface Location {
  row: number;
  block: Block;
  offset: number;
  length: number;
}

export const TABLE_ROW_BYTES = HASH_BYTES + 4;
export const PACK_NAME_BYTES = 8;
const BLOCK_HEADER_BYTES = PACK_NAME_BYTES + 10;

export function encodeBlock({ pack, offset, length, table }: Block): Buffer {
  const header = Buffer.alloc(BLOCK_HEADER_BYTES);
  header.write(pack, 'hex');
  header.writeUIntLE(offset, PACK_NAME_BYTES, 6);
  header.writeUInt32LE(length, PACK_NAME_BYTES + 6);
  return Buffer.concat([header, table]);
}

/** Undefined where the bytes cannot be a block's. */
export function decodeBlock(bytes: Buffer): Block | undefined {
  if (bytes.length < BLOCK_HEADER_BYTES || (bytes.length - BLOCK_HEADER_BYTES) % TABLE_ROW_BYTES !== 0)
    return undefined;
  return {
    pack: bytes.toString('hex', 0, PACK_NAME_BYTES),
    offset: bytes.readUIntLE(PACK_NAME_BYTES, 6),
    length: bytes.readUInt32LE(PACK_NAME_BYTES + 6),
    table: bytes.subarray(BLOCK_HEADER_BYTES),
  };
}

// A row is [first four hash bytes, block number, position in the block's table, offset in the block].
const ROW_WORDS = 4;

/** Hash to location. Typed arrays, because a Map of strings costs four times the memory and load time. */
export class ObjectIndex {
  private readonly decoded: Block[] = [];
  private readonly runs: Run[] = [];
  /** Of objects, in all blocks. */
  count = 0;
  /** Rows are made on first need: a listing of snapshots needs none. */
  private readonly indexed = { blocks: 0, rows: 0 };
  private rows = new Uint32Array(1024 * ROW_WORDS);
  private buckets = new Uint32Array(2048);
  private readonly key = Buffer.alloc(HASH_BYTES);

  get blocks(): Block[] {
    if (this.runs.length > 0) for (const run of this.runs.splice(0)) this.decoded.push(...run.blocks());
    return this.decoded;
  }

  add(run: Run): void {
    this.runs.push(run);
    this.count += run.objects;
  }

  /** Prefers a copy that is not lost. */
  find(hash: Hash): Location | undefined {
    this.catchUp();
    this.key.write(hash, 'hex');
    const prefix = this.key.readUInt32LE(0);
    const mask = this.buckets.length - 1;
    let found: Location | undefined;
    for (let bucket = prefix & mask; this.buckets[bucket]; bucket = (bucket + 1) & mask) {
      const row = this.buckets[bucket]! - 1;
      if (this.rows[row * ROW_WORDS] !== prefix) continue;
      const location = this.locate(row);
      const at = this.rows[row * ROW_WORDS + 2]!;
      if (this.key.compare(location.block.table, at, at + HASH_BYTES) !== 0) continue;
      if (!location.block.lost) return location;
      found = location;
    }
    return found;
  }

  locate(row: number): Location {
    this.catchUp();
    const base = row * ROW_WORDS;
    const block = this.decoded[this.rows[base + 1]!]!;
    return {
      row,
      block,
      offset: this.rows[base + 3]!,
      length: block.table.readUInt32LE(this.rows[base + 2]! + HASH_BYTES),
    };
  }

  hashAt(row: number): Hash {
    const { table } = this.locate(row).block;
    const at = this.rows[row * ROW_WORDS + 2]!;
    return table.toString('hex', at, at + HASH_BYTES);
  }

  private catchUp(): void {
    const { indexed } = this;
    if (indexed.rows === this.count) return;
    if (this.count * ROW_WORDS > this.rows.length) this.grow();
    for (const { blocks } = this; indexed.blocks < blocks.length; indexed.blocks++)
      indexed.rows = this.index(blocks[indexed.blocks]!.table, indexed.blocks, indexed.rows);
  }

  private index(table: Buffer, block: number, row: number): number {
    const { rows } = this;
    for (let at = 0, offset = 0; at < table.length; at += TABLE_ROW_BYTES) {
      const base = row * ROW_WORDS;
      rows[base] = wordAt(table, at);
      rows[base + 1] = block;
      rows[base + 2] = at;
      rows[base + 3] = offset;
      this.place(row++);
      offset += wordAt(table, at + HASH_BYTES);
    }
    return row;
  }

  private place(row: number): void {
    const mask = this.buckets.length - 1;
    let bucket = this.rows[row * ROW_WORDS]! & mask;
    while (this.buckets[bucket]) bucket = (bucket + 1) & mask;
    this.buckets[bucket] = row + 1;
  }

  private grow(): void {
    const capacity = 2 ** Math.ceil(Math.log2(this.count));
    const rows = new Uint32Array(capacity * ROW_WORDS);
    rows.set(this.rows);
    this.rows = rows;
    this.buckets = new Uint32Array(capacity * 2);
    for (let row = 0; row < this.indexed.rows; row++) this.place(row);
  }
}

const wordAt = (bytes: Buffer, at: number): number =>
  bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24);
