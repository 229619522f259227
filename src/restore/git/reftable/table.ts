import { crc32, deflateSync, inflateSync } from 'node:zlib';
import { formatOffset, readOffset, type Cursor } from '../pack.js';
import type { LogLine } from '../reflog.js';
import { isId, type RefValue } from '../refs.js';

/** Without a line, it deletes the one that an older table has under that number. */
export type LogRecord = { name: string; update: number; line: LogLine | undefined };

/** One file of a reftable stack. A ref without a value is a deletion. */
export interface Table {
  firstUpdate: number;
  lastUpdate: number;
  refs: Map<string, RefValue>;
  logs: LogRecord[];
}

const FOOTER_FIELDS = 5 * 8;
const LOG_POSITION = 3 * 8;
const LARGEST_BLOCK = 0xffffff;
const [DELETION, ONE_ID, PEELED, SYMBOLIC] = [0, 1, 2, 3];
/** A log's key holds its number with every bit flipped, so that the newest comes first. */
const flip = (value: bigint): bigint => value ^ 0xffffffffffffffffn;

const take = (cursor: Cursor, length: number): Buffer => cursor.bytes.subarray(cursor.at, (cursor.at += length));
const takeText = (cursor: Cursor): string => take(cursor, readOffset(cursor)).toString('latin1');

function readRecords(records: Buffer, visit: (key: string, type: number, cursor: Cursor) => void): void {
  const end = records.length - 2 - 3 * records.readUInt16BE(records.length - 2);
  for (let cursor = { bytes: records, at: 0 }, key = ''; cursor.at < end;) {
    const [shared, rest] = [readOffset(cursor), readOffset(cursor)];
    key = key.slice(0, shared) + take(cursor, Math.floor(rest / 8)).toString('latin1');
    visit(key, rest % 8, cursor);
  }
}

/** Throws if the file is damaged. */
export function parseTable(bytes: Buffer): Table {
  const headerSize = bytes[4] === 1 ? 24 : 28;
  const footer = bytes.subarray(-(headerSize + FOOTER_FIELDS + 4));
  if (crc32(footer.subarray(0, -4)) !== footer.readUInt32BE(footer.length - 4)) throw new RangeError('a bad footer');
  const idSize = headerSize === 28 && bytes.toString('latin1', 24, 28) === 's256' ? 32 : 20;
  const takeId = (cursor: Cursor): string => take(cursor, idSize).toString('hex');
  const numberAt = (buffer: Buffer, at: number): number => Number(buffer.readBigUInt64BE(at));
  const table: Table = { firstUpdate: numberAt(bytes, 8), lastUpdate: numberAt(bytes, 16), refs: new Map(), logs: [] };
  const typeAt = (at: number): string => bytes.toString('latin1', at, at + 1);

  for (let at = headerSize; typeAt(at) === 'r';) {
    // The first block's length counts the file's header.
    const end = (at === headerSize ? 0 : at) + bytes.readUIntBE(at + 1, 3);
    readRecords(bytes.subarray(at + 4, end), (name, type, cursor) => {
      readOffset(cursor);
      if (type === SYMBOLIC) table.refs.set(name, `ref: ${takeText(cursor)}`);
      else table.refs.set(name, type === DELETION ? undefined : takeId(cursor));
      if (type === PEELED) takeId(cursor);
    });
    for (at = end; bytes[at] === 0;) at++;
  }

  for (let at = numberAt(footer, headerSize + LOG_POSITION) || headerSize; typeAt(at) === 'g';) {
    const inflated = inflateSync(bytes.subarray(at + 4), { info: true, maxOutputLength: LARGEST_BLOCK });
    const { buffer, engine } = inflated as unknown as { buffer: Buffer; engine: { bytesWritten: number } };
    at += 4 + engine.bytesWritten;
    readRecords(buffer, (key, type, cursor) => {
      const update = Number(flip(Buffer.from(key.slice(-8), 'latin1').readBigUInt64BE()));
      const line = type === DELETION ? undefined : { from: takeId(cursor), to: takeId(cursor), rest: takeRest(cursor) };
      table.logs.push({ name: key.slice(0, -9), update, line });
    });
  }
  return table;
}

