import { highlightedCommand, lookAround, rowsSaying, type Composer } from '../../codex/composer.js';
import { branchesInTheWay } from '../../session/retention.js';
import { placeOf } from '../../session/site.js';
import type { Session } from '../../session/session.js';
import { statusRows } from '../../session/status.js';
import type { Display } from '../../terminal/display.js';
import type { Keyboard, Route } from '../../terminal/keyboard.js';
import type { Key } from '../../terminal/keys.js';
import type { Attendant } from './attendant.js';
import type { Barrier } from './barrier.js';
import { Chords } from './chords.js';
import { commandIn, COMMANDS, completionsOf } from './commands.js';
import { Echo } from './echo.js';
import type { Lifecycle } from './lifecycle.js';
import { OwnCommands, refusal } from './own-command.js';
import type { ScreenUi } from './screen-ui.js';

const REFUSAL_MS = 1500;
const NAVIGATION = new Set(['left', 'right', 'up', 'down', 'passive', 'report']);
// The left button going down or coming up.
const CLICK = /^\x1b\[<0;/;
const TITLE_NOTE =
  'codexr added thread-id and run-state, and needs them first in this list. Otherwise /rewind moves only the files until codexr is started again.';

export interface RouterHost {
  display: Display;
  keyboard: Keyboard;
  attendant: Attendant;
  barrier: Barrier;
  lifecycle: Lifecycle;
  suspend(key: Key): Promise<void>;
}

/** Decides what each key means. When unsure, it goes to Codex, after a snapshot if it may start work. */
export class Router {
  /** The command of Codex's whose dialog may be open. */
  private lastCommand = '';
  /** An external editor may have the terminal. */
  private editing = false;
  private withheld: Key[] = [];
  private readonly echo: Echo;
  private readonly chords: Chords;
  private readonly own: OwnCommands;

  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly host: RouterHost,
  ) {
    this.echo = new Echo(host.display, session.tui);
    this.chords = new Chords(key => host.keyboard.send(key));
    this.own = new OwnCommands(session, host);
  }

  route(key: Key, next: Key | undefined): Route {
    const { tui, ui } = this.session;
    if (!NAVIGATION.has(key.name)) ui.dismiss();
    if (key.name === 'ctrl-z' && process.platform !== 'win32') return () => this.host.suspend(key);
    if (key.name === 'report' || key.name === 'passive')
      return tui.title.asking && CLICK.test(key.bytes) ? () => this.answer(key) : 'forward';
    this.editing &&= !tui.composer && !tui.title.asking;
    if (this.editing) return 'forward';
    if (this.lastCommand === '/keymap' && key.name !== 'text') tui.rereadKeymap();

    const { submit, queue, editor } = tui.keymap;
    const joined = this.chords.join(key, [...submit, ...queue, ...editor]);
    if (!joined) return 'drop';
    this.editing = editor.includes(joined.pressed) && tui.composer !== undefined;
    return this.routePressed(joined.key, joined.pressed, next);
  }

  private routePressed(key: Key, pressed: string, next: Key | undefined): Route {
    const { tui } = this.session;
    const bound = [...tui.keymap.submit, ...tui.keymap.queue].includes(pressed);
    // Whatever the keymap, Enter and Tab act on lists and dialogs.
    const accepts = key.name === 'enter' || key.name === 'tab';
    // With text right behind it, it is part of a paste that the terminal did not bracket. Codex tells
    // those by their timing, but for commands.
    const amidText = accepts && next?.name === 'text' && !this.echo.typed.startsWith('/');
    const pasted = amidText && tui.detectsPastes && !tui.title.asking;
    if ((bound || accepts) && !pasted) return () => this.submit(key, bound);
    // A keymap from a layer that we cannot read may have made this the key to submit.
    if (['other', 'ctrl-s'].includes(key.name) && !this.editing && commandIn(this.echo.typed) && !tui.title.working)
      this.learnIfSubmits(key, pressed, this.echo.typed);
    this.echo.sent(key);
    if (this.withholds(key)) return 'drop';
    const typesNotes = key.name === 'text' && this.host.display.mirror.screen.cursor.visible;
    if (tui.title.asking && !NAVIGATION.has(key.name) && !typesNotes) return () => this.answer(key);
    if (!pressed.includes(' ')) return 'forward';
    // A chord is more bytes than the key that ended it.
    this.host.keyboard.send(key);
    return 'drop';
  }

  private async submit(key: Key, bound: boolean): Promise<void> {
    const { typed, inComposer } = this.echo;
    const composer = await this.echo.composer();
    if (composer) return this.submitDraft(key, bound, composer, typed);

    const { tui } = this.session;
    const { screen } = this.host.display.mirror;
    const command = commandIn(typed);
    const { inDialog } = tui;
    if (command && (inDialog || tui.title.working || !lookAround(screen, typed))) {
      this.withheld = [];
      throw refusal(typed.trim(), inDialog);
    }
    this.release();
    if (command) {
      if (!(await this.host.barrier.pass(key, undefined))) return;
      if (!(await this.own.provenBy(() => this.host.keyboard.send(key), command, typed)))
        throw refusal(typed.trim(), false);
      return this.own.run({ text: typed, vim: undefined, side: false }, command);
    }
    if (tui.title.asking) return this.answer(key);
    const inMenu = inDialog && !screen.cursor.visible && !inComposer;
    // Of the keys' text only a shell command is of use: it names paths. Anything else may be part of a longer draft.
    if (!inMenu && !(await this.host.barrier.pass(key, typed.startsWith('!') ? typed : undefined))) return;
    const deleting = this.lastCommand === '/delete';
    const refusals = this.refusedDeletions();
    this.pass(key, false);
    if (deleting) this.host.keyboard.hold(() => this.clearWayForDeletion(refusals));
  }

  private async submitDraft(key: Key, bound: boolean, composer: Composer, typed: string): Promise<void> {
    const { session } = this;
    const { display, barrier, lifecycle } = this.host;
    this.release();
    const draft = composer.text.trimEnd();
    const highlighted = draft.startsWith('/') ? highlightedCommand(display.mirror.screen, composer) : undefined;
    const [completion, another] = completionsOf(draft);
    const meant =
      completion && (!another || key.name === 'tab') && (!highlighted || completion === draft) ? completion : draft;
    const command = commandIn(meant);
    if (command) {
      if (key.name === 'tab' && meant === completion) return session.tui.paste(`${meant.slice(draft.length)} `);
      const shared = highlighted === command.name || lifecycle.codexCommands.has(command.name);
      const whose = shared ? await this.own.askWhose(command.name) : 'ours';
      if (whose === 'ours') await this.own.run(composer, command);
      if (whose !== 'codex') return;
    }

    const submitted = highlighted && !draft.includes(' ') ? highlighted : draft;
    // The keys know better than the screen where Codex has not drawn them yet, or shows a long paste as a label.
    const unseen = draft === '' || (typed.startsWith('!') && draft.includes('[Pasted Content'));
    const text = unseen ? typed : submitted;
    const unknown = composer.covered || command !== undefined;
    if ((bound || highlighted || unknown) && !(await barrier.pass(key, unknown ? undefined : text))) return;
    this.pass(key, true);
    this.lastCommand = submitted;
    if (key.name === 'tab') return;
    if (submitted === '/status') session.ui.showStatus(statusRows(session, barrier.hooksOff));
    if (submitted === '/title') session.ui.say(TITLE_NOTE, 'warning');
  }

  private pass(key: Key, inComposer: boolean): void {
    this.echo.sent(key);
    this.host.keyboard.send(key);
    this.host.lifecycle.submitted(inComposer);
  }

  /** What the user changed while Codex waited is saved as theirs before the command can start. */
  private async answer(key: Key): Promise<void> {
    if (await this.host.barrier.passAnswer(key)) this.host.keyboard.send(key);
  }

  private learnIfSubmits(key: Key, pressed: string, typed: string): void {
    const { tui } = this.session;
    const command = commandIn(typed)!;
    void this.own
      .provenBy(() => undefined, command, typed)
      .then(proven => {
        if (!proven || pressed === '' || this.echo.lastKey !== key) return;
        tui.keymap = { ...tui.keymap, submit: [pressed] };
        this.host.keyboard.hold(() =>
          this.own.run(tui.composer ?? { text: typed, vim: undefined, side: false }, command),
        );
      });
  }

  /** In an approval each letter is an answer, so what may become one of our commands does not go there yet. */
  private withholds(key: Key): boolean {
    const { typed } = this.echo;
    const { tui } = this.session;
    const mayBeOurs =
      key.name === 'text' &&
      typed !== '' &&
      (commandIn(typed) !== undefined || Object.keys(COMMANDS).some(name => name.startsWith(typed)));
    if (mayBeOurs && tui.title.working && !this.host.display.mirror.screen.cursor.visible && tui.inDialog)
      return this.withheld.push(key) > 0;
    this.release();
    return false;
  }

  private release(): void {
    for (const key of this.withheld.splice(0)) this.host.keyboard.send(key);
  }

  private refusedDeletions(): number {
    return rowsSaying(this.host.display.mirror.screen, 'Failed to delete current thread').length;
  }

  private async clearWayForDeletion(refusals: number): Promise<void> {
    const { follower, threads, ui } = this.session;
    this.host.lifecycle.deleted = follower.current?.id;
    this.lastCommand = '';
    const branches = follower.current
      ? await branchesInTheWay(this.session, follower.current.id, placeOf(follower.current))
      : [];
    if (branches.length === 0 || !(await this.host.display.until(() => this.refusedDeletions() > refusals, REFUSAL_MS)))
      return;
    for (const branch of branches) await threads.delete(branch);
    ui.say('Branches that its rewinds had left behind were in the way. They are deleted now, so /delete will work.');
  }
}
