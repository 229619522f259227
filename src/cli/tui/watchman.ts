import fs from 'node:fs';
import { homedir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TitleState } from '../../codex/title.js';
import type { Session } from '../../rewind/session.js';
import { WITHOUT_HOOKS } from '../../rewind/status.js';
import { toBytePath } from '../../store/paths.js';
import type { Prepared } from '../prepare.js';

// Nothing announces a new rollout, so after a key that may have made one it is looked for, ever more slowly.
const LOOK_AFTER_MS = [10, 20, 40, 80, 150, 300, 600, 1200, 2400];
const TITLE_PATIENCE_MS = 3000;

/** Keeps the follower and the engine in step with what Codex shows, and knows what this launch cannot protect. */
export class Watchman {
  private started = false;
  private warming = false;
  private fallback: NodeJS.Timeout | undefined;
  private looks = 0;
  private hooksSilent = false;
  private hooksPaused = false;

  constructor(
    private readonly session: Session,
    private readonly prepared: Prepared,
    private readonly warn: (error: unknown) => void,
  ) {}

  titleChanged(title: TitleState): void {
    const { engine, follower, recorder, tui } = this.session;
    const before = tui.title;
    tui.title = title;
    // After /delete Codex moves on to another screen.
    const left = title.thread === before.thread ? undefined : follower.current;
    if (left && !fs.existsSync(left.path) && this.prepared.active) engine.freeDeleted().catch(this.warn);
    if (title.thread && title.thread !== before.thread)
      follower
        .show(title.thread)
        .then(() => this.start())
        .catch(this.warn);
    else if (title.working && !before.working) this.submitted(true);
    else if (before.working && !title.working) {
      this.turnOver().catch(this.warn);
      // A side chat of an older Codex has no rollout to report its end.
      const unsaved = follower.current
        ? undefined
        : [...follower.hooked].find(thread => thread.startsWith(title.thread ?? ' '));
      if (unsaved) void recorder.endAll({ thread: unsaved });
    }
  }

  /** For a Codex whose title never names a thread. */
  composerSeen(): void {
    this.fallback ??= setTimeout(() => void this.start().catch(this.warn), TITLE_PATIENCE_MS).unref();
  }

  submitted(inComposer: boolean): void {
    if (!inComposer || !this.session.follower.current) this.look(++this.looks).catch(this.warn);
  }

  /** For the one turn that the user lets go without snapshots. */
  pauseHooks(): void {
    this.hooksPaused = true;
    this.prepared.hooks.channel?.pause();
  }

  limits(): string[] {
    const off = this.prepared.hooks.off ?? (this.hooksSilent ? 'Codex does not run the hooks' : undefined);
    return [
      ...(off ? [`${off}: ${WITHOUT_HOOKS}`] : []),
      ...(this.session.tui.title.thread
        ? []
        : ["Codex's title does not name the thread: only the files can be rewound"]),
    ];
  }

  /** Codex has ended. A first capture that no turn needed is not waited for. */
  async finish(): Promise<void> {
    const { engine, follower, recorder } = this.session;
    await follower.refresh();
    await recorder.endAll();
    if (recorder.used || !this.warming) await engine.close().then(() => engine.freeDeleted());
  }

  /** The first capture waits until Codex has started, so as not to slow that down. */
  private async start(): Promise<void> {
    const { engine, follower, recorder, ui } = this.session;
    const { active, hooks, notices, settings } = this.prepared;
    if (this.started || !active) return;
    this.started = true;
    const site = await follower.site();
    const isHome = site.place.roots.some(root => root === '' || root === toBytePath(homedir()));
    const warnings = [
      ...(hooks.off !== undefined && hooks.failed ? [`${hooks.off}: ${WITHOUT_HOOKS}.`] : []),
      ...(isHome && settings.enabled
        ? ['In the home folder or /, snapshots hold only what git tracks and what the agent names.']
        : []),
    ];
    if (notices.length + warnings.length > 0)
      ui.say([...notices, ...warnings].join(' '), warnings.length > 0 ? 'warning' : undefined);
    this.warming = true;
    await recorder.warm(site);
    this.warming = false;
    await engine.freeDeleted();
  }

  private async turnOver(): Promise<void> {
    const { follower, ui } = this.session;
    const { channel } = this.prepared.hooks;
    const wasPaused = this.hooksPaused;
    this.hooksPaused = false;
    channel?.resume();
    const rollout = await follower.refresh();
    const prompt = rollout?.transcript.turns.at(-1)?.prompt;
    if (!channel || wasPaused || this.hooksSilent || !prompt || prompt.isCommand || follower.hooked.has(rollout.id))
      return;
    this.hooksSilent = true;
    ui.say(`Codex does not run codexr's hooks: ${WITHOUT_HOOKS}.`, 'warning');
  }

  private async look(round: number): Promise<void> {
    const { follower } = this.session;
    const known = follower.current;
    for (const pause of LOOK_AFTER_MS) {
      await sleep(pause, undefined, { ref: false });
      if (round !== this.looks || (await follower.refresh()) !== known) return;
    }
  }
}
