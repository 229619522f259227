import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder, makeFolders, sizeOf } from '../base/disk.js';
import { hasErrno, tolerate, UNWRITABLE } from '../base/errors.js';
import type { ProjectLayout } from '../base/layout.js';
import { takeLock, withLock, type LockMode, type Waiting } from '../base/lock.js';
import type { Frame } from './frames.js';
import { Log } from './log.js';
import { decodeBlock, encodeBlock, type Block } from './object-index.js';
import { Objects } from './objects.js';
import { parseRecord, type LogRecord, type StoreRecord } from './records.js';
import { decodeRun, encodeRuns } from './runs.js';
import { Trees } from './trees.js';

export const blockFrames = (blocks: Block[]): Frame[] => encodeRuns(blocks).map(payload => ({ type: 'B', payload }));
export const recordFrame = (record: LogRecord): Frame => ({ type: 'R', payload: Buffer.from(JSON.stringify(record)) });
export const lostFrame = (block: Block): Frame => ({
  type: 'L',
  payload: encodeBlock({ ...block, table: Buffer.alloc(0) }),
});
export const TIDIED_FRAME: Frame = { type: 'T', payload: Buffer.alloc(0) };

/** Is told of the records in the order of the log. */
export interface RecordIndex {
  restart(): void;
  accept(record: LogRecord): void;
}

/**
 * One process's view of one project's store. Use it inside a transaction, one at a time. What a transaction puts can
 * be read back at once, is committed when it ends, and is given up if it fails.
 */
export class Store {
  readonly objects: Objects;
  readonly trees: Trees;
  readonly log: Log;
  /** In the order in which they first came. */
  readonly records = new Map<string, StoreRecord>();
  /** Pack bytes since the last tidying that came with no snapshot, and so may be needed by none. */
  looseBytes = 0;
  /** Something was deleted since the last tidying. */
  owesPurge = false;

  constructor(
    readonly layout: ProjectLayout,
    private readonly index?: RecordIndex,
    readonly waiting?: Waiting,
  ) {
    this.objects = new Objects(layout.packs);
    this.trees = new Trees(this.objects);
    const reader = {
      restart: () => this.restart(),
      accept: (frame: Frame) => this.accept(frame),
      damaged: () => this.objects.suspect(),
    };
    this.log = new Log(layout.log, reader, waiting);
  }

  /** What it puts stays in memory. A store that does not exist reads as empty, and is not created. */
  async read<T>(task: () => Promise<T> | T): Promise<T> {
    const inMemory = async (): Promise<T> => {
      this.objects.writer.inMemory = true;
      try {
        return await task();
      } finally {
        this.objects.writer.inMemory = false;
        if (this.objects.writer.pending.size > 0) this.giveUp();
      }
    };
    const done = this.exists() && (await this.unlessRemoved(inMemory));
    if (done) return done.result;
    this.log.forget();
    this.restart();
    return inMemory();
  }

  /** Many processes may write at once. */
  async write<T>(task: () => Promise<T> | T): Promise<T> {
    for (;;) {
      await makeFolders(this.layout.packs);
      if (!this.exists()) await this.create();
      const done = await this.unlessRemoved(task);
      if (done) return done.result;
    }
  }

  /** Waits until no other process reads or writes. */
  own<T>(task: () => Promise<T>, waiting = this.waiting): Promise<T> {
    return this.locked('exclusive', task, waiting);
  }

  /** Objects are durable before the log names them, and the log names them before any record that needs them. */
  commit(...records: LogRecord[]): Promise<void> {
    return this.append(records, true);
  }

  /** For more records than a call takes arguments. */
  commitAll(records: LogRecord[]): Promise<void> {
    return this.append(records, true);
  }

  /** For records whose loss in a power cut would lose no file. Any new objects are durable all the same. */
  note(...records: LogRecord[]): Promise<void> {
    return this.append(records, false);
  }

  /** Packs without a log are a damaged store, not a missing one. */
  exists(): boolean {
    return fs.existsSync(this.layout.log) || listFolder(this.layout.packs).length > 0;
  }

  bytesOnDisk(): number {
    return bytesOnDisk(this.layout);
  }

