import { explain, tolerate } from '../../base/errors.js';
import { DISK_FULL } from '../../codex/hook-protocol.js';
import type { Hooks } from '../../codex/hooks.js';
import type { Choice } from '../../session/recorder.js';
import type { Session } from '../../session/session.js';
import { WITHOUT_HOOKS } from '../../session/wording.js';
import type { Keyboard } from '../../terminal/keyboard.js';
import type { Key } from '../../terminal/keys.js';
import { isCancel } from '../../terminal/panel.js';
import { decide, type BarrierEffect, type BarrierEvent, type BarrierState } from './barrier-rules.js';
import type { ScreenUi } from './screen-ui.js';

// A shorter wait is over before its note could be read.
const MUTE_MS = 700;
const CHOICES: [Choice, string][] = [
  ['stop', 'Stop here'],
  ['go-on', 'Go on without a snapshot'],
  ['retry', 'Try again'],
];

/** The user's side of a held key or hook: progress while it waits, and the choice when a snapshot fails. */
export class Barrier {
  private state: BarrierState;
  private clock: NodeJS.Timeout | undefined;

  /** `doubtful`: settings that only Codex sees may silence the hooks. */
  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly keyboard: Keyboard,
    private readonly setup: Hooks,
    doubtful: boolean,
  ) {
    const hooks = doubtful ? 'doubtful' : 'expected';
    this.state = { hooks: setup.channel ? hooks : 'off', holds: 0 };
    setup.channel?.listen(
      call => this.hold(session.follower.onHook(call)),
      async error => ({ go: await this.unreadable(error), reason: DISK_FULL }),
    );
  }

  /** Why there are no hooks, if there are none. */
  get hooksOff(): string | undefined {
    return this.setup.off ?? (this.state.hooks === 'silent' ? "Codex does not run codexr's hooks" : undefined);
  }

  /**
   * Holds the key until the workspace is saved, if it may start work. An undefined draft may be anything. False drops
   * the key.
   */
  async pass(key: Key, draft: string | undefined): Promise<boolean> {
    const { follower, recorder, tui } = this.session;
    const site = await follower.site();
    const { thread = '' } = site;
    // The title alone will not do: Codex is also at work while it starts up.
    const turn = tui.title.working ? follower.current?.transcript.running?.id : undefined;
    const facts = { isTab: key.name === 'tab', turnRunning: turn !== undefined, heard: follower.hooked.has(thread) };
    const save = this.send({ type: 'submit', draft, ...facts }).at(-1);
    if (save?.type !== 'save-draft' && save?.type !== 'save-step') return true;

    const named = save.command === undefined ? undefined : (await follower.describeCommand(save.command)).named;
    const work = { label: draft, named };
    return this.holdKey(
      save.type === 'save-step'
        ? recorder.beforeTool(
            site,
            { id: `typed-${Date.now()}`, turn: turn!, writer: thread, kind: 'typed' },
            work,
            true,
          )
        : recorder.beforeSubmit(site, work, { ...save, isCommand: save.command !== undefined }),
    );
  }

  /** Codex has begun to wait for an approval. Saying so twice does no harm. */
  approvalAsked(): void {
    const { follower, recorder, ui } = this.session;
    follower.site().then(
      site => recorder.approvalAsked(site),
      (error: unknown) => ui.warn(error),
    );
  }

  /** Holds a key that may answer an approval until what the user changed meanwhile is saved. False drops the key. */
  async passAnswer(key: Key): Promise<boolean> {
    const { follower, recorder } = this.session;
    return isCancel(key) || this.holdKey(recorder.beforeAnswer(await follower.site()));
  }

  /** Sees each key while a hook is held. True if Codex is not to get it. An Esc goes on, to interrupt the turn. */
  takes(key: Key): boolean {
    if (isCancel(key)) this.send({ type: 'pressed', key: 'cancel' });
    return key.name === 'ctrl-s' && this.send({ type: 'pressed', key: 'skip' }).length > 0;
  }

  progress(task: string, done: number, total: number): void {
    this.send({ type: 'progress', task, done, total });
  }

  async failed(error: unknown, offered = CHOICES): Promise<Choice> {
    const remarks = [explain(error), 'If you go on, /rewind cannot bring back what this turn changes.'];
    const choices = offered.map(([, text]) => text);
    const [choice] =
      offered[(await this.session.ui.ask({ title: 'No snapshot could be taken', remarks, choices })) ?? 0]!;
    if (choice === 'go-on') this.send({ type: 'waived' });
    return choice;
  }

  /** Settings that only Codex sees can silence the hooks. A prompt that passed without one shows it. */
  async turnOver(): Promise<void> {
    const { follower } = this.session;
    const rollout = await follower.refresh();
    const unheard = rollout?.transcript.turns.at(-1)?.prompt?.isCommand === false && !follower.hooked.has(rollout.id);
    this.send({ type: 'turn-over', unheard });
  }

  /** The disk had no room for a hook's call. What it was is lost, so it cannot be tried again. */
  private async unreadable(error: unknown): Promise<boolean> {
    const { follower, recorder } = this.session;
    if ((await this.failed(error, CHOICES.slice(0, 2))) !== 'go-on') return false;
    recorder.waive(await follower.site());
    return true;
  }

  private holdKey(saving: Promise<boolean>): Promise<boolean> {
    this.keyboard.intercept = key => this.takes(key) || isCancel(key);
    return this.hold(saving).finally(() => (this.keyboard.intercept = undefined));
  }

  private hold<Answer>(waiting: Promise<Answer>): Promise<Answer> {
    this.send({ type: 'hold-began' });
    return waiting.finally(() => this.send({ type: 'hold-ended' }));
  }

  private send(event: BarrierEvent): BarrierEffect[] {
    const [state, effects] = decide(this.state, event);
    this.state = state;
    for (const effect of effects) this.perform(effect);
    return effects;
  }

  private perform(effect: BarrierEffect): void {
    const { recorder, ui } = this.session;
    switch (effect.type) {
      case 'start-clock':
        return void (this.clock = setTimeout(() => this.send({ type: 'slow' }), MUTE_MS));
      case 'say':
        return ui.say(effect.text, 'busy');
      case 'clear':
        clearTimeout(this.clock);
        return ui.dismiss('busy');
      case 'cancel':
        return recorder.cancel();
      case 'skip-bulk':
        return recorder.skipBulk();
      case 'pause-hooks':
        return this.setup.channel?.pause();
      case 'resume-hooks':
        // Where the channel cannot be made again, neither can a snapshot, and that failure is the one to show.
        return tolerate(['ENOSPC', 'EDQUOT', 'ENOTDIR', 'EEXIST', 'EACCES', 'EPERM', 'EROFS'], () => {
          this.setup.channel?.resume();
          this.send({ type: 'hooks-resumed' });
        });
      case 'warn-silent':
        return ui.say(`${this.hooksOff}: ${WITHOUT_HOOKS}.`, 'warning');
    }
  }
}
