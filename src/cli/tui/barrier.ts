import type { Hooks } from '../../codex/hooks.js';
import { explain, tolerate } from '../../base/errors.js';
import type { Session } from '../../session/session.js';
import { formatProgress, WITHOUT_HOOKS } from '../../session/wording.js';
import type { Keyboard } from '../../terminal/keyboard.js';
import type { Key } from '../../terminal/keys.js';
import { isCancel } from '../../terminal/panel.js';
import type { ScreenUi } from './screen-ui.js';

// Codex's commands that start a turn.
const STARTS_WORK = /^\/(init|review|goal|plan|side|btw)\b/;

/**
 * The user's side of the two barriers: a held Enter or hook, progress while it waits, and the choice when a snapshot
 * fails.
 */
export class Barrier {
  private waiting = 0;
  private hooks: 'expected' | 'paused' | 'silent' = 'expected';

  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly keyboard: Keyboard,
    private readonly setup: Hooks,
  ) {
    setup.channel?.listen(async call => ({ go: await this.wait(session.follower.onHook(call)) }));
  }

  /** Why there are no hooks, if there are none. */
  get hooksOff(): string | undefined {
    return this.setup.off ?? (this.hooks === 'silent' ? "Codex does not run codexr's hooks" : undefined);
  }

  /**
   * Holds the key until the workspace is saved, if it may start work. An undefined draft may be anything. False drops
   * the key.
   */
  async pass(key: Key, draft: string | undefined): Promise<boolean> {
    const { follower, recorder, tui } = this.session;
    const command = /^\s*!(.*)/s.exec(draft ?? '')?.[1]?.replaceAll('\n', ' ');
    const isWork =
      draft === undefined || (draft.trim() !== '' && (!/^\/[\w-]*( |$)/.test(draft) || STARTS_WORK.test(draft)));
    if (!isWork) return true;
    const site = await follower.site();
    // The title alone will not do: Codex is also at work while it starts up.
    const running = tui.title.working ? follower.current?.transcript.running : undefined;
    if (running && command === undefined) return true;
    if (!running) this.resumeHooks();
    const hooked = command === undefined && site.thread !== undefined && follower.hooked.has(site.thread);
    // Tab mostly completes a name. Where it submits, the hook is barrier enough.
    if (key.name === 'tab' && hooked) return true;

    const work = { ...(command === undefined ? {} : await follower.workOf('Bash', command)), label: draft };
    const saving = running ? recorder.beforeTool(site, running.id, work) : recorder.beforeSubmit(site, work, !hooked);
    const cancelled = new Promise<boolean>(
      resolve => (this.keyboard.intercept = held => isCancel(held) && (resolve(false), true)),
    );
    return this.wait(Promise.race([saving, cancelled])).finally(() => (this.keyboard.intercept = undefined));
  }

  /** Codex has begun to wait for an approval. Saying so twice does no harm. */
  approvalAsked(): void {
    const { follower, recorder, ui } = this.session;
    follower.site().then(
      site => recorder.sweep(site),
      (error: unknown) => ui.warn(error),
    );
  }

  /** Holds a key that may answer an approval until what the user changed meanwhile is saved. False drops the key. */
  async passAnswer(key: Key): Promise<boolean> {
    const { follower, recorder } = this.session;
    const running = follower.current?.transcript.running;
    if (!running || isCancel(key)) return true;
    return this.wait(recorder.beforeTool(await follower.site(), running.id, {}));
  }

  progress(task: string, done: number, total: number): void {
    if (this.waiting > 0)
      this.session.ui.say(`Taking a snapshot first (esc to cancel). ${formatProgress(task, done, total)}`, 'busy');
  }

  /** Resolves true to go on. */
  async failed(error: unknown): Promise<boolean> {
    const remarks = [explain(error), 'If you go on, /rewind cannot bring back what this turn changes.'];
    const choices = ['Stop here', 'Go on without a snapshot'];
    if ((await this.session.ui.ask({ title: 'No snapshot could be taken', remarks, choices })) !== 1) return false;
    this.hooks = 'paused';
    this.setup.channel?.pause();
    return true;
  }

  /** Settings that only Codex sees can silence the hooks. A prompt that passed without one shows it. */
  async turnOver(): Promise<void> {
    const { follower, ui } = this.session;
    const expected = this.hooks === 'expected' && this.setup.channel !== undefined;
    this.resumeHooks();
    const rollout = await follower.refresh();
    if (!expected || rollout?.transcript.turns.at(-1)?.prompt?.isCommand !== false || follower.hooked.has(rollout.id))
      return;
    this.hooks = 'silent';
    ui.say(`${this.hooksOff}: ${WITHOUT_HOOKS}.`, 'warning');
  }

  /** Where the channel cannot be made again, neither can a snapshot, and that failure is the one to show. */
  private resumeHooks(): void {
    tolerate(['ENOSPC', 'EDQUOT', 'ENOTDIR', 'EEXIST', 'EACCES', 'EROFS'], () => {
      this.setup.channel?.resume();
      if (this.hooks === 'paused') this.hooks = 'expected';
    });
  }

  private async wait(passing: Promise<boolean>): Promise<boolean> {
    this.waiting++;
    try {
      return await passing;
    } finally {
      if (--this.waiting === 0) this.session.ui.dismiss('busy');
    }
  }
}
