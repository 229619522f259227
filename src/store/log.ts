import { randomHex } from '../base/random.js';
import fs from 'node:fs';
import { CodexrError, tolerate } from '../base/errors.js';
import { disk, readAt, replaceFile } from '../base/disk.js';
import { decodeFrames, encodeFrame, FRAME_HEADER_BYTES, type Frame } from './frames.js';
import { withLock, type Waiting } from '../base/lock.js';
import { readMark, writeMark } from './log-mark.js';

const GENERATION_BYTES = 8;
const FIRST_FRAME_BYTES = FRAME_HEADER_BYTES + GENERATION_BYTES;
/**
 * Stand where the log was found cut short, so that the loss is known until it is repaired. No reader accepts the
 * first, which makes it damage. The second says that only the last write went.
 */
const [GAP, LAST_WRITE_GONE] = ['X', 'C'];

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
  /** A last write is gone though it had been synced. That harms nothing else, so only `repair` speaks of it. */
  lacksWrite = false;
  private generation: Buffer = Buffer.of(0);
  private end = 0;
  /** The type of the frame that has yet to record a cut. */
  private cut: string | undefined;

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
      const gap = this.cut ? [{ type: this.cut, payload: Buffer.alloc(0) }] : [];
      const bytes = Buffer.concat([...gap, ...frames].map(encodeFrame));
      try {
        disk.write(fd, bytes, this.end);
        if (durable) disk.syncData(fd);
      } catch (error) {
        disk.truncate(fd, this.end);
        throw error;
      }
      if (durable) writeMark(this.path, this.generation, { start: this.end, end: this.end + bytes.length });
      this.end += bytes.length;
      this.cut = undefined;
      for (const frame of frames) this.reader.accept(frame);
    });
  }

  /** The next refresh reads all of it again. */
  forget(): void {
    this.generation = Buffer.of(0);
  }

  /** The caller holds the whole store. */
  async rewrite(frames: Frame[]): Promise<void> {
    const first = encodeFrame({ type: 'G', payload: Buffer.from(randomHex(GENERATION_BYTES), 'hex') });
    const bytes = Buffer.concat([first, ...frames.map(encodeFrame)]);
    await replaceFile(this.path, [bytes]);
    writeMark(this.path, first, { start: bytes.length, end: bytes.length });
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
    const generation = readAt(fd, Buffer.alloc(FIRST_FRAME_BYTES), 0);
    const isAnew = size < this.end || !generation.equals(this.generation);
    if (isAnew) {
      [this.generation, this.end, this.damagedAt, this.cut, this.lacksWrite] = [generation, 0, [], undefined, false];
      this.reader.restart();
    }
    const { frames, damagedAt, end } = decodeFrames(readAt(fd, Buffer.allocUnsafe(size - this.end), this.end));
    for (const frame of frames) {
      if (frame.type === LAST_WRITE_GONE) this.lacksWrite = true;
      else if (!this.reader.accept(frame)) damagedAt.push(frame.at!);
    }
    if (isAnew) {
      // The first frame comes by a rename, so it is never a torn write.
      const mark = readMark(this.path, generation) ?? { start: FIRST_FRAME_BYTES, end: FIRST_FRAME_BYTES };
      if (end < mark.end) [this.cut, this.lacksWrite] = [end < mark.start ? GAP : LAST_WRITE_GONE, true];
      if (this.cut === GAP) damagedAt.push(end);
    }
    for (const at of damagedAt) this.damagedAt.push(this.end + at);
    if (damagedAt.length > 0) this.reader.damaged();
    this.end += end;
    return size;
  }
}
