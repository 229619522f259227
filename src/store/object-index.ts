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

/** A run's blocks, and for each of its objects the block and the offset in that. */
interface Places {
  blocks: Block[];
  blockOf: Uint8Array;
  offsets: Uint32Array;
}

interface IndexedRun {
  run: Run;
  firstRow: number;
  places?: Places;
}

/**
 * Hash to location. Typed arrays, because a Map of strings costs four times the memory and load time. Hashes are
 * indexed on first need, and a run is taken apart only once one of its objects is asked for.
 */
export class ObjectIndex {
  /** Of objects, in all blocks. */
  count = 0;
  private readonly runs: IndexedRun[] = [];
  private indexedRuns = 0;
  /** The first four bytes of each row's hash. */
  private prefixes = new Int32Array(1024);
  private buckets = new Uint32Array(2048);

  get blocks(): Block[] {
    return this.runs.flatMap(run => placesOf(run).blocks);
  }

  add(run: Run): void {
    this.runs.push({ run, firstRow: this.count });
    this.count += run.table.length / TABLE_ROW_BYTES;
  }

  blockAt(pack: string, offset: number): Block | undefined {
    const holds = ({ run }: IndexedRun): boolean =>
      run.pack === pack && run.offset <= offset && offset < run.offset + run.length;
    const run = this.runs.findLast(holds);
    return run && placesOf(run).blocks.find(block => block.offset === offset);
  }

  /** Prefers a copy that is not lost. */
  find(hash: Hash): Location | undefined {
    if (this.indexedRuns < this.runs.length) this.catchUp();
    const prefix = prefixOf(hash);
    const mask = this.buckets.length - 1;
    let found: Location | undefined;
    for (let bucket = prefix & mask; this.buckets[bucket]; bucket = (bucket + 1) & mask) {
      const row = this.buckets[bucket]! - 1;
      if (this.prefixes[row] !== prefix || this.hashAt(row) !== hash) continue;
      found = this.locate(row);
      if (!found.block.lost) break;
    }
    return found;
  }

  locate(row: number): Location {
    const indexed = this.runAt(row);
    const [{ blocks, blockOf, offsets }, inRun] = [placesOf(indexed), row - indexed.firstRow];
    const length = lengthAt(indexed.run.table, inRun * TABLE_ROW_BYTES);
    return { row, block: blocks[blockOf[inRun]!]!, offset: offsets[inRun]!, length };
  }

  hashAt(row: number): Hash {
    const { run, firstRow } = this.runAt(row);
    const at = (row - firstRow) * TABLE_ROW_BYTES;
    return run.table.toString('hex', at, at + HASH_BYTES);
  }

  private runAt(row: number): IndexedRun {
    let [low, high] = [0, this.runs.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.runs[middle]!.firstRow <= row) low = middle;
      else high = middle - 1;
    }
    return this.runs[low]!;
  }

  private catchUp(): void {
    let from = this.runs[this.indexedRuns]!.firstRow;
    if (this.count > this.prefixes.length) {
      const prefixes = new Int32Array(2 ** Math.ceil(Math.log2(this.count)));
      prefixes.set(this.prefixes);
      [this.prefixes, this.buckets, from] = [prefixes, new Uint32Array(prefixes.length * 2), 0];
    }
    for (const { run, firstRow } of this.runs.slice(this.indexedRuns)) readPrefixes(run.table, this.prefixes, firstRow);
    this.indexedRuns = this.runs.length;
    fillBuckets(this.buckets, this.prefixes, from, this.count);
  }
}

const prefixOf = (hash: Hash): number => parseInt(hash.slice(0, 8), 16) | 0;

const lengthAt = (table: Buffer, at: number): number => table.readUInt32LE(at + HASH_BYTES);

function readPrefixes(table: Buffer, prefixes: Int32Array, row: number): void {
  const view = new DataView(table.buffer, table.byteOffset, table.length);
  for (let at = 0, end = table.length; at < end; at += TABLE_ROW_BYTES) prefixes[row++] = view.getInt32(at);
}

function fillBuckets(buckets: Uint32Array, prefixes: Int32Array, from: number, to: number): void {
  const mask = buckets.length - 1;
  for (let row = from; row < to; row++) {
    let bucket = prefixes[row]! & mask;
    while (buckets[bucket]) bucket = (bucket + 1) & mask;
    buckets[bucket] = row + 1;
  }
}

function placesOf(indexed: IndexedRun): Places {
  if (indexed.places) return indexed.places;
  const [blocks, rows] = [indexed.run.blocks(), indexed.run.table.length / TABLE_ROW_BYTES];
  const [blockOf, offsets] = [new Uint8Array(rows), new Uint32Array(rows)];
  let row = 0;
  blocks.forEach(({ table }, block) => {
    for (let at = 0, offset = 0; at < table.length; at += TABLE_ROW_BYTES) {
      blockOf[row] = block;
      offsets[row++] = offset;
      offset += lengthAt(table, at);
    }
  });
  return (indexed.places = { blocks, blockOf, offsets });
}
