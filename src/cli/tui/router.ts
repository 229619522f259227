import { highlightedCommand, refusedDeletions, showsDialog, type Composer } from '../../codex/composer.js';
import { CodexrError } from '../../base/errors.js';
import type { Session } from '../../session/session.js';
import { statusRows } from '../../session/status.js';
import type { Display } from '../../terminal/display.js';
import type { Keyboard, Route } from '../../terminal/keyboard.js';
import type { Key } from '../../terminal/keys.js';
import type { Barrier } from './barrier.js';
import { commandIn, COMMANDS, completionsOf, runCommand } from './commands.js';
import { Echo } from './echo.js';
import type { Lifecycle } from './lifecycle.js';
import type { ScreenUi } from './screen-ui.js';

const STARTUP_MS = 3000;
const REFUSAL_MS = 1500;
const NAVIGATION = new Set(['left', 'right', 'up', 'down', 'passive', 'report']);

export interface RouterHost {
  display: Display;
  keyboard: Keyboard;
  barrier: Barrier;
  lifecycle: Lifecycle;
  send(key: Key): void;
  suspend(key: Key): Promise<void>;
}

/** Decides what each key means. When unsure, it goes to Codex. */
export class Router {
  /** The last Enter ran `/delete`, so the next one answers its dialog. */
  private deleting = false;
  private withheld: Key[] = [];
  private readonly echo: Echo;

  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly host: RouterHost,
  ) {
    this.echo = new Echo(host.display);
  }

  route(key: Key, next: Key | undefined): Route {
    if (!NAVIGATION.has(key.name)) this.session.ui.dismiss();
    if (key.name === 'ctrl-z' && process.platform !== 'win32') return () => this.host.suspend(key);
    // With text right behind it, it is part of a paste that the terminal did not bracket. Codex tells
    // those by their timing, but for commands.
    if ((key.name === 'enter' || key.name === 'tab') && (next?.name !== 'text' || this.echo.typed.startsWith('/')))
      return () => this.submit(key);
    this.echo.sent(key);
    return this.withholds(key) ? 'drop' : 'forward';
  }

  private async submit(key: Key): Promise<void> {
    const { session } = this;
    const { display, barrier, lifecycle } = this.host;
    const { typed, inComposer } = this.echo;
    const composer = await this.echo.composer();
    const inDialog = !composer && showsDialog(display.mirror.screen);
    // Until a composer has been seen, a strange text field may be a newer Codex's. After that it is
    // more likely an editor.
    const strange = display.mirror.screen.cursor.visible && !lifecycle.hasSeenComposer;
    const unfamiliar = !composer && !inDialog && (strange || inComposer);
    if ((inDialog || unfamiliar) && commandIn(typed)) this.refuse(typed.trim(), inDialog);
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
    const submitted = highlighted && !draft.includes(' ') ? highlighted : draft;
    // The keys know better than the screen where Codex has not drawn them yet, or shows a long paste as a label.
    const unseen = composer && (draft === '' || (typed.startsWith('!') && draft.includes('[Pasted Content')));
    if (!(await barrier.pass(key, unfamiliar ? typed || undefined : unseen ? typed : submitted))) return;
    this.echo.sent(key);
    this.host.send(key);
    lifecycle.submitted(composer !== undefined);
    if (key.name === 'enter' && submitted === '/status') session.ui.showStatus(statusRows(session, barrier.hooksOff));
    if (this.deleting && !composer) this.host.keyboard.hold(() => this.clearWayForDeletion(refusals));
    this.deleting = submitted === '/delete';
  }

  /** In an approval each letter is an answer, so what may become one of our commands does not go there yet. */
  private withholds(key: Key): boolean {
    if (key.name === 'report' || key.name === 'passive') return false;
    const { typed } = this.echo;
    const mayBeOurs =
      key.name === 'text' &&
      typed !== '' &&
      (commandIn(typed) !== undefined || Object.keys(COMMANDS).some(name => name.startsWith(typed)));
    const { screen } = this.host.display.mirror;
    if (mayBeOurs && this.session.tui.title.working && !screen.cursor.visible && showsDialog(screen))
      return this.withheld.push(key) > 0;
    this.release();
    return false;
  }

  /** The Enter is dropped: anywhere but in the composer it could approve, rename or send something. */
  private refuse(command: string, inDialog: boolean): never {
    this.withheld = [];
    if (inDialog)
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
    const { session, host } = this;
    const { keyboard, display } = host;
    session.threads.warm();
    await session.tui.eraseCommand(composer);
    // Codex shows its composer before it has opened the thread.
    await display.until(() => session.tui.title.thread, STARTUP_MS);
    if (session.tui.remote && !(await session.follower.refresh())) {
      const hint = 'Press Esc twice to go back in the conversation only.';
      throw new CodexrError(
        'codex-unsupported',
        'This conversation is not stored on this machine, and has no snapshots',
        { hint },
      );
    }
    if (composer.side)
      throw new CodexrError('usage', `${name} does not work in a side conversation`, { hint: 'Close it first.' });
    // Codex may ask something of its own on the way, and only the user may answer that.
    keyboard.intercept = key => showsDialog(display.mirror.screen) && (host.send(key), true);
    try {
      await runCommand(session, name, words);
    } finally {
      keyboard.intercept = undefined;
      session.ui.dismiss('busy');
    }
  }

  private async clearWayForDeletion(refusals: number): Promise<void> {
    const { engine, follower, threads, ui } = this.session;
    const branches = follower.current ? await engine.branchesInTheWay(follower.current.id) : [];
    if (
      branches.length === 0 ||
      !(await this.host.display.until(screen => refusedDeletions(screen) > refusals, REFUSAL_MS))
    )
      return;
    for (const branch of branches) await threads.delete(branch);
    ui.say('Branches that its rewinds had left behind were in the way. They are deleted now, so /delete will work.');
  }
}
