import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { CodexrError, MISSING, tolerate } from '../base/errors.js';
import { listFolder, makeFolders, replaceFile, syncPath } from '../base/disk.js';
import type { Frame } from './frames.js';
import { FORMAT_VERSION, type Layout } from '../base/layout.js';
import { withLock } from '../base/lock.js';
import { Log } from './log.js';
import { decodeBlock, encodeBlock, type Block } from './object-index.js';
import { Objects } from './objects.js';
import type { LogRecord, Restore, Snapshot, StoreRecord } from './records.js';
import { Trees } from './trees.js';

export const blockFrame = (block: Block): Frame => ({ type: 'B', payload: encodeBlock(block) });
export const recordFrame = (record: LogRecord): Frame => ({ type: 'R', payload: Buffer.from(JSON.stringify(record)) });
const lostFrame = (block: Block): Frame => ({ type: 'L', payload: encodeBlock({ ...block, table: Buffer.alloc(0) }) });

/** One process's view of the store. Use it inside `read`, `write` or `own`, one call at a time. */
export class Store {
  readonly objects: Objects;
  readonly trees: Trees;
  readonly log: Log;
  /** Both in the order in which they were taken. */
  readonly snapshots = new Map<string, Snapshot>();
  readonly restores = new Map<string, Restore>();

  constructor(readonly layout: Layout) {
    this.objects = new Objects(layout.packs);
    this.trees = new Trees(this.objects);
    this.log = new Log(layout.log, { restart: () => this.restart(), accept: frame => this.accept(frame) });
  }

  /** A store that does not exist reads as empty, and is not created. */
  async read<T>(task: () => Promise<T> | T): Promise<T> {
    if (this.exists()) return this.locked('shared', task);
    this.restart();
    return task();
  }

  /** Many processes may write at once. */
  async write<T>(task: () => Promise<T> | T): Promise<T> {
    if (!this.exists()) await this.create();
    return this.locked('shared', task);
  }

  /** Waits until no other process reads or writes. */
  own<T>(task: () => Promise<T>): Promise<T> {
    return this.locked('exclusive', task);
  }

  /** Objects are durable before the log names them, and the log names them before any record that needs them. */
  async commit(...records: LogRecord[]): Promise<void> {
    const blocks = await this.objects.writer.flush();
    const frames = [
      ...this.objects.unreported.splice(0).map(lostFrame),
      ...blocks.map(blockFrame),
      ...records.map(recordFrame),
    ];
    if (frames.length > 0) await this.log.append(frames);
    this.objects.committed();
  }

  records(): StoreRecord[] {
    return [...this.snapshots.values(), ...this.restores.values()];
  }

  exists(): boolean {
    const format = tolerate(MISSING, () => fs.readFileSync(this.layout.format, 'utf8'));
    if (format === undefined) return false;
    const version = Number(/^codexr-store (\d+)\s*$/.exec(format)?.[1]);
    if (version === FORMAT_VERSION) return true;
    const path = this.layout.format;
    if (!(version > FORMAT_VERSION))
      throw new CodexrError('store-damaged', `${path} does not name a store format`, { path });
    const message = `The snapshot store has format ${version}, newer than the ${FORMAT_VERSION} that this codexr reads`;
    throw new CodexrError('store-newer', message, { path, hint: 'Upgrade codexr.' });
  }

  bytesOnDisk(): number {
    const { log, packs, cache } = this.layout;
    const files = [log, ...[packs, cache].flatMap(folder => listFolder(folder).map(name => join(folder, name)))];
    return files.reduce((sum, path) => sum + (tolerate(MISSING, () => fs.statSync(path).size) ?? 0), 0);
  }

  private async create(): Promise<void> {
    await makeFolders(this.layout.packs);
    await withLock(this.layout.lock, 'exclusive', async () => {
      if (this.exists()) return;
      if (!fs.existsSync(this.layout.log)) await this.log.rewrite([]);
      // The hook channel may have made these folders, without a sync.
      for (const folder of [dirname(this.layout.root), dirname(dirname(this.layout.root))]) await syncPath(folder);
      await replaceFile(this.layout.format, [Buffer.from(`codexr-store ${FORMAT_VERSION}\n`)]);
    });
  }

  private locked<T>(mode: 'shared' | 'exclusive', task: () => Promise<T> | T): Promise<T> {
    return withLock(this.layout.lock, mode, async () => {
      await this.log.refresh();
      try {
        const result = await task();
        await this.commit();
        return result;
      } catch (error) {
        this.objects.abandon();
        this.trees.forget();
        if (this.objects.unreported.length > 0) await this.commit();
        throw error;
      } finally {
        this.objects.settle();
      }
    });
  }

  private restart(): void {
    this.objects.restart();
    this.trees.forget();
    this.snapshots.clear();
    this.restores.clear();
  }

  private accept({ type, payload }: Frame): void {
    if (type === 'B') this.objects.register(decodeBlock(payload));
    if (type === 'L') {
      const { pack, offset } = decodeBlock(payload);
      const block = this.objects.index.blocks.find(block => block.offset === offset && block.pack === pack);
      if (block) this.objects.lose(block);
    }
    if (type !== 'R') return;
    const record = JSON.parse(payload.toString()) as LogRecord;
    if (record.type === 'snapshot') this.snapshots.set(record.id, record);
    else if (record.type === 'restore') this.restores.set(record.id, record);
    else if (!this.snapshots.delete(record.id)) this.restores.delete(record.id);
  }
}
