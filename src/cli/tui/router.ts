import { highlightedCommand, refusedDeletions, showsDialog, type Composer } from '../../codex/composer.js';
import { CodexrError } from '../../errors.js';
import { redo } from '../../rewind/redo.js';
import { rewind } from '../../rewind/rewind.js';
import type { Session } from '../../rewind/session.js';
import { statusRows } from '../../rewind/status.js';
import type { Display } from '../../terminal/display.js';
import type { Keyboard, Route } from '../../terminal/keyboard.js';
import type { Key } from '../../terminal/keys.js';
import { isCancel } from '../../terminal/panel.js';
import { commandIn, COMMANDS, completionsOf, parseRewind } from './commands.js';
import { Echo } from './echo.js';
import type { ScreenUi } from './screen-ui.js';

// Codex's commands that start a turn.
const STARTS_WORK = /^\/(init|review|goal|plan|side|btw)\b/;
const STARTUP_MS = 3000;
const REFUSAL_MS = 1500;
const NAVIGATION = new Set(['left', 'right', 'up', 'down', 'passive', 'report']);

export interface RouterHost {
  send(key: Key): void;
  suspend(key: Key): Promise<void>;
  /** A key has gone to Codex that may make a rollout appear or change. */
  submitted(inComposer: boolean): void;
  limits(): string[];
  /** Why /rewind and /redo cannot work in this launch, if they cannot. */
  unavailable?: string;
}

