import fs from 'node:fs';
import { pathToFileURL } from 'node:url';
import { CodexrError } from '../base/errors.js';
import type { Display } from '../terminal/display.js';
import { PASTE_END, PASTE_START } from '../terminal/keys.js';
import { parseArguments } from './arguments.js';
import { backgroundCommands, readComposer, showsDialog, type Composer } from './composer.js';
import { isRemote, restartArguments, wouldChangeModel } from './launch.js';
import { compareVersions } from './locate.js';
import type { Rollout } from './rollout.js';
import type { TitleState } from './title.js';
import type { Prompt } from './transcript.js';
import type { TuiProcess } from './tui-process.js';

// Limits on waiting for a state, for a Codex that will never show it. None is waited out otherwise.
const ECHO_MS = 5000;
const SWITCH_MS = 20_000;
const INTERRUPT_TRIES = 10;
const INTERRUPT_MS = 700;

/** Operates Codex's TUI. It types only into a composer that it has just seen. */
export class Tui {
  title: TitleState = { thread: undefined, working: false };

  constructor(
    private readonly process: TuiProcess,
    private readonly display: Display,
  ) {}

  get composer(): Composer | undefined {
    return readComposer(this.display.mirror.screen);
  }

  /** Its turns run in a server that is not ours, and that a restart would not affect. */
  get remote(): boolean {
    return isRemote(this.process.launch);
  }

  get backgroundCommands(): number {
    return backgroundCommands(this.display.mirror.screen);
  }

  /** Takes out a one-line command. Ctrl-C would do, but would leave it in Codex's history. */
  async eraseCommand({ text, vim }: Composer): Promise<void> {
    const room = text.length + 8;
    this.type(vim === 'normal' ? 'dd' : '\x7f'.repeat(room) + '\x1b[3~'.repeat(room));
    await this.waitFor(
      () => this.composer?.text === '' || showsDialog(this.display.mirror.screen),
      ECHO_MS,
      'clear its composer',
    );
  }

  paste(text: string): void {
    // Codex turns a pasted CR into a newline. Any other control character could end the paste and act as keys.
    this.type(PASTE_START + text.replace(/[^\P{Cc}\n\r\t]/gu, '') + PASTE_END);
  }

  /** In vim mode the first Esc only leaves insert mode. */
  async interrupt(): Promise<void> {
    for (let tries = 0; this.title.working; tries++) {
      if (tries === INTERRUPT_TRIES) throw new CodexrError('codex-failed', 'Codex did not stop the running turn');
      if (this.composer) this.type('\x1b');
      await this.display.until(() => !this.title.working, INTERRUPT_MS);
    }
  }

  async stopBackgroundCommands(): Promise<void> {
    if (this.backgroundCommands === 0) return;
    await this.runCommand('/stop');
    await this.waitFor(() => this.backgroundCommands === 0, SWITCH_MS, 'stop its background commands');
  }

  /** Shows another thread, with the settings of `like`. A restart also ends everything that Codex is still running. */
  async switchTo(thread: string, like: Rollout, { restart = false } = {}): Promise<void> {
    const { process, display } = this;
    const { settings } = like.transcript;
    const isShown = (): boolean => this.title.thread !== undefined && thread.startsWith(this.title.thread);
    if (!this.remote && (restart || wouldChangeModel(process.args, process.launch.config, settings))) {
      await process.restart(parseArguments(restartArguments(process.launch, thread, settings, like.roots)), () =>
        display.reset(),
      );
      this.title = { thread: undefined, working: false };
    } else if (!isShown()) {
      await this.runCommand(`/resume ${thread}`);
    }
    await this.waitFor(isShown, SWITCH_MS, 'open the conversation');
  }

  /** `/vim` does not outlast a switch of thread. */
  async keepVimMode(): Promise<void> {
    await this.emptyComposer();
    if (this.composer!.vim) return;
    await this.runCommand('/vim');
    await this.waitFor(() => this.composer?.vim !== undefined, ECHO_MS, 'return to vim mode');
  }

  /** Puts a prompt into the composer, unsent, in such a way that Enter would send what was sent before. */
  async offer({ text, images, isCommand }: Prompt): Promise<void> {
    await this.emptyComposer();
    const escaped = isCommand ? text : asPrompt(text, this.process.launch.codex.version);
    const unplaced = images.filter(path => fs.existsSync(path)).map(path => pathToFileURL(path).href);
    for (const [i, piece] of escaped.split(/\[Image #\d+\] ?/).entries()) {
      if (i > 0 && unplaced.length > 0) this.paste(unplaced.shift()!);
      if (piece) this.paste(piece);
    }
    for (const path of unplaced) this.paste(path);
    if (text.trim()) await this.display.until(() => this.composer?.text, ECHO_MS);
  }

  async runCommand(command: string): Promise<void> {
    await this.emptyComposer();
    this.paste(command);
    const squeezed = (text = ''): string => text.replace(/\s/g, '');
    await this.waitFor(() => squeezed(this.composer?.text) === squeezed(command), ECHO_MS, 'take a command');
    this.type('\r');
  }

  /**
   * Codex puts queued prompts back when a turn is interrupted. Ctrl-C moves a draft into the history, where ↑ finds
   * it.
   */
  private async emptyComposer(): Promise<void> {
    await this.waitFor(() => this.composer !== undefined, SWITCH_MS, 'show its composer');
    if (this.composer!.text.trim() === '') return;
    this.type('\x03');
    await this.waitFor(() => this.composer?.text === '', ECHO_MS, 'clear its composer');
  }

  /** The time that the user takes over one of Codex's own dialogs does not count. */
  private async waitFor(state: () => boolean, timeoutMs: number, what: string): Promise<void> {
    while (!(await this.display.until(state, timeoutMs))) {
      if (!showsDialog(this.display.mirror.screen))
        throw new CodexrError('codex-failed', `Codex did not ${what}`, { hint: 'Run `codexr snapshots doctor`.' });
    }
  }

  private type(keys: string): void {
    this.process.write(Buffer.from(keys));
  }
}

/**
 * A leading space keeps a prompt from being taken for a command. An older Codex looks past it for `!`, and would run
 * that.
 */
function asPrompt(text: string, version: string | undefined): string {
  if (/^\s*!/.test(text) && compareVersions(version ?? '0.0.0', '0.177.4') < 0) return `\\${text.trimStart()}`;
  return /^[/!]/.test(text) ? ` ${text}` : text;
}
