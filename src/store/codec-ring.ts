import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { compress, decompress } from './codec.js';

export const RING_SLOTS = 16;
export const SLOT_BYTES: number = 128 * 1024;

const TASKS = { compress, decompress };
export type Task = keyof typeof TASKS;

const [FREE, QUEUED, CLAIMED, DONE, GIVEN_UP] = [0, 1, 2, 3, 4];
// Each slot has these words, and after all slots comes a count of submissions, on which the second thread sleeps.
const [STATE, IS_COMPRESS, LENGTH, WORDS] = [0, 1, 2, 3];
const SUBMISSIONS = RING_SLOTS * WORDS;
const HEADER_BYTES = (SUBMISSIONS + 1) * 4;
// A thread that died with a slot in its hands never finishes it.
const PATIENCE_MS = 2000;
// A restore saves, reads back and unpacks in a row, and a thread takes as long to start as 200 blocks do.
const LINGER_MS = 300;

let idle: { ring: CodecRing; timer: NodeJS.Timeout } | undefined;

/** `copy` moves shared memory a byte at a time, and `fill` all at once. */
export function copyInto(target: Buffer, bytes: Buffer, at = 0): Buffer {
  const filled = target.subarray(0, at + bytes.length);
  return bytes.length > 0 ? filled.fill(bytes, at) : filled;
}

export interface Ticket {
  slot: number;
  task: Task;
  input: Buffer;
}

/**
 * Shares out compression between this thread and a second one, through memory that both see. Handing a block to
 * Node's thread pool costs half as much as compressing it. Here, whichever thread is free takes the next block.
 */
export class CodecRing {
  private readonly words: Int32Array;
  private worker: Worker | undefined;

  constructor(private readonly memory = new SharedArrayBuffer(HEADER_BYTES + RING_SLOTS * SLOT_BYTES)) {
    this.words = new Int32Array(memory, 0, SUBMISSIONS + 1);
  }

  /** Without the second thread this one does it all, with the same result. */
  static open(): CodecRing {
    const lingering = idle?.ring;
    clearTimeout(idle?.timer);
    idle = undefined;
    if (lingering) return lingering;
    const ring = new CodecRing();
    const entry = createRequire(import.meta.url).resolve('#codec-worker');
    const resourceLimits = { maxYoungGenerationSizeMb: 1 };
    ring.worker = new Worker(entry, { workerData: ring.memory, execArgv: [], resourceLimits });
    ring.worker.on('error', () => undefined).unref();
    return ring;
  }

  /** `input` must stay as it is until the ticket is released. */
  submit(task: Task, input: Buffer): Ticket {
    const { words } = this;
    let slot = input.length > SLOT_BYTES ? -1 : RING_SLOTS - 1;
    while (slot >= 0 && Atomics.load(words, slot * WORDS + STATE) !== FREE) slot--;
    if (slot < 0) return { slot, task, input };
    copyInto(this.bytesOf(slot, SLOT_BYTES), input);
    words[slot * WORDS + IS_COMPRESS] = Number(task === 'compress');
    words[slot * WORDS + LENGTH] = input.length;
    Atomics.store(words, slot * WORDS + STATE, QUEUED);
    Atomics.add(words, SUBMISSIONS, 1);
    Atomics.notify(words, SUBMISSIONS);
    return { slot, task, input };
  }

  /** The result, which lasts until `release`. While the other thread is on it, this one does others. */
  resultOf({ slot, task, input }: Ticket): Buffer | undefined {
    if (slot < 0) return TASKS[task](input);
    const [{ words }, at] = [this, slot * WORDS + STATE];
    this.work(slot);
    while (Atomics.load(words, at) === CLAIMED)
      if (!this.workOnAny() && Atomics.wait(words, at, CLAIMED, PATIENCE_MS) === 'timed-out') break;
    return Atomics.load(words, at) === DONE ? this.bytesOf(slot, words[slot * WORDS + LENGTH]!) : TASKS[task](input);
  }

  /** A slot that the other thread is still on stays out of use. */
  release({ slot }: Ticket): void {
    for (const state of slot < 0 ? [] : [QUEUED, DONE, GIVEN_UP])
      Atomics.compareExchange(this.words, slot * WORDS + STATE, state, FREE);
  }

  /** The second thread's whole life. */
  serve(): never {
    for (;;) {
      const submissions = Atomics.load(this.words, SUBMISSIONS);
      if (!this.workOnAny()) Atomics.wait(this.words, SUBMISSIONS, submissions);
    }
  }

  /** The next `open` may get this one again. */
  close(): void {
    const isClear = Array.from({ length: RING_SLOTS }).every((_, slot) => this.words[slot * WORDS + STATE] === FREE);
    if (idle || !isClear) return void this.worker?.terminate();
    const end = (): void => {
      idle = undefined;
      void this.worker?.terminate();
    };
    idle = { ring: this, timer: setTimeout(end, LINGER_MS).unref() };
  }

  private workOnAny(): boolean {
    for (let slot = RING_SLOTS - 1; slot >= 0; slot--) if (this.work(slot)) return true;
    return false;
  }

  /** False if the slot holds nothing to do, or the other thread has it. */
  private work(slot: number): boolean {
    const [{ words }, at] = [this, slot * WORDS];
    if (Atomics.compareExchange(words, at + STATE, QUEUED, CLAIMED) !== QUEUED) return false;
    const output = TASKS[words[at + IS_COMPRESS] ? 'compress' : 'decompress'](this.bytesOf(slot, words[at + LENGTH]!));
    const fits = output !== undefined && output.length <= SLOT_BYTES;
    if (fits) words[at + LENGTH] = copyInto(this.bytesOf(slot, SLOT_BYTES), output).length;
    Atomics.store(words, at + STATE, fits ? DONE : GIVEN_UP);
    Atomics.notify(words, at + STATE);
    return true;
  }

  private bytesOf(slot: number, length: number): Buffer {
    return Buffer.from(this.memory, HEADER_BYTES + slot * SLOT_BYTES, length);
  }
}