  private async append(records: LogRecord[], durable: boolean): Promise<void> {
    const { objects } = this;
    const blocks = await objects.writer.flush();
    const added = blocks.reduce((sum, block) => sum + block.length, 0);
    const taken = added > 0 && records.findLast(record => record.type === 'snapshot' && !this.records.has(record.id));
    const frames = [
      ...objects.unreported.map(lostFrame),
      ...blockFrames(blocks),
      ...records.map(record => recordFrame(record === taken ? ({ ...record, added } as LogRecord) : record)),
    ];
    if (frames.length > 0) await this.log.append(frames, durable || blocks.length > 0);
    objects.unreported.length = 0;
    objects.writer.pending.clear();
  }

  private async create(): Promise<void> {
    await withLock(
      this.layout.lock,
      'exclusive',
      () => (this.exists() ? undefined : this.log.rewrite([])),
      this.waiting,
    );
  }

  /** Housekeeping removes a store that has no snapshot, and may do so while another process waits for its lock. */
  private async unlessRemoved<T>(task: () => Promise<T> | T): Promise<{ result: T } | undefined> {
    let hasBegun = false;
    try {
      return { result: await this.locked('shared', () => ((hasBegun = true), task())) };
    } catch (error) {
      if (hasBegun || this.exists() || !hasErrno(error, 'ENOENT', 'store-damaged')) throw error;
      return undefined;
    }
  }

  private async locked<T>(mode: LockMode, task: () => Promise<T> | T, waiting = this.waiting): Promise<T> {
    // Housekeeping watches this second lock, and gives way to whoever holds it.
    let wanted: (() => void) | undefined;
    const withdraw = (): void => void (wanted = wanted?.() ?? undefined);
    const announce: Waiting = cause => {
      wanted ??= tolerate([...UNWRITABLE, 'ENOENT'], () => takeLock(this.layout.wantedLock, 'shared'));
      waiting?.(cause);
    };
    try {
      return await withLock(this.layout.lock, mode, () => (withdraw(), this.transact(task)), announce);
    } finally {
      withdraw();
    }
  }

  private async transact<T>(task: () => Promise<T> | T): Promise<T> {
    const { epoch } = this.objects;
    await this.log.refresh();
    // A gc that was cut short may have taken the pack that this process was appending to.
    if (this.objects.epoch !== epoch) this.objects.abandon();
    try {
      const result = await task();
      if (this.objects.writer.pending.size > 0) await this.commit();
      return result;
    } catch (error) {
      this.giveUp();
      throw error;
    } finally {
      this.objects.settle();
      await this.reportLosses();
    }
  }

  private giveUp(): void {
    this.objects.abandon();
    this.trees.forget();
  }

  /** So that no process counts on those objects again. Where that cannot be written, they are found lost anew. */
  private async reportLosses(): Promise<void> {
    try {
      if (this.objects.unreported.length > 0) await this.commit();
    } catch (error) {
      if (!hasErrno(error, ...UNWRITABLE)) throw error;
    }
  }

  private restart(): void {
    this.objects.restart();
    this.trees.forget();
    this.records.clear();
    [this.looseBytes, this.owesPurge] = [0, false];
    this.index?.restart();
  }

  private accept({ type, payload }: Frame): boolean {
    if (type === 'R') return this.acceptRecord(parseRecord(payload));
    if (type === 'T') [this.looseBytes, this.owesPurge] = [0, false];
    if (type === 'L') {
      const place = decodeBlock(payload);
      const block = place && this.objects.index.blockAt(place.pack, place.offset);
      if (block) this.objects.lose(block);
      return place !== undefined;
    }
    const run = type === 'B' ? decodeRun(payload) : undefined;
    if (!run) return type === 'G' || type === 'T';
    this.objects.register(run);
    this.looseBytes += run.length;
    return true;
  }

  private acceptRecord(record: LogRecord | undefined): boolean {
    if (!record) return false;
    if (record.type === 'snapshot' && !this.records.has(record.id)) this.looseBytes -= record.added ?? 0;
    if ('purge' in record || 'deleted' in record) this.owesPurge = true;
    if (record.type === 'drop') this.records.delete(record.id);
    else this.records.set(record.id, record);
    this.index?.accept(record);
    return true;
  }
}

export function bytesOnDisk({ log, packs, cache }: ProjectLayout): number {
  const files = [log, ...[packs, cache].flatMap(folder => listFolder(folder).map(name => join(folder, name)))];
  return files.reduce((sum, path) => sum + sizeOf(path), 0);
}
