import type { Stats } from 'node:fs';
import { toCodexrError } from '../base/errors.js';
import { nameOf, parentOf, type BytePath } from '../base/paths.js';
import type { Pace, Progress } from '../base/progress.js';
import { WHOLE_FILE_BYTES } from '../store/content.js';
import { fromSpec, toSpec, type Entry, type UnknownEntry } from '../store/entry.js';
import type { Store } from '../store/store.js';
import type { Candidate } from './budget.js';
import { databaseOfSidecar } from './databases.js';
import type { Model } from './model.js';
import { settle, unknownAt } from './pass.js';
import { newReading, readFileEntry, type Reading } from './read-entry.js';
import type { Limits } from './scope.js';
import { stampAt, stampOf, statOf } from './stat.js';

// A commit's few objects are saved at once. A clone's or a first capture's many are bulk.
const FEW_OBJECTS = 256;
const MEGABYTE = 1024 * 1024;

/** Reads files into the store, and their entries into the model. */
export class Saver {
  /** What the next process would have to read again, given the cache on disk. */
  uncachedChunks = 0;
  /** The long file whose reading gave way to other work. */
  private interrupted: { key: string; reading: Reading } | undefined;

  constructor(
    private readonly store: Store,
    private readonly limits: Limits,
    private readonly progress?: Progress,
  ) {}

  /** Leaves bulk pending. Gives the databases that were written to meanwhile, which are unknown until read again. */
  async save(model: Model, files: Candidate[]): Promise<BytePath[]> {
    const objects = files.filter(({ folder }) => folder.rules.git === 'objects').length;
    const databases = new Map<BytePath, string | undefined>();
    const watchDatabase = (path: BytePath, stat = statOf(path)): void =>
      void (databases.has(path) || databases.set(path, stat && stampOf(stat)));
    for (const [done, { folder, name, item, size }] of files.entries()) {
      const path = model.stamps.paths[item.slot]!;
      if (size > this.limits.bulkBytes || (folder.rules.git === 'objects' && objects > FEW_OBJECTS)) {
        model.set(folder, item, toSpec(unknownAt(path, 'pending')));
        continue;
      }
      this.progress?.('Saving files', done, files.length);
      const owner = databaseOfSidecar(path);
      if (owner) watchDatabase(owner);
      const [reading, moment] = [newReading(), Date.now()];
      const { entry, stat } = await readFileEntry(path, this.store.objects, reading);
      if (reading.isDatabase) watchDatabase(path, stat);
      this.record(model, { folder, name, item, size }, entry, stat, moment);
      // A long capture that is cut off then leaves work that the next one can use.
      if (this.store.objects.writer.overdue) await this.store.commit();
    }
    const unsettled = [...databases].flatMap(([path, stamp]) => (stampAt(path) === stamp ? [] : [path]));
    return unsettled.filter(path => this.unsettle(model, path));
  }

  /** Saves the pending files that are `wanted`, smallest first. `pace` may end it, and the next call goes on. */
  async saveBulk(model: Model, wanted: (path: BytePath) => boolean, pace?: Pace): Promise<BytePath[]> {
    const files = [...model.tally.pending].filter(wanted).map(path => {
      const [folder, name] = [model.folderAt(parentOf(path))!, nameOf(path)];
      const item = folder.items.get(name)!;
      const was = fromSpec(item.spec) as UnknownEntry;
      return { path, folder, name, item, was, size: parseInt(was.stamp ?? '0', 10) };
    });
    const total = Math.ceil(files.reduce((sum, { size }) => sum + size, 0) / MEGABYTE);
    const unsettled: BytePath[] = [];
    let done = 0;
    for (const file of files.sort((a, b) => a.size - b.size)) {
      const { path, item, was } = file;
      if (file.size > this.limits.bulkBytes && !this.store.objects.writer.hasRoomFor(file.size)) {
        model.set(file.folder, item, toSpec({ ...was, reason: 'no-room' }));
        continue;
      }
      const key = [path, stampAt(path), statOf(path)?.ctimeMs, this.store.objects.epoch].join();
      const reading = this.resumable(key) ?? newReading();
      this.interrupted = { key, reading };
      const moment = Date.now();
      const { entry, stat } = await readFileEntry(path, this.store.objects, reading, async () => {
        this.progress?.('Saving large files (MB)', Math.floor((done + reading.size) / MEGABYTE), total);
        if (this.store.objects.writer.overdue) await this.store.commit().catch(rethrow);
        await pace?.();
      });
      this.record(model, file, entry, stat, moment);
      this.interrupted = undefined;
      done += file.size;
      // Its sidecars were read when it was found pending, and belong to that moment.
      if (reading.isDatabase && stampAt(path) !== was.stamp && this.unsettle(model, path)) unsettled.push(path);
    }
    return unsettled;
  }

  private resumable(key: string): Reading | undefined {
    const { interrupted, store } = this;
    const isWhole = interrupted?.key === key && interrupted.reading.chunks.every(chunk => store.objects.has(chunk));
    return isWhole ? interrupted.reading : undefined;
  }

  private record(model: Model, file: Candidate, entry: Entry, stat: Stats | undefined, moment: number): void {
    const { folder, name, item, size } = file;
    const path = model.stamps.paths[item.slot]!;
    this.uncachedChunks += 1 + Math.floor(size / WHOLE_FILE_BYTES);
    if (!stat)
      return settle(model, folder, name, path, entry.kind === 'unknown' ? unknownAt(path, entry.reason) : entry);
    model.set(folder, item, toSpec(entry));
    model.stamps.set(item.slot, stat, moment);
  }

  private unsettle(model: Model, path: BytePath): boolean {
    const folder = model.folderAt(parentOf(path));
    if (folder?.items.get(nameOf(path))?.spec[0] !== 'f') return false;
    settle(model, folder, nameOf(path), path, unknownAt(path, 'unsettled'));
    return true;
  }
}

/** A failure of the store must not pass for a file that cannot be read. */
const rethrow = (error: unknown): Promise<never> => Promise.reject(toCodexrError(error));
