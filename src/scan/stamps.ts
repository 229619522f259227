import type { Stats } from 'node:fs';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { BytePath } from '../base/paths.js';
import { StampTrust } from './clocks.js';
import { isGitObject } from './scope.js';
import { statOf } from './stat.js';

export const STAMP_WORDS = 4;
// Below these a second thread saves less than it costs: in time to start, and in memory.
const HELPER_FROM_SLOTS = { once: 30_000, often: 2000 };
const SLOTS_PER_CLAIM = 128;
// One message with all paths would be in memory three times over.
const PATHS_A_MESSAGE = 1000;
// A helper that died inside a claim never reports it.
const HELPER_PATIENCE_MS = 2000;

export interface SweepJob {
  values: Float64Array;
  /** [next claim, finished claims] */
  progress: Int32Array;
  /** One flag a slot. */
  changed: Uint8Array;
}

function stampMatches(values: Float64Array, slot: number, stat: Stats): boolean {
  const at = slot * STAMP_WORDS;
  return (
    values[at] === stat.ctimeMs &&
    values[at + 1] === stat.mtimeMs &&
    values[at + 2] === stat.size &&
    values[at + 3] === stat.ino
  );
}

/** Both threads run this, claiming slots until none is left. */
export function sweepShare(paths: BytePath[], { values, progress, changed }: SweepJob): void {
  for (;;) {
    const start = Atomics.add(progress, 0, 1) * SLOTS_PER_CLAIM;
    if (start >= changed.length) return;
    for (let slot = start; slot < Math.min(start + SLOTS_PER_CLAIM, changed.length); slot++) {
      const path = paths[slot];
      if (!path) continue;
      const stat = statOf(path);
      if (!stat || !stampMatches(values, slot, stat)) changed[slot] = 1;
    }
    Atomics.add(progress, 1, 1);
    Atomics.notify(progress, 1);
  }
}

/** The size, times and inode that each scanned path had, in memory that a second thread can sweep. */
export class Stamps {
  values: Float64Array;
  readonly free: number[];
  /** Files with more than one name: a write through another name reaches no watcher of ours. */
  readonly linked: Set<number>;
  private helper: { worker: Worker; unsent: Set<number> } | undefined;
  private readonly trust = new StampTrust();

  /** A free slot has no path. */
  constructor(
    readonly paths: BytePath[] = [],
    { values, free = [], linked = [] }: { values?: Uint8Array; free?: number[]; linked?: number[] } = {},
  ) {
    this.values = sharedValues(paths.length + 1024);
    if (values) new Uint8Array(this.values.buffer).set(values);
    [this.free, this.linked] = [free, new Set(linked)];
  }

  add(path: BytePath): number {
    const slot = this.free.pop() ?? this.paths.length;
    if (slot * STAMP_WORDS === this.values.length) {
      const values = sharedValues(slot * 2);
      values.set(this.values);
      this.values = values;
    }
    this.paths[slot] = path;
    this.values.fill(NaN, slot * STAMP_WORDS, (slot + 1) * STAMP_WORDS);
    this.helper?.unsent.add(slot);
    return slot;
  }

  remove(slot: number): void {
    this.paths[slot] = '';
    this.linked.delete(slot);
    this.trust.forget(slot);
    this.free.push(slot);
    this.helper?.unsent.add(slot);
  }

  /** `moment` is no later than the stat. */
  set(slot: number, stat: Stats, moment: number): void {
    const at = slot * STAMP_WORDS;
    this.values[at] = this.trust.trusts(slot, this.paths[slot]!, stat, moment) ? stat.ctimeMs : NaN;
    this.values[at + 1] = stat.mtimeMs;
    this.values[at + 2] = stat.size;
    this.values[at + 3] = stat.ino;
    // A local clone shares all of git's objects, which nothing writes in place.
    if (stat.nlink > 1 && stat.isFile() && !isGitObject(this.paths[slot]!)) this.linked.add(slot);
    else this.linked.delete(slot);
  }

  distrust(slot: number): void {
    this.values[slot * STAMP_WORDS] = NaN;
  }

  matches(slot: number, stat: Stats): boolean {
    return stampMatches(this.values, slot, stat);
  }

  sameInode(slot: number, stat: Stats): boolean {
    return this.inodeAt(slot) === stat.ino;
  }

  inodeAt(slot: number): number {
    return this.values[slot * STAMP_WORDS + 3]!;
  }

  changedLinks(): BytePath[] {
    const changed = [...this.linked].filter(slot => {
      const stat = statOf(this.paths[slot]!);
      return !stat || !this.matches(slot, stat);
    });
    return changed.map(slot => this.paths[slot]!);
  }

  /** Stats every path, and gives those that differ. */
  sweep(): BytePath[] {
    const job: SweepJob = {
      values: this.values,
      progress: new Int32Array(new SharedArrayBuffer(8)),
      changed: new Uint8Array(new SharedArrayBuffer(this.paths.length)),
    };
    this.tellHelper(job);
    sweepShare(this.paths, job);
    const claims = Math.ceil(this.paths.length / SLOTS_PER_CLAIM);
    for (let done; (done = Atomics.load(job.progress, 1)) < claims;) {
      if (Atomics.wait(job.progress, 1, done, HELPER_PATIENCE_MS) !== 'timed-out') continue;
      this.close();
      return this.sweep();
    }
    const changed: BytePath[] = [];
    for (let slot = -1; (slot = job.changed.indexOf(1, slot + 1)) >= 0;) changed.push(this.paths[slot]!);
    return changed;
  }

  startHelper(sweeps: 'once' | 'often'): void {
    if (this.helper || this.paths.length < HELPER_FROM_SLOTS[sweeps]) return;
    const entry = createRequire(import.meta.url).resolve('#sweep-worker');
    const worker = new Worker(entry, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 2 } });
    for (let at = 0; at < this.paths.length; at += PATHS_A_MESSAGE)
      worker.postMessage(this.paths.slice(at, at + PATHS_A_MESSAGE).join('\0'));
    // Without the helper this thread sweeps alone, with the same result.
    worker.on('error', () => this.close()).unref();
    this.helper = { worker, unsent: new Set() };
  }

  close(): void {
    void this.helper?.worker.terminate();
    this.helper = undefined;
  }

  private tellHelper(job: SweepJob): void {
    if (!this.helper) return;
    const slots = [...this.helper.unsent];
    this.helper.unsent.clear();
    this.helper.worker.postMessage({ slots, paths: slots.map(slot => this.paths[slot]), job });
  }
}

const sharedValues = (slots: number): Float64Array => new Float64Array(new SharedArrayBuffer(slots * STAMP_WORDS * 8));
