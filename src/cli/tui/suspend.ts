import { setTimeout as sleep } from 'node:timers/promises';

const [LEAVING, RETURNING] = ['\x1b[?2004l', '\x1b[?2004h'];
// Something else may have the terminal, such as an editor, and pay Ctrl-Z no heed.
const PATIENCE_MS = 1000;
// Codex's farewell is a few writes in a row, with nothing to mark the last.
const QUIET_MS = 50;

/**
 * On Ctrl-Z Codex hands the terminal back and stops itself, which in a PTY of its own does nothing: it soon
 * takes the terminal again. So its output is cut between the two, and the real stop happens in that gap.
 */
export class Suspension {
  private seen: string | undefined;
  private held: Buffer[] | undefined;
  private reachedGap: ((reached: true) => void) | undefined;

  constructor(
    private readonly show: (bytes: Buffer) => void,
    private readonly stop: () => Promise<void>,
  ) {}

  output(bytes: Buffer): void {
    if (this.held) return void this.held.push(bytes);
    if (this.seen === undefined) return this.show(bytes);
    const shown = this.seen.length;
    this.seen += bytes.toString('latin1');
    const left = this.seen.indexOf(LEAVING);
    const gap = left < 0 ? -1 : this.seen.indexOf(RETURNING, left);
    if (left >= 0) setTimeout(() => this.reachedGap?.(true), QUIET_MS);
    if (gap < 0) return this.show(bytes);
    const cut = Math.max(0, gap - shown);
    this.show(bytes.subarray(0, cut));
    this.held = [bytes.subarray(cut)];
    this.reachedGap?.(true);
  }

  async run(pressKey: () => void): Promise<void> {
    this.seen = '';
    pressKey();
    const reached = await Promise.race([new Promise<true>(resolve => (this.reachedGap = resolve)), sleep(PATIENCE_MS)]);
    [this.seen, this.held] = [undefined, this.held ?? []];
    try {
      if (reached) await this.stop();
    } finally {
      const { held } = this;
      this.held = undefined;
      for (const bytes of held) this.show(bytes);
    }
  }
}
