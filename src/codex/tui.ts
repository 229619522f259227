import fs from 'node:fs';
import { pathToFileURL } from 'node:url';
import { CodexrError } from '../base/errors.js';
import type { Display } from '../terminal/display.js';
import type { Screen } from '../terminal/mirror.js';
import { PASTE_END, PASTE_START } from '../terminal/keys.js';
import { parseArguments, type Argument } from './arguments.js';
import { backgroundCommands, readComposer, rowsSaying, showsDialog, type Composer, type Look } from './composer.js';
import { loadConfig, setting, type Config } from './config.js';
import { permissionFlags, wouldChangeSandbox } from './kept-permissions.js';
import { keysFor, readKeymap, type Keymap } from './keymap.js';
import { isRemote, restartArguments, runsLocalServers, wouldChangeModel } from './launch.js';
import { compareVersions } from './locate.js';
import type { Rollout } from './rollout.js';
import { NO_TITLE, type TitleState } from './title.js';
import type { Prompt } from './transcript.js';
import type { TuiProcess } from './tui-process.js';

// Limits on waiting for a state, for a Codex that will never show it. None is waited out otherwise.
const ECHO_MS = 5000;
const ERASE_MS = 1500;
const SWITCH_MS = 20_000;
const INTERRUPT_TRIES = 10;
const INTERRUPT_MS = 700;

/** Operates Codex's TUI. It types only into a composer that it has just seen. */
export class Tui {
  title: TitleState = NO_TITLE;
  keymap: Keymap;
  /** Of a composer that we did not recognise, and that Codex has since proved to be one. */
  look: Look | undefined;
  /** The thread that we are opening, or opened last. */
  opened: string | undefined;
  /** Threads that were at work when the user turned to another. A restart would end their turns. */
  private readonly leftWorking = new Set<string>();
  private lastRead: { screen: Screen; look?: Look; composer?: Composer } | undefined;

  constructor(
    private readonly process: TuiProcess,
    private readonly display: Display,
  ) {
    this.keymap = readKeymap(process.launch.config.merged);
  }

  /** The field for the answer to a question looks just like the composer. */
  get composer(): Composer | undefined {
    if (this.title.asking) return undefined;
    const [{ screen }, { look }] = [this.display.mirror, this];
    if (this.lastRead?.screen !== screen || this.lastRead.look !== look)
      this.lastRead = { screen, look, composer: readComposer(screen, look) };
    return this.lastRead.composer;
  }

  /** Codex is asking something that the user has to answer. */
  get inDialog(): boolean {
    return this.title.asking || (!this.composer && showsDialog(this.display.mirror.screen));
  }

  /** Codex takes an Enter amid fast text for a pasted newline. */
  get detectsPastes(): boolean {
    const { merged } = this.process.launch.config;
    return (setting(merged, 'tui', 'disable_paste_burst') ?? merged.disable_paste_burst) !== true;
  }

  /** Its turns run in a server that is not ours, and that a restart would not affect. */
  get remote(): boolean {
    return isRemote(this.process.launch);
  }

  get backgroundCommands(): number {
    const { composer } = this;
    return composer ? backgroundCommands(this.display.mirror.screen, composer) : 0;
  }

  /** `/keymap` takes effect at once, and saves to config.toml. */
  rereadKeymap(): void {
    this.keymap = readKeymap(this.configFor(this.process.args).merged);
  }

  /** Gives the title from before. */
  retitle(title: TitleState): TitleState {
    const before = this.title;
    this.title = title;
    if (before.thread && before.working) this.leftWorking.add(before.thread);
    if (title.thread) this.leftWorking.delete(title.thread);
    return before;
  }

  /** Takes out a one-line command. Ctrl-C is the last resort, since it leaves the command in Codex's history. */
  async eraseCommand({ text, vim }: Pick<Composer, 'text' | 'vim'>): Promise<void> {
    const room = text.length + 8;
    const isErased = (): boolean => this.composer?.text === '' || this.inDialog;
    this.type(vim === 'normal' ? 'dd' : '\x7f'.repeat(room) + '\x1b[3~'.repeat(room));
    if (await this.display.until(isErased, ERASE_MS)) return;
    // The keys may be bound otherwise, or only be late. Ctrl-C on an empty draft would quit.
    if (this.composer) {
      this.paste('.');
      this.type('\x03');
    }
    await this.waitFor(isErased, ECHO_MS, 'clear its composer');
  }

