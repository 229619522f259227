import { crc32 } from 'node:zlib';

export interface Frame {
  type: string;
  payload: Buffer;
  /** Where it was read from. */
  at?: number;
}

const MAGIC = Buffer.from('\xc0CXR', 'latin1');
// More zeros in a row than a header or a record holds. Blocks that no record follows are no loss.
const UNWRITTEN = Buffer.alloc(6);
export const FRAME_HEADER_BYTES = 17;

export function encodeFrame({ type, payload }: Frame): Buffer {
  const header = Buffer.alloc(FRAME_HEADER_BYTES);
  MAGIC.copy(header);
  header.write(type, 4, 1, 'latin1');
  header.writeUInt32LE(payload.length, 5);
  header.writeUInt32LE(crc32(payload), 9);
  header.writeUInt32LE(crc32(header.subarray(0, 13)), 13);
  return Buffer.concat([header, payload]);
}

/**
 * Reads every whole frame. A last write that is cut short, or has zeros where the disk never got its bytes, is merely
 * unfinished: `end` stops before it. Anything else that fails its checksum is damage, and reading goes on behind it.
 */
export function decodeFrames(bytes: Buffer): { frames: Frame[]; damagedAt: number[]; end: number } {
  const frames: Frame[] = [];
  const damagedAt: number[] = [];
  /** Where the last whole frame ends. */
  let whole = 0;
  let at = 0;
  while (at + FRAME_HEADER_BYTES <= bytes.length) {
    if (crc32(bytes.subarray(at, at + 13)) !== bytes.readUInt32LE(at + 13)) {
      damagedAt.push(at);
      const next = bytes.indexOf(MAGIC, at + 1);
      at = next < 0 ? bytes.length : next;
      continue;
    }
    const end = at + FRAME_HEADER_BYTES + bytes.readUInt32LE(at + 5);
    if (end > bytes.length) break;
    const payload = bytes.subarray(at + FRAME_HEADER_BYTES, end);
    if (crc32(payload) === bytes.readUInt32LE(at + 9)) {
      frames.push({ type: bytes.toString('latin1', at + 4, at + 5), payload, at });
      whole = end;
    } else {
      damagedAt.push(at);
    }
    at = end;
  }
  const tail = bytes.subarray(whole, at);
  if (!tail.includes(UNWRITTEN) && tail.at(-1) !== 0) return { frames, damagedAt, end: at };
  return { frames, damagedAt: damagedAt.filter(offset => offset < whole), end: whole };
}
