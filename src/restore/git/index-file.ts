import type { TreeItem } from './commits.js';
import { readOffset } from './pack.js';

/** `record` is the entry as stored, up to its name: stat data, mode, id and flags. */
export type IndexEntry = { path: string; record: Buffer };
export type IndexFile = { version: number; entries: IndexEntry[] };

export const HEADER = 12;
export const MTIME = 8;
export const MODE = 24;
export const ID = 40;
export const EXTENDED = 0x4000;
export const NAME_LENGTH = 0xfff;
/** Version 4 stores only the end of each path, so a small file could otherwise stand for gigabytes of them. */
const LONGEST_PATH = 32_768;
/** A refresh changes few entries, so most of a file can be compared in pieces of this size. */
const CHUNK = 8192;

type Visit = (start: number, nameStart: number, nameEnd: number, strip: number) => void;

/** Gives where the entries end. Like all that parses here, it throws a RangeError at a damaged file. */
function walk(bytes: Buffer, idSize: number, visit: Visit): number {
  const version = bytes.readUInt32BE(4);
  if (bytes.toString('latin1', 0, 4) !== 'DIRC' || version < 2 || version > 4) throw new RangeError('not an index');
  const cursor = { bytes, at: HEADER };
  for (let left = bytes.readUInt32BE(8); left > 0; left--) {
    const start = cursor.at;
    const flags = bytes.readUInt16BE(start + ID + idSize);
    cursor.at += ID + idSize + (flags & EXTENDED ? 4 : 2);
    const strip = version === 4 ? readOffset(cursor) : Infinity;
    const length = flags & NAME_LENGTH;
    const end = version === 4 || length === NAME_LENGTH ? bytes.indexOf(0, cursor.at) : cursor.at + length;
    if (bytes[end] !== 0) throw new RangeError('a name does not end');
    visit(start, cursor.at, end, strip);
    cursor.at = version === 4 ? end + 1 : start + ((end - start + 8) & ~7);
  }
  return cursor.at;
}

function extensionsOf(bytes: Buffer, from: number, idSize: number): Map<string, Buffer> {
  const extensions = new Map<string, Buffer>();
  let at = from;
  while (at < bytes.length - idSize) {
    const name = bytes.toString('latin1', at, at + 4);
    // Only an extension that starts with a capital may be left out.
    if (!/^(?:[A-Z]|link|sdir)/.test(name)) throw new RangeError('an unknown extension');
    extensions.set(name, bytes.subarray(at + 8, (at += 8 + bytes.readUInt32BE(at + 4))));
  }
  if (at !== bytes.length - idSize) throw new RangeError('cut short');
  return extensions;
}

/** Whether the entries at `start` are equal apart from their stat data, which lies on both sides of the mode. */
function matches(one: Buffer, other: Buffer, start: number, end: number): boolean {
  for (let at = start + MODE; at < start + MODE + 4; at++) if (one[at] !== other[at]) return false;
  for (let at = start + ID; at < end; at++) if (one[at] !== other[at]) return false;
  return true;
}

export const isSameButForStat = (one: IndexEntry, other: IndexEntry): boolean =>
  matches(one.record, other.record, 0, one.record.length);

/** Whether two files differ only as `git status` makes them differ. Far quicker than parsing. */
export function isRefreshOf(one: Buffer, other: Buffer, idSize: number): boolean {
  if (!one.subarray(0, HEADER).equals(other.subarray(0, HEADER))) return false;
  const isEqual = (from: number, to: number): boolean => one.subarray(from, to).equals(other.subarray(from, to));
  let [isSame, isChunkEqual, chunkEnd] = [true, false, 0];
  const end = walk(one, idSize, (start, _, nameEnd) => {
    if (isSame && nameEnd >= chunkEnd) isChunkEqual = isEqual(start, (chunkEnd = nameEnd + CHUNK));
    if (!isSame || isChunkEqual) return;
    isSame = matches(one, other, start, nameEnd + 1);
  });
  if (!isSame) return false;
  const [link, otherLink] = [one, other].map(bytes => extensionsOf(bytes, end, idSize).get('link')?.toString('hex'));
  return link === otherLink;
}

