import { randomHex } from '../base/random.js';
import fs from 'node:fs';
import { CodexrError, tolerate } from '../base/errors.js';
import { disk, readAt, replaceFile } from '../base/disk.js';
import { decodeFrames, encodeFrame, FRAME_HEADER_BYTES, type Frame } from './frames.js';
import { withLock, type Waiting } from '../base/lock.js';

const GENERATION_BYTES = 8;

interface LogReader {
  /** The log was rewritten: forget everything, all of it follows again. */
  restart(): void;
  /** False if the frame makes no sense, which is damage too. */
  accept(frame: Frame): boolean;
  damaged(): void;
}

/** The append-only file that says what the store holds. Nothing exists until a frame here says so. */
export class Log {
  damagedAt: number[] = [];
  private generation: Buffer = Buffer.of(0);
  private end = 0;

  constructor(
    readonly path: string,
    private readonly reader: LogReader,
    private readonly waiting?: Waiting,
  ) {}

  refresh(): Promise<void> {
    return this.withFile('shared', fd => void this.catchUp(fd));
  }

  /** Without `durable`, the frames become so with the next that are. */
  append(frames: Frame[], durable = true): Promise<void> {
    return this.withFile('exclusive', fd => {
      if (this.catchUp(fd) > this.end) disk.truncate(fd, this.end);
      const bytes = Buffer.concat(frames.map(encodeFrame));
      try {
        disk.write(fd, bytes, this.end);
        if (durable) disk.syncData(fd);
      } catch (error) {
        disk.truncate(fd, this.end);
        throw error;
      }
      this.end += bytes.length;
      for (const frame of frames) this.reader.accept(frame);
    });
  }

  /** The next refresh reads all of it again. */
  forget(): void {
    this.generation = Buffer.of(0);
  }

  /** The caller holds the whole store. */
  rewrite(frames: Frame[]): Promise<void> {
    return replaceFile(this.path, [
      Buffer.concat(
        [{ type: 'G', payload: Buffer.from(randomHex(GENERATION_BYTES), 'hex') }, ...frames].map(encodeFrame),
      ),
    ]);
  }

  private withFile(mode: 'shared' | 'exclusive', task: (fd: number) => void): Promise<void> {
    return withLock(
      `${this.path}.lock`,
      mode,
      () => {
        const fd = tolerate(['ENOENT'], () => fs.openSync(this.path, mode === 'shared' ? 'r' : 'r+'));
        if (fd === undefined) {
          const hint = 'Put it back from a backup, or run `codexr snapshots repair` to start a new one.';
          throw new CodexrError('store-damaged', `The snapshot log ${this.path} is missing`, { path: this.path, hint });
        }
        try {
          task(fd);
        } finally {
          fs.closeSync(fd);
        }
      },
      this.waiting,
    );
  }

  /** Reads what other processes added, and gives the file's size. */
  private catchUp(fd: number): number {
    const { size } = fs.fstatSync(fd);
    const generation = readAt(fd, Buffer.alloc(FRAME_HEADER_BYTES + GENERATION_BYTES), 0);
    if (size < this.end || !generation.equals(this.generation)) {
      this.generation = generation;
      this.end = 0;
      this.damagedAt = generation.length < FRAME_HEADER_BYTES + GENERATION_BYTES ? [0] : [];
      this.reader.restart();
    }
    const { frames, damagedAt, end } = decodeFrames(readAt(fd, Buffer.allocUnsafe(size - this.end), this.end));
    for (const frame of frames) if (!this.reader.accept(frame)) damagedAt.push(frame.at!);
    for (const at of damagedAt) this.damagedAt.push(this.end + at);
    if (damagedAt.length > 0) this.reader.damaged();
    this.end += end;
    return size;
  }
}
