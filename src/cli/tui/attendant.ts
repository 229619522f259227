import { CodexrError, isCancelled } from '../../base/errors.js';
import type { Engine } from '../../engine/engine.js';
import type { Session } from '../../session/session.js';
import { formatProgress } from '../../session/wording.js';
import type { Keyboard } from '../../terminal/keyboard.js';
import { isCancel } from '../../terminal/panel.js';
import type { ScreenUi } from './screen-ui.js';

// The engine repeats that it waits several times as often.
const WAIT_OVER_MS = 250;
// A shorter job is over before its progress could be read.
const MUTE_MS = 1000;

/** The user's side of a command of ours while it runs: it says what the engine is at, and Esc leaves a wait. */
export class Attendant {
  private running: { since: number; cancelled: boolean } | undefined;
  private waiting = false;
  private quiet: NodeJS.Timeout | undefined;

  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly keyboard: Keyboard,
  ) {}

  /** Call it while keys are held. */
  async attend(task: (session: Session) => Promise<void>): Promise<void> {
    const { session, keyboard } = this;
    const running = (this.running = { since: Date.now(), cancelled: false });
    keyboard.intercept = key => {
      // Codex may ask something of its own on the way, and only the user may answer that.
      if (session.tui.inDialog) keyboard.send(key);
      else if (this.waiting && isCancel(key)) this.cancel();
      else return false;
      return true;
    };
    try {
      await task({ ...session, engine: refusing(session.engine, () => running.cancelled) });
    } catch (error) {
      if (!running.cancelled || !isCancelled(error)) throw error;
      session.ui.say('Cancelled. No file was changed.');
    } finally {
      // What a view had asked for would otherwise keep the next prompt waiting.
      if (this.waiting) this.cancel();
      [keyboard.intercept, this.running] = [undefined, undefined];
      this.endWait();
      session.ui.dismiss('busy');
    }
  }

  progress(task: string, done: number, total: number): void {
    const { running, session } = this;
    if (!running) return;
    if (done + total > 0) {
      if (Date.now() - running.since > MUTE_MS) session.ui.showActivity(`${formatProgress(task, done, total)}…`);
    } else if (running.cancelled) this.cancel();
    else session.ui.showActivity(`${task}. Esc cancels.`);
    clearTimeout(this.quiet);
    this.quiet = setTimeout(() => this.endWait(), WAIT_OVER_MS).unref();
    this.waiting = done + total === 0;
  }

  private cancel(): void {
    this.running!.cancelled = true;
    this.session.engine.cancel().catch((error: unknown) => this.session.ui.warn(error));
  }

  private endWait(): void {
    clearTimeout(this.quiet);
    this.waiting = false;
    this.session.ui.showActivity(undefined);
  }
}

/** The call that the user cancelled may have been the recorder's, and the command must not go on after it. */
function refusing(engine: Engine, refuses: () => boolean): Engine {
  const refuse = (): Promise<never> => Promise.reject(new CodexrError('cancelled', 'Cancelled'));
  return new Proxy(engine, { get: (_, name): unknown => (refuses() ? refuse : Reflect.get(engine, name)) });
}