/** The entries come in git's order. `readShared` gives the file that a split index builds on. */
export function parseIndex(bytes: Buffer, idSize: number, readShared?: (id: string) => Buffer): IndexFile {
  const entries: IndexEntry[] = [];
  let path = '';
  const end = walk(bytes, idSize, (start, nameStart, nameEnd, strip) => {
    path = path.slice(0, Math.max(0, path.length - strip)) + bytes.toString('latin1', nameStart, nameEnd);
    if (path.length > LONGEST_PATH) throw new RangeError('a path is too long');
    const flagsSize = bytes.readUInt16BE(start + ID + idSize) & EXTENDED ? 4 : 2;
    entries.push({ path, record: bytes.subarray(start, start + ID + idSize + flagsSize) });
  });
  const version = bytes.readUInt32BE(4);
  const link = extensionsOf(bytes, end, idSize).get('link');
  if (!link || !readShared || link.subarray(0, idSize).every(byte => byte === 0)) return { version, entries };

  const shared = parseIndex(readShared(link.toString('hex', 0, idSize)), idSize).entries;
  const deleted = readBitmap(link.subarray(idSize), shared.length);
  const replaced = readBitmap(deleted.rest, shared.length);
  if (replaced.bits.size > entries.length) throw new RangeError('too few replacements');
  let used = 0;
  const kept = shared
    .map((entry, position) => (replaced.bits.has(position) ? { ...entry, record: entries[used++]!.record } : entry))
    .filter((_, position) => !deleted.bits.has(position));
  return { version, entries: inOrder([...kept, ...entries.slice(used)], idSize) };
}

/** The set bits below `limit` of an EWAH bitmap: runs of equal words, each followed by some literal ones. */
function readBitmap(bytes: Buffer, limit: number): { bits: Set<number>; rest: Buffer } {
  const bits = new Set<number>();
  if (bytes.length === 0) return { bits, rest: bytes };
  const end = 8 + bytes.readUInt32BE(4) * 8;
  for (let at = 8, position = 0; at < end && position < limit;) {
    const marker = bytes.readBigUInt64BE(at);
    at += 8;
    const runEnd = Math.min(limit, position + Number((marker >> 1n) & 0xffffffffn) * 64);
    for (; position < runEnd; position++) if (marker & 1n) bits.add(position);
    for (let literals = Number(marker >> 33n); literals > 0 && position < limit; literals--, at += 8) {
      const word = bytes.readBigUInt64BE(at);
      for (let bit = 0n; bit < 64n; bit++, position++) if ((word >> bit) & 1n && position < limit) bits.add(position);
    }
  }
  return { bits, rest: bytes.subarray(end + 4) };
}

export const flagsOf = (record: Buffer, idSize: number): number => record.readUInt16BE(ID + idSize);
const stageOf = ({ record }: IndexEntry, idSize: number): number => (flagsOf(record, idSize) >> 12) & 3;

export function inOrder(entries: IndexEntry[], idSize: number): IndexEntry[] {
  return entries.toSorted((one, other) => {
    if (one.path === other.path) return stageOf(one, idSize) - stageOf(other, idSize);
    return one.path < other.path ? -1 : 1;
  });
}

export function itemOf({ record }: IndexEntry, idSize: number): TreeItem {
  return { mode: record.readUInt32BE(MODE), id: record.toString('hex', ID, ID + idSize) };
}

/** All that an entry means: mode, id, stage, and marks such as intent-to-add. */
export function meaningOf({ record }: IndexEntry, idSize: number): string {
  const flags = flagsOf(record, idSize) & ~NAME_LENGTH;
  return `${record.readUInt32BE(MODE)} ${record.toString('latin1', ID, ID + idSize)}${flags} ${record.toString('hex', ID + idSize + 2)}`;
}

export function entryFor(path: string, { mode, id }: TreeItem): IndexEntry {
  const record = Buffer.concat([Buffer.alloc(ID), Buffer.from(id, 'hex'), Buffer.alloc(2)]);
  record.writeUInt32BE(mode, MODE);
  return { path, record };
}
