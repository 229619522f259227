import { setTimeout as sleep } from 'node:timers/promises';
import { highlightedCommand, showsLockedThread } from '../../codex/composer.js';
import type { TitleState } from '../../codex/title.js';
import { tidyUp } from '../../session/retention.js';
import { placeOf } from '../../session/site.js';
import type { Session } from '../../session/session.js';
import type { Screen } from '../../terminal/mirror.js';
import { launchWarnings, type Prepared } from '../prepare.js';
import type { Barrier } from './barrier.js';
import { commandIn, completionsOf, mayMoveConversation } from './commands.js';
import type { ScreenUi } from './screen-ui.js';

// Nothing announces a new rollout, so after a key that may have made one it is looked for, ever more slowly.
const LOOK_AFTER_MS = [10, 20, 40, 80, 150, 300, 600, 1200, 2400];
const TITLE_PATIENCE_MS = 3000;
const LOCKED_NOTE =
  'If you have just quit plain codex, its background server keeps the conversation for a minute. Press r after that. codexr cannot use that server, whose turns would get no snapshots.';

/** Keeps the follower and the engine in step with what Codex shows, from its start to its end. */
export class Lifecycle {
  /** Those that Codex's pop-up list has shown. */
  readonly codexCommands = new Set<string>();
  /** Called once the follower has a thread that the user opened, at launch or later, and no command of ours did. */
  openedByUser: (() => void) | undefined;
  private locked = false;
  /** The thread whose `/delete` dialog the user last answered. Only then does a missing rollout mean a deletion. */
  deleted: string | undefined;
  private engine: 'idle' | 'warming' | 'warm' = 'idle';
  private fallback: NodeJS.Timeout | undefined;
  private looks = 0;
  private typingCommand = false;
  private hasDraft = false;

  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly prepared: Prepared,
    private readonly barrier: Barrier,
  ) {}

  titleChanged(title: TitleState): void {
    const before = this.session.tui.retitle(title);
    if (title.asking && !before.asking) this.barrier.approvalAsked();
    if (title.thread !== before.thread) this.run(this.switched(title.thread));
    else if (title.working && !before.working) this.submitted(true);
    else if (before.working && !title.working) this.run(this.turnOver(title.thread));
  }

  frameDrawn(screen: Screen): void {
    const { follower, recorder, threads, tui, ui } = this.session;
    const { composer } = tui;
    const wasLocked = this.locked;
    this.locked = !composer && !tui.title.asking && showsLockedThread(screen);
    if (this.locked && !wasLocked) ui.say(LOCKED_NOTE, 'warning');
    if (!composer) return;
    const listed = composer.text.startsWith('/') ? highlightedCommand(screen, composer) : undefined;
    if (listed) this.codexCommands.add(listed);
    // The engine starts even under a Codex whose title never names a thread.
    this.fallback ??= setTimeout(() => this.run(this.start()), TITLE_PATIENCE_MS).unref();
    const isIdle = this.engine === 'warm' && !tui.title.working;
    const hadDraft = this.hasDraft;
    this.hasDraft = composer.text !== '' && !composer.text.startsWith('/');
    if (isIdle && this.hasDraft && !hadDraft) this.run(follower.site().then(site => recorder.catchUp(site)));
    const wasTyping = this.typingCommand;
    const [completion, another] = completionsOf(composer.text);
    const name = another ? undefined : (completion ?? commandIn(composer.text)?.name);
    this.typingCommand = name !== undefined;
    // /changes reads only what is stored.
    if (!name || wasTyping || name === '/changes') return;
    // An app-server's start and a sweep take about as long as the rest of the command takes to type.
    if (mayMoveConversation(name)) threads.warm();
    if (isIdle) this.run(follower.site().then(site => recorder.sweep(site)));
  }

  /** A key has gone to Codex that may make a rollout appear, or Esc-Esc replace one. */
  submitted(inComposer: boolean): void {
    if (!inComposer || !this.session.follower.current) this.run(this.look(++this.looks));
  }

  /** Codex has ended. A first capture that no turn needed is not waited for. */
  async finish(): Promise<void> {
    const { engine, follower, recorder } = this.session;
    if (!this.prepared.active) return;
    await follower.refresh();
    await recorder.endAll();
    if (!recorder.used && this.engine !== 'warm') return;
    await tidyUp(this.session, (await follower.site()).place, this.deleted);
    await engine.close();
  }

  private async switched(thread: string | undefined): Promise<void> {
    const { follower, tui } = this.session;
    // After /delete Codex moves on to another screen.
    if (this.deleted && follower.isDeleted && this.prepared.active)
      this.run(tidyUp(this.session, placeOf(follower.current!), this.deleted));
    if (!thread) return;
    const byUser = !tui.opened?.startsWith(thread);
    tui.opened = undefined;
    await follower.show(thread);
    await this.start();
    if (byUser) this.openedByUser?.();
  }

  /** The first capture waits until Codex has started, so as not to slow that down. */
  private async start(): Promise<void> {
    const { follower, recorder, ui } = this.session;
    if (this.engine !== 'idle' || !this.prepared.active) return;
    this.engine = 'warming';
    const site = await follower.site();
    const warnings = launchWarnings(this.prepared, site.place.roots);
    const message = [...this.prepared.notices, ...warnings].join(' ');
    if (message) ui.say(message, warnings.length > 0 ? 'warning' : undefined);
    await recorder.warm(site);
    this.engine = 'warm';
    await tidyUp(this.session, site.place);
  }

  private async turnOver(shown: string | undefined): Promise<void> {
    const { follower, recorder } = this.session;
    await this.barrier.turnOver();
    // A side chat of an older Codex has no rollout to report its end.
    const unsaved = shown && !follower.current && [...follower.hooked].find(thread => thread.startsWith(shown));
    if (unsaved) await recorder.endAll({ thread: unsaved });
  }

  private async look(round: number): Promise<void> {
    const { follower } = this.session;
    const known = follower.current;
    for (const pause of LOOK_AFTER_MS) {
      await sleep(pause, undefined, { ref: false });
      if (round !== this.looks || (await follower.refresh()) !== known) return;
    }
  }

  private run(task: Promise<unknown>): void {
    task.catch((error: unknown) => this.session.ui.warn(error));
  }
}
