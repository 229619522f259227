import { setTimeout as sleep } from 'node:timers/promises';
import { Pty, type Exit, type Size } from '../terminal/pty.js';
import { terminalSize } from '../terminal/tty.js';
import type { Argument } from './arguments.js';
import { commandLine, tuiFlags, type Launch } from './launch.js';

const EXIT_PATIENCE_MS = 3000;
// Codex gives each MCP server two seconds to end by itself, and the user's SessionEnd hooks their time.
const QUIT_PATIENCE_MS = 10_000;
const [ATTRIBUTES_QUERY, ATTRIBUTES] = ['\x1b[c', '\x1b[?1;2c'];

/** The Codex TUI in its PTY. To the rest of codexr it stays the same across a restart. */
export class TuiProcess {
  readonly exited: Promise<Exit>;
  args: Argument[];
  private pty: Pty | undefined;
  private finish!: (exit: Exit) => void;
  /** Output from before anyone listened. */
  private readonly early: Buffer[] = [];
  private listener = (bytes: Buffer): void => void this.early.push(bytes);
  private replacing = false;

  constructor(
    readonly launch: Launch,
    private readonly hookFlags: string[],
    private readonly size: () => Size = terminalSize,
  ) {
    this.exited = new Promise(resolve => (this.finish = resolve));
    this.args = launch.args;
  }

  listen(listener: (bytes: Buffer) => void): void {
    this.listener = listener;
    for (const bytes of this.early.splice(0)) listener(bytes);
  }

  write(bytes: Buffer): void {
    this.pty?.write(bytes);
  }

  resize(size: Size): void {
    this.pty?.resize(size);
  }

  signal(signal: NodeJS.Signals): void {
    this.pty?.kill(signal);
  }

  /** Codex stays stopped for as long as `task` runs. */
  async whileStopped(task: () => Promise<void>): Promise<void> {
    this.signal('SIGSTOP');
    try {
      await task();
    } finally {
      this.signal('SIGCONT');
    }
  }

  /** Asks Codex to end, and insists if it does not. */
  async stop(signal: NodeJS.Signals): Promise<void> {
    const { pty } = this;
    if (!pty) return this.finish({ code: 1 });
    const timer = setTimeout(() => pty.kill('SIGKILL'), EXIT_PATIENCE_MS);
    pty.kill(signal);
    await pty.exited;
    clearTimeout(timer);
  }

  /**
   * Waits for a Codex that has just been told to quit, with a restart to follow. Its farewell is not shown, so the
   * query in it is answered here.
   */
  async quitting(): Promise<void> {
    const { listener } = this;
    this.replacing = true;
    this.listener = bytes => void (bytes.includes(ATTRIBUTES_QUERY) && this.write(Buffer.from(ATTRIBUTES)));
    await Promise.race([this.pty?.exited, sleep(QUIT_PATIENCE_MS, undefined, { ref: false })]);
    this.listener = listener;
  }

  /** `between` runs while no Codex does. */
  async restart(args: Argument[], between: () => Promise<void>): Promise<void> {
    this.replacing = true;
    if (this.pty) await this.stop('SIGTERM');
    await between();
    [this.args, this.replacing] = [args, false];
    this.start();
  }

  start(): void {
    const { codex } = this.launch;
    const args = commandLine(this.args, [...tuiFlags(this.launch, this.args), ...this.hookFlags]);
    const pty = new Pty(codex.program, [...codex.args, ...args], codex.env, this.size(), bytes => this.listener(bytes));
    this.pty = pty;
    void pty.exited.then(exit => {
      this.pty = undefined;
      if (!this.replacing) this.finish(exit);
    });
  }
}
