import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { compress } from './codec.js';

export const RING_SLOTS = 16;
export const SLOT_BYTES: number = 128 * 1024;

const [FREE, QUEUED, CLAIMED, DONE, GIVEN_UP] = [0, 1, 2, 3, 4];
// Each slot has these words. After all slots come a count of submissions, on which the second thread sleeps, and a flag.
const [STATE, LENGTH, WORDS] = [0, 1, 2];
const [SUBMISSIONS, IS_CLOSED] = [RING_SLOTS * WORDS, RING_SLOTS * WORDS + 1];
const HEADER_BYTES = (IS_CLOSED + 1) * 4;
// Waking the other thread costs a quarter of what a block does.
const BLOCKS_A_WAKING = 4;
// A thread that died with a slot in its hands never finishes it.
const PATIENCE_MS = 2000;

/** `copy` moves shared memory a byte at a time, and `fill` all at once. */
export function copyInto(target: Buffer, bytes: Buffer, at = 0): Buffer {
  const filled = target.subarray(0, at + bytes.length);
  return bytes.length > 0 ? filled.fill(bytes, at) : filled;
}

export interface Ticket {
  slot: number;
  input: Buffer;
}

/**
 * Shares out compression between this thread and a second one, through memory that both see. Handing a block to
 * Node's thread pool costs half as much as compressing it. Here, whichever thread is free takes the next block.
 */
export class CodecRing {
  private readonly words: Int32Array;
  private submitted = 0;

  constructor(private readonly memory = new SharedArrayBuffer(HEADER_BYTES + RING_SLOTS * SLOT_BYTES)) {
    this.words = new Int32Array(memory, 0, IS_CLOSED + 1);
  }

  /** Without the second thread this one does it all, with the same result. */
  static open(): CodecRing {
    const ring = new CodecRing();
    const entry = createRequire(import.meta.url).resolve('#codec-worker');
    const resourceLimits = { maxYoungGenerationSizeMb: 1 };
    new Worker(entry, { workerData: ring.memory, execArgv: [], resourceLimits }).on('error', () => undefined).unref();
    return ring;
  }

  /** `input` must stay as it is until the ticket is released. */
  submit(input: Buffer): Ticket {
    const { words } = this;
    let slot = input.length > SLOT_BYTES ? -1 : RING_SLOTS - 1;
    while (slot >= 0 && Atomics.load(words, slot * WORDS + STATE) !== FREE) slot--;
    if (slot < 0) return { slot, input };
    copyInto(this.bytesOf(slot, SLOT_BYTES), input);
    words[slot * WORDS + LENGTH] = input.length;
    Atomics.store(words, slot * WORDS + STATE, QUEUED);
    if (++this.submitted % BLOCKS_A_WAKING === 0) this.wake();
    return { slot, input };
  }

  /** The result, which lasts until `release`. While the other thread is on it, this one does others. */
  resultOf({ slot, input }: Ticket): Buffer {
    if (slot < 0) return compress(input);
    const [{ words }, at] = [this, slot * WORDS + STATE];
    this.work(slot);
    while (Atomics.load(words, at) === CLAIMED)
      if (!this.workOnAny() && Atomics.wait(words, at, CLAIMED, PATIENCE_MS) === 'timed-out') break;
    return Atomics.load(words, at) === DONE ? this.bytesOf(slot, words[slot * WORDS + LENGTH]!) : compress(input);
  }

  /** A slot that the other thread is still on stays out of use. */
  release({ slot }: Ticket): void {
    for (const state of slot < 0 ? [] : [QUEUED, DONE, GIVEN_UP])
      Atomics.compareExchange(this.words, slot * WORDS + STATE, state, FREE);
  }

  /** The second thread's whole life. */
  serve(): void {
    for (;;) {
      const submissions = Atomics.load(this.words, SUBMISSIONS);
      if (Atomics.load(this.words, IS_CLOSED)) return;
      if (!this.workOnAny()) Atomics.wait(this.words, SUBMISSIONS, submissions);
    }
  }

  /** The second thread ends by itself, and so never in the middle of a native call. */
  close(): void {
    Atomics.store(this.words, IS_CLOSED, 1);
    this.wake();
  }

  private wake(): void {
    Atomics.add(this.words, SUBMISSIONS, 1);
    Atomics.notify(this.words, SUBMISSIONS);
  }

  private workOnAny(): boolean {
    for (let slot = RING_SLOTS - 1; slot >= 0; slot--) if (this.work(slot)) return true;
    return false;
  }

  /** False if the slot holds nothing to do, or the other thread has it. */
  private work(slot: number): boolean {
    const [{ words }, at] = [this, slot * WORDS];
    if (Atomics.compareExchange(words, at + STATE, QUEUED, CLAIMED) !== QUEUED) return false;
    const output = compress(this.bytesOf(slot, words[at + LENGTH]!));
    const fits = output.length <= SLOT_BYTES;
    if (fits) words[at + LENGTH] = copyInto(this.bytesOf(slot, SLOT_BYTES), output).length;
    // Frees it now. The second thread makes too little other garbage to be collected often.
    (output.buffer as ArrayBuffer).transfer(0);
    Atomics.store(words, at + STATE, fits ? DONE : GIVEN_UP);
    Atomics.notify(words, at + STATE);
    return true;
  }

  private bytesOf(slot: number, length: number): Buffer {
    return Buffer.from(this.memory, HEADER_BYTES + slot * SLOT_BYTES, length);
  }
}
