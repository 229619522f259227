import { inflateSync } from 'node:zlib';

export type GitObject = { type: string; body: Buffer };

export interface PackIndex {
  count: number;
  idAt(position: number): string;
  /** Where the object starts in the pack. Not meaningful past 2 GB, and no such pack is read. */
  offsetOf(id: string): number | undefined;
}

/** Only commits, trees and tags are of interest, and a larger one is taken for a bomb. */
export const LARGEST_OBJECT = 16 << 20;
/** Git's default is 50, and `gc --aggressive` once used 250. */
const LONGEST_DELTA_CHAIN = 300;
const TYPES = [undefined, 'commit', 'tree', 'blob', 'tag'];
const OFFSET_DELTA = 6;
const ID_DELTA = 7;
const INDEX_V2 = 'ff744f6300000002';
const IDS_START = 8 + 256 * 4;

export type Cursor = { bytes: Buffer; at: number };
const nextByte = (cursor: Cursor): number => cursor.bytes.readUInt8(cursor.at++);

/** The number that packs use for a distance, index version 4 for a prefix, and reftables throughout. */
export function readOffset(cursor: Cursor): number {
  let byte = nextByte(cursor);
  let value = byte & 127;
  while (byte & 128) {
    byte = nextByte(cursor);
    value = (value + 1) * 128 + (byte & 127);
  }
  return value;
}

export function formatOffset(value: number): Buffer {
  const bytes = [value % 128];
  for (let rest = Math.floor(value / 128); rest > 0; rest = Math.floor(rest / 128)) bytes.unshift(128 + (--rest % 128));
  return Buffer.from(bytes);
}

export function parsePackIndex(bytes: Buffer, idSize: number): PackIndex | undefined {
  if (bytes.length < IDS_START || bytes.toString('hex', 0, 8) !== INDEX_V2) return undefined;
  const count = bytes.readUInt32BE(IDS_START - 4);
  if (bytes.length < IDS_START + count * (idSize + 8)) return undefined;
  const startOf = (position: number): number => IDS_START + position * idSize;
  const idAt = (position: number): string => bytes.toString('hex', startOf(position), startOf(position + 1));

  function offsetOf(id: string): number | undefined {
    const lead = parseInt(id.slice(0, 8), 16);
    let [low, high] = [0, count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const found = bytes.readUInt32BE(startOf(middle));
      if (found === lead && idAt(middle) === id) return bytes.readUInt32BE(startOf(count) + (count + middle) * 4);
      if (found < lead || (found === lead && idAt(middle) < id)) low = middle + 1;
      else high = middle;
    }
    return undefined;
  }
  return { count, idAt, offsetOf };
}

/** Throws if the pack is damaged. */
export function readPacked(pack: Buffer, index: PackIndex, id: string): GitObject {
  const deltas: Buffer[] = [];
  let start = index.offsetOf(id);
  while (start !== undefined && deltas.length <= LONGEST_DELTA_CHAIN) {
    const cursor = { bytes: pack, at: start };
    const kind = (pack.readUInt8(start) >> 4) & 7;
    readSize(cursor);
    if (kind === OFFSET_DELTA) start -= readOffset(cursor);
    else if (kind === ID_DELTA) start = index.offsetOf(pack.toString('hex', cursor.at, (cursor.at += id.length / 2)));
    const data = inflateSync(pack.subarray(cursor.at), { maxOutputLength: LARGEST_OBJECT });
    const type = TYPES[kind];
    if (type) return { type, body: deltas.reduceRight(applyDelta, data) };
    deltas.push(data);
  }
  throw new RangeError(`object ${id} has no base`);
}

function readSize(cursor: Cursor): number {
  for (let size = 0, scale = 1; ; scale *= 128) {
    const byte = nextByte(cursor);
    size += (byte & 127) * scale;
    if (byte < 128) return size;
  }
}

function applyDelta(base: Buffer, delta: Buffer): Buffer {
  const cursor = { bytes: delta, at: 0 };
  readSize(cursor);
  const result = Buffer.alloc(Math.min(readSize(cursor), LARGEST_OBJECT));
  const sparseNumber = (present: number): number =>
    [0, 1, 2, 3].reduce((sum, place) => sum + (present & (1 << place) ? nextByte(cursor) * 256 ** place : 0), 0);
  for (let filled = 0; cursor.at < delta.length;) {
    const command = nextByte(cursor);
    if (command & 128) {
      const from = sparseNumber(command & 15);
      filled += base.copy(result, filled, from, from + (sparseNumber((command >> 4) & 7) || 0x10000));
    } else filled += delta.copy(result, filled, cursor.at, (cursor.at += command));
  }
  return result;
}
