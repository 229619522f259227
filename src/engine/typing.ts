// About as long as Codex takes to draw a key.
const PAUSE_MS = 20;

const clock = (): number => Date.now() % 2 ** 30;

/**
 * On two cores a long capture would compete with Codex for the echo of each key, so the engine's thread steps aside.
 */
export class Typing {
  private resumedAt = 0;

  /** `shared` holds the time of the last key. */
  constructor(readonly shared: Int32Array = new Int32Array(new SharedArrayBuffer(4))) {}

  note(): void {
    Atomics.store(this.shared, 0, clock());
  }

  /** Blocks just after a key, but never for more than half of the time. */
  giveWay(): void {
    const [key, now] = [Atomics.load(this.shared, 0), clock()];
    if (now < key || now >= key + PAUSE_MS || Math.abs(now - this.resumedAt) < PAUSE_MS) return;
    Atomics.wait(this.shared, 0, key, key + PAUSE_MS - now);
    this.resumedAt = clock();
  }
}
