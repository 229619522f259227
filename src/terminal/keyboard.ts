import { KeyDecoder, type Key } from './keys.js';

/** A task holds the key, and every key behind it, until the task ends. */
export type Route = 'forward' | 'drop' | (() => Promise<void>);

export interface KeyRoutes {
  forward(bytes: Buffer): void;
  route(key: Key, next: Key | undefined): Route;
  failed(error: unknown): void;
}

/** Delivers each key exactly once and in order: to the program, or to whoever has taken the keyboard. */
export class Keyboard {
  /** While keys are held, a key for which this returns true has been dealt with. */
  intercept: ((key: Key) => boolean) | undefined;
  private readonly decoder = new KeyDecoder();
  private queue: Key[] = [];
  /** Keys on their way to the program. Those of one read go in one write. */
  private outgoing = '';
  private holds = 0;
  private taker: ((key: Key) => void) | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly routes: KeyRoutes) {}

  receive(bytes: Buffer): void {
    clearTimeout(this.timer);
    this.enqueue(this.decoder.push(bytes));
    const { patience } = this.decoder;
    if (patience !== undefined) this.timer = setTimeout(() => this.enqueue(this.decoder.flush()), patience);
  }

  /** Gives all keys, those typed ahead included, to `taker` until the returned function is called. */
  take(taker: (key: Key) => void): () => void {
    this.taker = taker;
    queueMicrotask(() => this.dispatch());
    return () => {
      this.taker = undefined;
      queueMicrotask(() => this.dispatch());
    };
  }

  /** Passes on a key that was held back, behind all that came before it. */
  send(key: Key): void {
    this.outgoing += key.bytes;
    this.flush();
  }

  /** Keys wait while `task` runs. */
  hold(task: () => Promise<void>): void {
    this.holds++;
    void task()
      .catch((error: unknown) => this.routes.failed(error))
      .finally(() => {
        this.holds--;
        this.dispatch();
      });
  }

  private enqueue(keys: Key[]): void {
    for (const key of keys) {
      const diverted = this.holds > 0 || this.taker !== undefined;
      // The program is waiting for the terminal's answers, whatever we are doing.
      if (diverted && key.name === 'report') this.routes.forward(Buffer.from(key.bytes, 'latin1'));
      else if (!diverted || this.taker || !this.intercept?.(key)) this.queue.push(key);
    }
    this.dispatch();
  }

  private dispatch(): void {
    let at = 0;
    let task: (() => Promise<void>) | undefined;
    while (!task && at < this.queue.length && (this.taker || this.holds === 0)) {
      const key = this.queue[at++]!;
      const route = this.taker ? this.taker(key) : this.routes.route(key, this.queue[at]);
      if (route === 'forward') this.outgoing += key.bytes;
      else if (typeof route === 'function') task = route;
    }
    this.queue = this.queue.slice(at);
    this.flush();
    if (task) this.hold(task);
  }

  private flush(): void {
    const bytes = Buffer.from(this.outgoing, 'latin1');
    this.outgoing = '';
    if (bytes.length > 0) this.routes.forward(bytes);
  }
}