/** Decides what each key means. When unsure, it goes to Codex. */
export class Router {
  /** An Enter is being held for a snapshot. */
  waiting = false;
  /** The last Enter ran `/delete`, so the next one answers its dialog. */
  private deleting = false;
  private withheld: Key[] = [];
  private readonly echo: Echo;

  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly display: Display,
    private readonly keyboard: Keyboard,
    private readonly host: RouterHost,
  ) {
    this.echo = new Echo(display);
  }

  route(key: Key, next: Key | undefined): Route {
    if (!NAVIGATION.has(key.name)) this.session.ui.dismiss();
    if (key.name === 'ctrl-z' && process.platform !== 'win32') return () => this.host.suspend(key);
    // With text right behind it, it is part of a paste that the terminal did not bracket. Codex tells those by their timing, but for commands.
    if ((key.name === 'enter' || key.name === 'tab') && (next?.name !== 'text' || this.echo.typed.startsWith('/')))
      return () => this.submit(key);
    this.echo.sent(key);
    return this.withholds(key) ? 'drop' : 'forward';
  }

  private async submit(key: Key): Promise<void> {
    const { session, display } = this;
    const typed = this.echo.typed;
    const composer = await this.echo.composer();
    if (!composer && commandIn(typed)) this.refuse(typed.trim());
    this.release();
    const draft = composer?.text.trimEnd() ?? '';
    const highlighted =
      composer && draft.startsWith('/') ? highlightedCommand(display.mirror.screen, composer) : undefined;
    const [completion, another] = completionsOf(draft);
    const meant = completion && !another && (!highlighted || completion === draft) ? completion : draft;
    const command = commandIn(meant);
    if (composer && command && key.name === 'tab' && meant === completion)
      return session.tui.paste(`${meant.slice(draft.length)} `);
    if (composer && command) return this.runCommand(composer, command.name, command.words);

    const refusals = refusedDeletions(display.mirror.screen);
    if (!(await this.passBarrier(key, composer, highlighted && !draft.includes(' ') ? highlighted : draft))) return;
    this.echo.sent(key);
    this.host.send(key);
    this.host.submitted(composer !== undefined);
    if (key.name === 'enter' && (highlighted ?? draft) === '/status') this.showStatus();
    if (this.deleting && !composer) this.keyboard.hold(() => this.clearWayForDeletion(refusals));
    this.deleting = (highlighted ?? draft) === '/delete';
  }

  /** In an approval each letter is an answer, so what may become one of our commands does not go there yet. */
  private withholds(key: Key): boolean {
    if (key.name === 'report' || key.name === 'passive') return false;
    const { typed } = this.echo;
    const mayBeOurs =
      key.name === 'text' &&
      typed !== '' &&
      (commandIn(typed) !== undefined || Object.keys(COMMANDS).some(name => name.startsWith(typed)));
    const { screen } = this.display.mirror;
    if (mayBeOurs && this.session.tui.title.working && !screen.cursor.visible && showsDialog(screen))
      return this.withheld.push(key) > 0;
    this.release();
    return false;
  }

  /** The Enter is dropped: anywhere but in the composer it could approve, rename or send something. */
  private refuse(command: string): never {
    this.withheld = [];
    if (showsDialog(this.display.mirror.screen))
      throw new CodexrError('usage', `Answer or close what Codex is asking first, then type ${command} again`);
    const hint = 'Snapshots are still taken: use `codexr snapshots restore`, and see `codexr snapshots doctor`.';
    throw new CodexrError(
      'codex-unsupported',
      `${command} is unavailable, because codexr does not recognise this screen as Codex's composer`,
      { hint },
    );
  }

  private release(): void {
    for (const key of this.withheld.splice(0)) this.host.send(key);
  }

  private async runCommand(composer: Composer, name: string, words: string[]): Promise<void> {
    const { session, keyboard, display, host } = this;
    if (!host.unavailable) session.threads.warm();
    await session.tui.eraseCommand(composer);
    if (host.unavailable) throw new CodexrError('codex-unsupported', host.unavailable);
    if (composer.side)
      throw new CodexrError('usage', `${name} does not work in a side conversation`, { hint: 'Close it first.' });
    // Codex shows its composer before it has opened the thread.
    await display.until(() => session.tui.title.thread, STARTUP_MS);
    if (name !== '/rewind' && words.length > 0) throw new CodexrError('usage', `${name} takes no arguments`);
    // Codex may ask something of its own on the way, and only the user may answer that.
    keyboard.intercept = key => showsDialog(display.mirror.screen) && (host.send(key), true);
    try {
      await (name === '/rewind' ? rewind(session, parseRewind(words)) : redo(session));
    } finally {
      keyboard.intercept = undefined;
      session.ui.dismiss('busy');
    }
  }

  /** Holds the key until the workspace is saved, if it may start work. False if the key is to be dropped. */
  private async passBarrier(key: Key, composer: Composer | undefined, draft: string): Promise<boolean> {
    const { follower, recorder, tui, ui } = this.session;
    const { screen } = this.display.mirror;
    // A text field that is neither a composer nor a dialog we know may be a newer Codex's composer.
    const unfamiliar = !composer && screen.cursor.visible && !showsDialog(screen);
    const isShell = draft.trimStart().startsWith('!');
    const isWork = draft.trim() !== '' && (!/^\/[\w-]*( |$)/.test(draft) || STARTS_WORK.test(draft));
    const site = await follower.site();
    const hooked = !isShell && site.thread !== undefined && follower.hooked.has(site.thread);
    const running = tui.title.working ? follower.current?.transcript.running : undefined;
    if (!(isWork || unfamiliar) || (tui.title.working && !isShell) || (key.name === 'tab' && hooked)) return true;

    const work = {
      ...(isShell ? follower.workOf('shell', draft.trimStart().slice(1).replaceAll('\n', ' ')) : {}),
      label: draft,
    };
    const saving = running ? recorder.beforeTool(site, running.id, work) : recorder.beforeSubmit(site, work, !hooked);
    try {
      return await new Promise<boolean>((resolve, reject) => {
        this.keyboard.intercept = held => isCancel(held) && (resolve(false), true);
        this.waiting = true;
        saving.then(resolve, reject);
      });
    } finally {
      [this.keyboard.intercept, this.waiting] = [undefined, false];
      ui.dismiss('busy');
    }
  }

  private async clearWayForDeletion(refusals: number): Promise<void> {
    const { engine, follower, threads, ui } = this.session;
    const branches = follower.current ? await engine.branchesInTheWay(follower.current.id) : [];
    if (branches.length === 0 || !(await this.display.until(screen => refusedDeletions(screen) > refusals, REFUSAL_MS)))
      return;
    for (const branch of branches) await threads.delete(branch);
    ui.say('Branches that its rewinds had left behind were in the way. They are deleted now, so /delete will work.');
  }

  private showStatus(): void {
    const { session, keyboard, host } = this;
    keyboard.hold(async () => session.ui.showStatus(await statusRows(session, host.limits())));
  }
}
