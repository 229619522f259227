import { createHash } from 'node:crypto';
import type { TreeItem } from './commits.js';
import { formatOffset, readOffset } from './pack.js';

/** `record` is the entry as stored, up to its name: stat data, mode, id and flags. */
export type IndexEntry = { path: string; record: Buffer };
export type IndexFile = { version: number; entries: IndexEntry[] };

const HEADER = 12;
const MTIME = 8;
const MODE = 24;
const ID = 40;
const EXTENDED = 0x4000;
const NAME_LENGTH = 0xfff;
/** Version 4 stores only the end of each path, so a small file could otherwise stand for gigabytes of them. */
const LONGEST_PATH = 32_768;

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

/** Equal for two files that differ only as `git status` makes them differ. Far quicker than parsing. */
export function withoutStat(bytes: Buffer, idSize: number): Buffer {
  const copy = Buffer.from(bytes);
  const end = walk(bytes, idSize, start => {
    for (let at = start; at < start + ID; at++) if (at < start + MODE || at >= start + MODE + 4) copy[at] = 0;
  });
  return extensionsOf(bytes, end, idSize).has('link') ? copy : copy.subarray(0, end);
}

/** `readShared` gives the file that a split index builds on. */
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
  return { version, entries: [...kept, ...entries.slice(used)] };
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

const flagsOf = (record: Buffer, idSize: number): number => record.readUInt16BE(ID + idSize);
export const stageOf = ({ record }: IndexEntry, idSize: number): number => (flagsOf(record, idSize) >> 12) & 3;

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

/** Without stat data, git compares the file's content. */
export function forgetStat({ path, record }: IndexEntry): IndexEntry {
  return {
    path,
    record: Buffer.from(record)
      .fill(0, 0, MODE)
      .fill(0, MODE + 4, ID),
  };
}

/**
 * Git distrusts the stat data of a file as new as the index itself. A rewritten index is newer than all of them,
 * so the entries that may have been so must lose theirs, or an edit made in that second would never be seen.
 */
export function forgetRacyStat(entries: IndexEntry[]): IndexEntry[] {
  const mtimeOf = ({ record }: IndexEntry): number => record.readUInt32BE(MTIME);
  const present = Date.now() / 1000;
  const newest = entries.map(mtimeOf).reduce((most, time) => (time <= present ? Math.max(most, time) : most), 0);
  return entries.map(entry => (mtimeOf(entry) >= newest ? forgetStat(entry) : entry));
}

/** One whole file, without the extensions that are only caches: git makes those again. */
export function formatIndex({ version, entries }: IndexFile, idSize: number): Buffer {
  const sorted = entries.toSorted((one, other) => {
    if (one.path === other.path) return stageOf(one, idSize) - stageOf(other, idSize);
    return one.path < other.path ? -1 : 1;
  });
  const isExtended = sorted.some(({ record }) => flagsOf(record, idSize) & EXTENDED);
  const bytes = Buffer.alloc(
    sorted.reduce((size, { path, record }) => size + record.length + path.length + 8, HEADER + 8),
  );
  bytes.write('DIRC');
  bytes.writeUInt32BE(Math.max(version, isExtended ? 3 : 2), 4);
  let at = bytes.writeUInt32BE(sorted.length, 8);
  let previous = '';
  for (const { path, record } of sorted) {
    const start = at;
    at += record.copy(bytes, at);
    bytes.writeUInt16BE(
      (flagsOf(record, idSize) & ~NAME_LENGTH) | Math.min(path.length, NAME_LENGTH),
      start + ID + idSize,
    );
    let shared = 0;
    if (version === 4) {
      while (shared < path.length && path[shared] === previous[shared]) shared++;
      at += formatOffset(previous.length - shared).copy(bytes, at);
    }
    at += bytes.write(path.slice(shared), at, 'latin1');
    at = version === 4 ? at + 1 : start + ((at - start + 8) & ~7);
    previous = path;
  }
  if (sorted.some(({ path }) => path.endsWith('/'))) at += bytes.write('sdir\0\0\0\0', at);
  const body = bytes.subarray(0, at);
  return Buffer.concat([
    body,
    createHash(idSize === 20 ? 'sha1' : 'sha256')
      .update(body)
      .digest(),
  ]);
}
