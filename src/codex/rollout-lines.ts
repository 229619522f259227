import fs from 'node:fs';
import { createRequire } from 'node:module';
import { readAt } from '../base/disk.js';
import { CodexrError, toCodexrError } from '../base/errors.js';

// Keys are served between two reads, so one read must take well under a millisecond, or a few where it unpacks.
const READ_BYTES = 512 * 1024;
const PACKED_READ_BYTES = 32 * 1024;

/** Codex compresses a rollout that has lain unused, and unpacks it before it writes to it again. */
export const isCompressed = (path: string): boolean => path.endsWith('.zst');

/** Reads a rollout's whole lines, and keeps an unfinished one for later. */
export class RolloutLines {
  private readonly fd: number;
  private readonly buffer: Buffer;
  private readonly unpack: (bytes: Buffer) => Buffer[];
  private position = 0;
  private unfinished: Buffer[] = [];

  /** `left` is how many bytes of text to read at most. */
  constructor(
    path: string,
    private left = Infinity,
    readBytes = READ_BYTES,
  ) {
    this.unpack = isCompressed(path) ? unpacker(path) : bytes => [bytes];
    this.buffer = Buffer.allocUnsafe(isCompressed(path) ? PACKED_READ_BYTES : readBytes);
    this.fd = fs.openSync(path, 'r');
  }

  /** Goes on from that offset. Not for a compressed file, whose offsets are those of its text. */
  seek(position: number): void {
    this.position = position;
  }

  /** False once there is no more. A line is valid only during `accept`. */
  read(accept: (line: Buffer) => void): boolean {
    const bytes = readAt(this.fd, this.buffer, this.position);
    this.position += bytes.length;
    for (const text of this.unpack(bytes)) this.split(text.subarray(0, Math.min(text.length, this.left)), accept);
    return bytes.length === this.buffer.length && this.left > 0;
  }

  close(): void {
    fs.closeSync(this.fd);
  }

  private split(text: Buffer, accept: (line: Buffer) => void): void {
    this.left -= text.length;
    let start = 0;
    for (let stop; (stop = text.indexOf(10, start)) >= 0; start = stop + 1) {
      const line = text.subarray(start, stop);
      accept(this.unfinished.length > 0 ? Buffer.concat([...this.unfinished.splice(0), line]) : line);
    }
    if (start < text.length) this.unfinished.push(Buffer.from(text.subarray(start)));
  }
}

function unpacker(path: string): (bytes: Buffer) => Buffer[] {
  // Few launches need it, and its callers cannot wait for an import.
  const { Decompress } = createRequire(import.meta.url)('fzstd') as typeof import('fzstd');
  const blocks: Buffer[] = [];
  const stream = new Decompress(block => blocks.push(Buffer.from(block)));
  return bytes => {
    try {
      // It keeps what it cannot unpack yet, and the caller's buffer is used again.
      if (bytes.length > 0) stream.push(Uint8Array.from(bytes));
    } catch (cause) {
      throw new CodexrError('codex-failed', `Cannot unpack ${path}: ${toCodexrError(cause).message}`, { path, cause });
    }
    return blocks.splice(0);
  };
}

/** For ids, which need no escapes. Quotes inside a JSON string are escaped, so no text can pass for `key`. */
export function stringAfter(line: Buffer, key: string, from = 0): string {
  const at = line.indexOf(key, from);
  return at < 0 ? '' : line.toString('latin1', at + key.length, line.indexOf('"', at + key.length));
}

/** Codex itself skips a line that a crash cut short. */
export function parseLine<Payload>(line: Buffer): { timestamp: string; type: string; payload: Payload } | undefined {
  try {
    return JSON.parse(line.toString()) as ReturnType<typeof parseLine<Payload>>;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
