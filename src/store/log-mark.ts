import fs from 'node:fs';
import { MISSING, tolerate, UNWRITABLE } from '../base/errors.js';
import { decodeFrames, encodeFrame } from './frames.js';

const OFFSET_BYTES = 6;
const IN_VAIN = [...MISSING, ...UNWRITABLE, 'EISDIR', 'EIO'];

/**
 * Where the log's latest durable write lies. A log that was cut short looks whole, and only this tells. It is
 * written after the log's sync and never synced itself, so it may lag but cannot lead.
 */
export interface Mark {
  start: number;
  end: number;
}

export function writeMark(log: string, generation: Buffer, { start, end }: Mark): void {
  const payload = Buffer.concat([Buffer.alloc(2 * OFFSET_BYTES), generation]);
  payload.writeUIntLE(start, 0, OFFSET_BYTES);
  payload.writeUIntLE(end, OFFSET_BYTES, OFFSET_BYTES);
  // In place: truncating a file makes some file systems flush it.
  tolerate(IN_VAIN, () => {
    const fd = fs.openSync(`${log}.mark`, fs.constants.O_WRONLY | fs.constants.O_CREAT, 0o600);
    try {
      fs.writeSync(fd, encodeFrame({ type: 'M', payload }));
    } finally {
      fs.closeSync(fd);
    }
  });
}

/** Undefined if it is missing, damaged, or from before the log was rewritten. */
export function readMark(log: string, generation: Buffer): Mark | undefined {
  const bytes = tolerate(IN_VAIN, () => fs.readFileSync(`${log}.mark`));
  const payload = bytes && decodeFrames(bytes).frames[0]?.payload;
  if (!payload?.subarray(2 * OFFSET_BYTES).equals(generation) || generation.length === 0) return undefined;
  return { start: payload.readUIntLE(0, OFFSET_BYTES), end: payload.readUIntLE(OFFSET_BYTES, OFFSET_BYTES) };
}
