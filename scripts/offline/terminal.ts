import { setTimeout as sleep } from 'node:timers/promises';
import unicode11 from '@xterm/addon-unicode11';
import xterm from '@xterm/headless';
import pty from 'node-pty';
import { onOutput } from '../../src/terminal/pty.js';

const PATIENCE_MS = 30_000;
const POLL_MS = 10;

export interface TerminalOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  columns?: number;
  rows?: number;
  uid?: number;
}

/** Polls until `read` gives something truthy. */
export async function until<T>(
  read: () => T,
  describe: () => string = () => '',
  patience = PATIENCE_MS,
): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + patience; Date.now() < deadline; await sleep(POLL_MS)) {
    const result = read();
    if (result) return result;
  }
  throw new Error(`Timed out waiting for ${String(read)}\n${describe()}`);
}

/** A terminal emulator with a program in a real PTY, used as a person would use it. */
export class Terminal {
  readonly emulator: xterm.Terminal;
  readonly child: pty.IPty;
  exit: { exitCode: number; signal?: number } | undefined;
  title = '';
  cursorVisible = true;
  /** What `enter` presses, for a keymap that submits by another key. */
  submitKeys = '\r';
  /** Every byte that the program wrote. */
  output = '';
  private drawing = false;
  private readonly listeners = new Set<() => void>();

  constructor(program: string, args: string[], { cwd, env, columns = 100, rows = 40, uid }: TerminalOptions) {
    this.emulator = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true });
    this.emulator.loadAddon(new unicode11.Unicode11Addon());
    this.emulator.unicode.activeVersion = '11';
    this.child = pty.spawn(program, args, { cwd, env, cols: columns, rows, uid, gid: uid });
    onOutput(this.child, bytes => {
      this.output += bytes.toString();
      this.emulator.write(bytes, () => [...this.listeners].forEach(listener => listener()));
    });
    this.child.onExit(exit => this.emulator.write('', () => (this.exit = exit)));
    this.emulator.onData(answer => this.exit ?? this.child.write(answer));
    this.emulator.onTitleChange(title => (this.title = title));
    for (const final of ['h', 'l']) {
      this.emulator.parser.registerCsiHandler({ prefix: '?', final }, modes => {
        if (modes.includes(2026)) this.drawing = final === 'h';
        if (modes.includes(25)) this.cursorVisible = final === 'h';
        return false;
      });
    }
  }

  get rows(): string[] {
    const buffer = this.emulator.buffer.active;
    return Array.from(
      { length: this.emulator.rows },
      (_, y) =>
        buffer
          .getLine(buffer.baseY + y)
          ?.translateToString(false, 0, this.emulator.cols)
          .trimEnd() ?? '',
    );
  }

  get text(): string {
    return this.rows.join('\n');
  }

  /** The draft in Codex's composer: '' under a placeholder, undefined where there is no composer. */
  get draft(): string | undefined {
    const buffer = this.emulator.buffer.active;
    const { cursorX, cursorY } = buffer;
    // Only the pane that has the cursor, where the Command Center or a side conversation shares the screen.
    const all = this.rows;
    const left = /^.*│ ?(?=[›»❯!] | {2})/.exec(all[cursorY]!.slice(0, cursorX))?.[0].length ?? 0;
    const rows = all.slice(0, cursorY + 1).map(row => row.slice(left).replace(/ *│[^│]*$/, ''));
    const first = rows.findLastIndex(row => row !== '' && !row.startsWith('  '));
    if (!this.cursorVisible || !/^[›»❯!]/.test(rows[first] ?? '')) return undefined;
    const text = rows
      .slice(first)
      .map(row => row.slice(2))
      .join('\n');
    const isPlaceholder = first === cursorY && cursorX === left + 2 && /^Ask /.test(text);
    return (rows[first]!.startsWith('!') ? '!' : '') + (isPlaceholder ? '' : text);
  }

  press(keys: string): void {
    this.child.write(keys);
  }

  paste(text: string): void {
    this.press(`\x1b[200~${text}\x1b[201~`);
  }

  /** Types into the composer, and presses Enter once the text shows. */
  async enter(text: string): Promise<void> {
    await this.until(() => this.draft === '');
    this.paste(text);
    await this.until(() => this.draft);
    this.press(this.submitKeys);
  }

  async clear(): Promise<void> {
    await this.until(() => this.draft);
    this.press('\x03');
    await this.until(() => this.draft === '');
  }

  /** Wrapping does not matter. */
  async see(expected: string | RegExp): Promise<void> {
    const matches = (text: string): boolean =>
      typeof expected === 'string' ? text.includes(expected) : expected.test(text);
    await until(
      () => matches(this.text.replace(/\s+/g, ' ')),
      () => `Expected ${String(expected)} in:\n${this.text}`,
    );
  }

  until<T>(read: () => T): Promise<NonNullable<T>> {
    return until(read, () => this.text);
  }

  /** Resolves on the very frame that makes `read` true, for timing. */
  moment(read: () => unknown): Promise<number> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new Error(`Timed out waiting for ${String(read)}\n${this.text}`)),
        4 * PATIENCE_MS,
      );
      const listener = (): void => {
        if (this.drawing || !read()) return;
        clearTimeout(timer);
        this.listeners.delete(listener);
        resolve(performance.now());
      };
      this.listeners.add(listener);
    });
  }

  resize(columns: number, rows: number): void {
    this.emulator.resize(columns, rows);
    this.child.resize(columns, rows);
  }

  async close(signal = 'SIGHUP'): Promise<void> {
    if (!this.exit) this.child.kill(signal);
    await this.until(() => this.exit);
  }
}