  paste(text: string): void {
    // Codex turns a pasted CR into a newline. Any other control character could end the paste and act as keys.
    this.type(PASTE_START + text.replace(/[^\P{Cc}\n\r\t]/gu, '') + PASTE_END);
  }

  /** In vim mode the first Esc only leaves insert mode. */
  async interrupt(): Promise<void> {
    for (let tries = 0; this.title.working; tries++) {
      if (tries === INTERRUPT_TRIES) throw new CodexrError('codex-failed', 'Codex did not stop the running turn');
      if (this.composer) this.press(this.keymap.interrupt, 'chat.interrupt_turn');
      await this.display.until(() => !this.title.working, INTERRUPT_MS);
    }
  }

  async stopBackgroundCommands(): Promise<void> {
    if (this.backgroundCommands === 0) return;
    await this.runCommand('/stop');
    await this.waitFor(() => this.backgroundCommands === 0, SWITCH_MS, 'stop its background commands');
  }

  /**
   * Shows another thread, with the settings of `like`. `saved` are those that it was left with. A restart also ends
   * everything that Codex is still running.
   */
  async switchTo(
    thread: string,
    like: Rollout,
    { restart = false, saved = like.transcript.settings } = {},
  ): Promise<void> {
    const { process, display } = this;
    const { settings } = like.transcript;
    const isShown = (): boolean => this.title.thread !== undefined && thread.startsWith(this.title.thread);
    const args = parseArguments(restartArguments(process.launch, thread, settings, like.roots));
    const config = this.configFor(args);
    // `/resume` starts a thread's MCP servers while the last thread's still run, and hold their ports and locks.
    const hasServers = runsLocalServers(config);
    const restarts =
      restart ||
      wouldChangeModel(process.args, process.launch.config, settings) ||
      (!isShown() && wouldChangeSandbox(config, saved)) ||
      (hasServers && !isShown() && this.leftWorking.size === 0);
    if (restarts || !isShown()) this.opened = thread;
    if (restarts && !this.remote) {
      // A signal would end Codex and leave its servers running.
      if (hasServers && this.composer) await this.runCommand('/quit').then(() => process.quitting());
      const permissions = parseArguments(permissionFlags(process.launch.args, config, settings, saved));
      await process.restart([...permissions, ...args], () => display.reset());
      this.title = NO_TITLE;
      this.leftWorking.clear();
    } else if (!isShown()) {
      await this.resume(thread, isShown);
    }
    await this.waitFor(isShown, SWITCH_MS, 'open the conversation');
  }

  /** `/vim` does not outlast a switch of thread. */
  async keepVimMode(): Promise<void> {
    await this.emptyComposer();
    if (this.composer!.vim) return;
    await this.runCommand('/vim');
    // A narrow pane has no room to show the mode.
    await this.display.until(() => this.composer?.vim, ERASE_MS);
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
    // A bare command is picked from Codex's list, which only Enter does.
    if (/^\/\S+$/.test(command)) this.type('\r');
    else this.press(this.keymap.submit.length > 0 ? this.keymap.submit : this.keymap.queue, 'composer.submit');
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
      if (!this.inDialog)
        throw new CodexrError('codex-failed', `Codex did not ${what}`, { hint: 'Run `codexr snapshots doctor`.' });
    }
  }

  private async resume(thread: string, isShown: () => boolean): Promise<void> {
    const failures = (): string => rowsSaying(this.display.mirror.screen, 'Failed to resume session').join();
    const before = failures();
    await this.runCommand(`/resume ${thread}`);
    await this.waitFor(() => isShown() || ![before, ''].includes(failures()), SWITCH_MS, 'open the conversation');
    // The rows may only have moved, as the old conversation left the screen.
    if (!(await this.display.until(isShown, ECHO_MS)))
      throw new CodexrError(
        'codex-failed',
        'Codex could not open the conversation, for the reason that it gives above',
      );
  }

  /** As the files are now. Codex, too, keeps what it has while one of them cannot be read. */
  private configFor(args: Argument[]): Config {
    const { home, config } = this.process.launch;
    try {
      return loadConfig(home, args);
    } catch (error) {
      if (error instanceof CodexrError) return config;
      throw error;
    }
  }

  private press(bindings: string[], action: string): void {
    const keys = keysFor(bindings);
    if (keys === undefined)
      throw new CodexrError('config', `No key is bound to tui.keymap.${action}`, { hint: 'Bind one with /keymap.' });
    this.type(keys);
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
