import { HASH_BYTES, type Hash } from './hash.js';

/** A run of objects, compressed together, inside a pack file. */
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

export function decodeBlock(bytes: Buffer): Block {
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
  readonly blocks: Block[] = [];
  count = 0;
  private rows = new Uint32Array(1024 * ROW_WORDS);
  private buckets = new Uint32Array(2048);
  private readonly key = Buffer.alloc(HASH_BYTES);

  add(block: Block): void {
    const number = this.blocks.push(block) - 1;
    for (let at = 0, offset = 0; at < block.table.length; at += TABLE_ROW_BYTES) {
      if (this.count * ROW_WORDS === this.rows.length) this.grow();
      const base = this.count * ROW_WORDS;
      this.rows[base] = block.table.readUInt32LE(at);
      this.rows[base + 1] = number;
      this.rows[base + 2] = at;
      this.rows[base + 3] = offset;
      this.place(this.count++);
      offset += block.table.readUInt32LE(at + HASH_BYTES);
    }
  }

  /** Prefers a copy that is not lost. */
  find(hash: Hash): Location | undefined {
    this.key.write(hash, 'hex');
    const prefix = this.key.readUInt32LE(0);
    const mask = this.buckets.length - 1;
    let found: Location | undefined;
    for (let bucket = prefix & mask; this.buckets[bucket]; bucket = (bucket + 1) & mask) {
      const row = this.buckets[bucket]! - 1;
      if (this.rows[row * ROW_WORDS] !== prefix) continue;
      const location = this.locate(row);
      const at = this.rows[row * ROW_WORDS + 2]!;
      if (!this.key.every((byte, i) => byte === location.block.table[at + i])) continue;
      if (!location.block.lost) return location;
      found = location;
    }
    return found;
  }

  locate(row: number): Location {
    const base = row * ROW_WORDS;
    const block = this.blocks[this.rows[base + 1]!]!;
    return {
      row,
      block,
      offset: this.rows[base + 3]!,
      length: block.table.readUInt32LE(this.rows[base + 2]! + HASH_BYTES),
    };
  }

  hashAt(row: number): Hash {
    const at = this.rows[row * ROW_WORDS + 2]!;
    return this.locate(row).block.table.toString('hex', at, at + HASH_BYTES);
  }

  private place(row: number): void {
    const mask = this.buckets.length - 1;
    let bucket = this.rows[row * ROW_WORDS]! & mask;
    while (this.buckets[bucket]) bucket = (bucket + 1) & mask;
    this.buckets[bucket] = row + 1;
  }

  private grow(): void {
    const rows = new Uint32Array(this.rows.length * 2);
    rows.set(this.rows);
    this.rows = rows;
    this.buckets = new Uint32Array(this.buckets.length * 2);
    for (let row = 0; row < this.count; row++) this.place(row);
  }
}
