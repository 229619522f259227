import { Postponed } from './postponed.js';

/** After a hook or a tool, Codex needs about this long to send its next request. */
export const REQUEST_MS = 40;
// It also waits for `git status`, which takes about as long as a sweep.
const [RECHECK_MS, MOST_STATUS_MS] = [80, 160];

/** Keeps the work that nothing waits for off the cores while Codex needs them. */
export class Courtesy {
  private sweepMs = 0;
  private endLull: (() => void) | undefined;
  private readonly recheck: Postponed<string>;

  /** `run` starts the sweep that checks a snapshot, and resolves when it is over. It does not reject. */
  constructor(run: (snapshot: string) => Promise<unknown>) {
    this.recheck = new Postponed(
      () => RECHECK_MS + Math.min(this.sweepMs, MOST_STATUS_MS),
      snapshot => {
        const started = Date.now();
        void run(snapshot).then(() => (this.sweepMs = Date.now() - started));
      },
    );
  }

  recheckLater(snapshot: string): void {
    this.recheck.set(snapshot);
  }

  recheckNow(): void {
    this.recheck.flush();
  }

  /** Resolves once Codex has had time to go on from a tool, or at `hurry`. */
  lull(): Promise<void> {
    return new Promise(resolve => {
      const timer = setTimeout(resolve, REQUEST_MS);
      this.endLull = () => (clearTimeout(timer), resolve());
    });
  }

  hurry(): void {
    this.endLull?.();
  }
}