function takeRest(cursor: Cursor): string {
  const [name, email, time] = [takeText(cursor), takeText(cursor), readOffset(cursor)];
  const zone = take(cursor, 2).readInt16BE();
  const message = takeText(cursor).trimEnd().replaceAll('\n', ' ');
  return `${name} <${email}> ${time} ${zone < 0 ? '-' : '+'}${String(Math.abs(zone)).padStart(4, '0')}\t${message}`;
}

function bigEndian(value: number | bigint, size: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE(BigInt.asUintN(64, BigInt(value)));
  return bytes.subarray(8 - size);
}

const raw = (text: string): Buffer => Buffer.from(text, 'latin1');
const sized = (text: string): Buffer[] => [formatOffset(text.length), raw(text)];
type KeyedRecord = { key: string; type: number; value: Buffer[] };

function refRecord([key, value]: [string, RefValue]): KeyedRecord {
  const update = formatOffset(0);
  if (value === undefined) return { key, type: DELETION, value: [update] };
  if (!value.startsWith('ref: ') && !isId(value)) throw new RangeError(`${key} has no value that a table can hold`);
  if (value.startsWith('ref: ')) return { key, type: SYMBOLIC, value: [update, ...sized(value.slice('ref: '.length))] };
  return { key, type: ONE_ID, value: [update, Buffer.from(value, 'hex')] };
}

function logRecord({ name, update, line }: LogRecord): KeyedRecord {
  const key = `${name}\0${bigEndian(flip(BigInt(update)), 8).toString('latin1')}`;
  if (!line) return { key, type: DELETION, value: [] };
  const [, who = '', email = '', time = 0, zone = 0, message = ''] =
    /^(.*?) <(.*?)> (\d+) ([+-]\d+)\t?(.*)$/s.exec(line.rest) ?? [];
  const when = [formatOffset(Number(time)), bigEndian(Number(zone), 2)];
  const ids = Buffer.from(line.from + line.to, 'hex');
  return { key, type: ONE_ID, value: [ids, ...sized(who), ...sized(email), ...when, ...sized(`${message}\n`)] };
}

/** `lead` is the size of the file's header if this block is the first. */
function formatBlock(type: 'r' | 'g', records: KeyedRecord[], lead: number): Buffer {
  if (records.length === 0) return Buffer.alloc(0);
  const parts = records
    .toSorted((one, other) => (one.key < other.key ? -1 : 1))
    .flatMap(({ key, type, value }) => [formatOffset(0), formatOffset(key.length * 8 + type), raw(key), ...value]);
  const body = Buffer.concat([...parts, bigEndian(lead + 4, 3), bigEndian(1, 2)]);
  const length = lead + 4 + body.length;
  if (length > LARGEST_BLOCK) throw new RangeError('too many changes for one reftable block');
  return Buffer.concat([raw(type), bigEndian(length, 3), type === 'g' ? deflateSync(body) : body]);
}

/** One unaligned block of refs and one of logs, which need no index. Git's next compaction lays them out its way. */
export function formatTable({ firstUpdate, lastUpdate, refs, logs }: Table, idSize: number): Buffer {
  const [version, hashName] = idSize === 20 ? [1, ''] : [2, 's256'];
  const updates = [firstUpdate, lastUpdate].map(update => bigEndian(update, 8));
  const header = Buffer.concat([raw('REFT'), bigEndian(version, 1), bigEndian(0, 3), ...updates, raw(hashName)]);
  const refBlock = formatBlock('r', [...refs].map(refRecord), header.length);
  const logBlock = formatBlock('g', logs.map(logRecord), refs.size > 0 ? 0 : header.length);
  const logPosition = refs.size > 0 && logs.length > 0 ? header.length + refBlock.length : 0;
  const footer = Buffer.concat([header, ...[0, 0, 0, logPosition, 0].map(position => bigEndian(position, 8))]);
  return Buffer.concat([header, refBlock, logBlock, footer, bigEndian(crc32(footer), 4)]);
}
