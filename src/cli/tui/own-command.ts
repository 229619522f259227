import { CodexrError } from '../../base/errors.js';
import { lookAround, rowsSaying, type Composer } from '../../codex/composer.js';
import type { Session } from '../../session/session.js';
import type { Display } from '../../terminal/display.js';
import type { Attendant } from './attendant.js';
import { COMMANDS, mayMoveConversation, runCommand } from './commands.js';
import type { ScreenUi } from './screen-ui.js';

const STARTUP_MS = 3000;
const REJECTION_MS = 3000;

export interface Command {
  name: string;
  words: string[];
}

/** What is done with one of our commands once a key has submitted it. */
export class OwnCommands {
  constructor(
    private readonly session: Session & { ui: ScreenUi },
    private readonly host: { display: Display; attendant: Attendant },
  ) {}

  /** For a name that Codex has too. Undefined if the user cancels. */
  async askWhose(name: string): Promise<'ours' | 'codex' | undefined> {
    const choices = [`codexr's: ${COMMANDS[name]}`, "Codex's own"];
    const choice = await this.session.ui.ask({ title: `Codex has a ${name} too. Which is meant?`, choices });
    return choice === undefined ? undefined : (['ours', 'codex'] as const)[choice];
  }

  /**
   * Lets Codex have a command that we could not be sure of. If it answers that it has no such command, that was its
   * composer and its key to submit, and we know both from now on.
   */
  async provenBy(send: () => void, { name }: Command, typed: string): Promise<boolean> {
    const { display } = this.host;
    const look = lookAround(display.mirror.screen, typed);
    const rejections = (): string => rowsSaying(display.mirror.screen, `Unrecognized command '${name}'`).join();
    const before = rejections();
    const known = this.session.tui.composer !== undefined;
    send();
    if (!(await display.until(() => ![before, ''].includes(rejections()), REJECTION_MS))) return false;
    if (!known) this.session.tui.look = look;
    return true;
  }

  async run(draft: Pick<Composer, 'text' | 'vim' | 'side'>, { name, words }: Command): Promise<void> {
    const { session, host } = this;
    const { tui } = session;
    if (mayMoveConversation(name)) session.threads.warm();
    await tui.eraseCommand(draft);
    // Codex shows its composer before it has opened the thread.
    await host.display.until(() => tui.title.thread, STARTUP_MS);
    if (tui.remote && !(await session.follower.refresh()))
      throw new CodexrError(
        'codex-unsupported',
        'This conversation is not stored on this machine, and has no snapshots',
        {
          hint: 'Press Esc twice to go back in the conversation only.',
        },
      );
    if (draft.side)
      throw new CodexrError('usage', `${name} does not work in a side conversation`, { hint: 'Close it first.' });
    await host.attendant.attend(attended => runCommand(attended, name, words));
  }
}

/** The key is dropped: anywhere but in the composer it could approve, rename or send something. */
export function refusal(command: string, inDialog: boolean): CodexrError {
  if (inDialog)
    return new CodexrError('usage', `Answer or close what Codex is asking first, then type ${command} again`);
  return new CodexrError(
    'codex-unsupported',
    `${command} is unavailable, because codexr does not recognise this screen as Codex's composer`,
    { hint: 'Snapshots are still taken: use `codexr snapshots restore`, and see `codexr snapshots doctor`.' },
  );
}
