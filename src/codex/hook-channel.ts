import fs from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { MISSING, tolerate } from '../base/errors.js';

export interface HookCall {
  hook_event_name: string;
  session_id: string;
  turn_id: string;
  transcript_path: string | null;
  cwd: string;
  prompt?: string;
  tool_name?: string;
  tool_input?: { command?: unknown };
}

// The model reads this when a tool is stopped, so it says nothing of us.
export const DECLINED = 'Stopped at the request of the user.';

/**
 * $1 is the channel and $2 our pid. The call is a file and so is the answer, because a sandbox that forbids
 * writing files still lets its processes write to a FIFO. The signal and the FIFO only wake the other side.
 */
const RELAY = [
  'exec 3>&2 2>/dev/null; umask 077; c="$1/$$"; [ -d "$1" ] || exit 0',
  'if mkfifo "$c.wake" && cat >"$c.call"; then kill -s URG "$2" || exit 1',
  'while [ -e "$c.call" ]; do read -r _ <"$c.wake"; done; fi',
  `[ -e "$c.go" ] || [ ! -d "$1" ] || { echo "${DECLINED}" >&3; exit 2; }`,
].join('; ');

const TIDY_AFTER_MS = 500;
const ABANDONED_AFTER_MS = 60 * 60 * 1000;

/** Carries hook calls from Codex to this process, and holds each until it is answered. */
export class HookChannel {
  readonly command: string;
  private readonly folder: string;
  /** Relay pid, and the descriptor that keeps its wake-up readable once it is answered. */
  private readonly calls = new Map<string, number | undefined>();
  private handler: ((call: HookCall) => Promise<boolean>) | undefined;
  private watcher: fs.FSWatcher | undefined;
  private readonly ring = (): void => this.collect();

  constructor(
    private readonly parent: string,
    private readonly relay: 'sh' | 'node' = process.platform === 'win32' ? 'node' : 'sh',
  ) {
    this.folder = join(parent, `${process.pid}-${Math.random().toString(36).slice(2)}`);
    this.command =
      relay === 'sh'
        ? ['/bin/sh', '-c', RELAY, 'hook', this.folder, String(process.pid)].map(shellQuote).join(' ')
        : `node "${createRequire(import.meta.url).resolve('#hook-relay')}" "${this.folder}" ${process.pid}`;
    this.resume();
    if (relay === 'sh') process.on('SIGURG', this.ring);
  }

  /** `handler` resolves true to let Codex go on. */
  listen(handler: (call: HookCall) => Promise<boolean>): void {
    this.handler = handler;
    this.collect();
  }

  /**
   * Hooks pass freely while the folder is away. On a full disk they could not write their call, and would stop every
   * tool.
   */
  pause(): void {
    this.watcher?.close();
    const wakes = list(this.folder).flatMap(name =>
      name.endsWith('.wake') ? (this.openWake(join(this.folder, name)) ?? []) : [],
    );
    tolerate(MISSING, () => fs.rmSync(this.folder, { recursive: true, maxRetries: 3 }));
    for (const wake of wakes) fs.closeSync(wake);
  }

  resume(): void {
    if (fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 }) && this.relay === 'node')
      this.watcher = fs.watch(this.folder, { persistent: false }, this.ring);
  }

  close(): void {
    process.off('SIGURG', this.ring);
    this.pause();
    for (const name of list(this.parent)) {
      const stat = fs.statSync(join(this.parent, name), { throwIfNoEntry: false });
      const abandoned = stat && !isRunning(parseInt(name, 10)) && Date.now() - stat.mtimeMs > ABANDONED_AFTER_MS;
      if (abandoned) fs.rmSync(join(this.parent, name), { recursive: true, force: true });
    }
  }

  private collect(): void {
    for (const name of this.handler ? list(this.folder) : []) {
      const [pid = '', kind] = name.split('.');
      const call = kind === 'call' && !this.calls.has(pid) ? readCall(join(this.folder, name)) : undefined;
      if (!call) continue;
      this.calls.set(pid, undefined);
      void this.handler!(call).then(go => this.answer(pid, go));
    }
  }

  private answer(pid: string, go: boolean): void {
    const path = join(this.folder, pid);
    tolerate(MISSING, () => (go ? fs.renameSync(`${path}.call`, `${path}.go`) : fs.unlinkSync(`${path}.call`)));
    const wake = this.openWake(`${path}.wake`);
    if (wake !== undefined) fs.writeSync(wake, '\n');
    this.calls.set(pid, wake);
    this.tidyLater(pid);
  }

  /** Opened both ways, it never blocks. Closing it ends a relay's read as surely as a write does. */
  private openWake(path: string): number | undefined {
    return tolerate(MISSING, () => fs.openSync(path, 'r+'));
  }

  private tidyLater(pid: string): void {
    const tidy = (): void => {
      if (isRunning(Number(pid))) return this.tidyLater(pid);
      const wake = this.calls.get(pid);
      if (wake !== undefined) fs.closeSync(wake);
      for (const kind of ['go', 'wake']) fs.rmSync(join(this.folder, `${pid}.${kind}`), { force: true });
      this.calls.delete(pid);
    };
    setTimeout(tidy, TIDY_AFTER_MS).unref();
  }
}

const list = (folder: string): string[] => tolerate(MISSING, () => fs.readdirSync(folder)) ?? [];

/** Undefined while the relay is still writing it. */
function readCall(path: string): HookCall | undefined {
  try {
    return tolerate(MISSING, () => JSON.parse(fs.readFileSync(path, 'utf8')) as HookCall);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export function isRunning(pid: number): boolean {
  return pid > 0 && (tolerate(['ESRCH', 'EPERM'], () => process.kill(pid, 0)) ?? false);
}

/** Quotes and backslashes stand outside the quotes, the one spelling that sh, bash, zsh and fish read alike. */
function shellQuote(word: string): string {
  return `'${word.replace(/['\\]/g, character => `'\\${character}'`)}'`;
}
