import fs from 'node:fs';
import { join } from 'node:path';
import { CodexrError, FULL, MISSING, tolerate, UNWRITABLE } from '../base/errors.js';
import { relayCommand, type Relay } from './hook-command.js';
import { DISK_FULL, REPLY_KINDS, replyTo, type HookAnswer, type HookCall, type Reply } from './hook-protocol.js';

export { DECLINED, type HookAnswer, type HookCall } from './hook-protocol.js';

const TIDY_AFTER_MS = 500;
const ABANDONED_AFTER_MS = 60 * 60 * 1000;
const GONE_OR_UNWRITABLE = [...MISSING, ...UNWRITABLE];

interface Listener {
  handler: (call: HookCall) => Promise<HookAnswer>;
  unreadable: (error: CodexrError) => Promise<HookAnswer>;
}

/** Carries hook calls from Codex to this process, and holds each until it is answered. */
export class HookChannel {
  readonly command: string;
  private readonly folder: string;
  /** The calls that the listener is deciding, by their relay's name. */
  private readonly pending = new Set<string>();
  /** A relay sleeps for as long as its FIFO is held open here. */
  private readonly wakes = new Map<string, number>();
  private listener: Listener | undefined;
  private watcher: fs.FSWatcher | undefined;
  private readonly ring = (): void => this.collect();

  constructor(
    private readonly parent: string,
    private readonly relay: Relay = process.platform === 'win32' ? 'node' : 'sh',
  ) {
    this.folder = join(parent, `${process.pid}-${Math.random().toString(36).slice(2)}`);
    this.command = relayCommand(relay, this.folder);
    this.resume();
    if (relay === 'sh') process.on('SIGURG', this.ring);
  }

  /** Neither may reject. `unreadable` decides a call that the disk had no room for. */
  listen(
    handler: Listener['handler'],
    unreadable: Listener['unreadable'] = () => Promise.resolve({ go: false, reason: DISK_FULL }),
  ): void {
    this.listener = { handler, unreadable };
    this.collect();
  }

  /** Hooks pass freely while the folder is away. */
  pause(): void {
    this.watcher?.close();
    removeChannel(this.folder);
    for (const name of this.wakes.keys()) this.wake(name);
  }

  resume(): void {
    if (fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 }) && this.relay === 'node')
      this.watcher = fs.watch(this.folder, { persistent: false }, this.ring).on('error', this.ring);
  }

  close(): void {
    process.off('SIGURG', this.ring);
    this.pause();
    for (const name of list(this.parent)) {
      const stat = fs.statSync(join(this.parent, name), { throwIfNoEntry: false });
      const abandoned = stat && !isRunning(parseInt(name, 10)) && Date.now() - stat.mtimeMs > ABANDONED_AFTER_MS;
      if (abandoned) removeChannel(join(this.parent, name));
    }
  }

  private collect(): void {
    const files = list(this.folder);
    for (const file of files) {
      const [name = '', kind] = file.split('.');
      if (kind === 'wake' && !this.wakes.has(name)) this.hold(name);
      if (kind === 'call' && !this.pending.has(name)) this.decide(name, files.includes(`${name}.cut`));
    }
  }

  private decide(name: string, cut: boolean): void {
    if (!this.listener) return;
    const call = readCall(this.pathOf(name, 'call'));
    if (!call && !cut) return;
    this.pending.add(name);
    const hint = 'Free some disk space and try again.';
    const deciding = call
      ? this.listener.handler(call)
      : this.listener.unreadable(new CodexrError('io', `The disk that holds ${this.parent} is full`, { hint }));
    const refuseBy = this.relay === 'sh' ? 'exit-code' : 'json';
    void deciding.then(answer => this.answer(name, replyTo(call?.hook_event_name, answer, refuseBy)));
  }

  private answer(name: string, reply: Reply): void {
    const call = this.pathOf(name, 'call');
    tolerate(GONE_OR_UNWRITABLE, () => {
      // An earlier relay may have had the same pid.
      this.remove(name, [...REPLY_KINDS, 'cut', 'wake']);
      const written = reply.kind === 'go' || overwrite(call, reply.text);
      fs.renameSync(call, this.pathOf(name, written || reply.kind === 'no' ? reply.kind : 'go'));
    });
    this.pending.delete(name);
    this.wake(name);
    if (this.relay === 'sh') this.tidyLater(name);
  }

  /** Opened both ways, a FIFO never blocks. */
  private hold(name: string): void {
    const wake = tolerate(GONE_OR_UNWRITABLE, () => fs.openSync(this.pathOf(name, 'wake'), 'r+'));
    if (wake !== undefined) this.wakes.set(name, wake);
  }

  private wake(name: string): void {
    const wake = this.wakes.get(name);
    if (wake === undefined) return;
    this.wakes.delete(name);
    // Closing alone would not do, were another process to hold it open too.
    fs.writeSync(wake, '\n');
    fs.closeSync(wake);
  }

  /** The sh relay would need one more process to remove its own answer. */
  private tidyLater(pid: string): void {
    const tidy = (): void =>
      isRunning(Number(pid)) ? this.tidyLater(pid) : tolerate(GONE_OR_UNWRITABLE, () => this.remove(pid, REPLY_KINDS));
    setTimeout(tidy, TIDY_AFTER_MS).unref();
  }

  private remove(name: string, kinds: readonly string[]): void {
    for (const kind of kinds) if (fs.existsSync(this.pathOf(name, kind))) fs.unlinkSync(this.pathOf(name, kind));
  }

  private pathOf(name: string, kind: string): string {
    return join(this.folder, `${name}.${kind}`);
  }
}

const list = (folder: string): string[] => tolerate(MISSING, () => fs.readdirSync(folder)) ?? [];

/** Not by `rmSync`, which in Node 24 gives no code for a read-only disk. A relay may add a file meanwhile. */
function removeChannel(folder: string): void {
  for (let tries = 0; tries < 3 && fs.existsSync(folder); tries++) {
    for (const name of list(folder))
      tolerate([...GONE_OR_UNWRITABLE, 'EBUSY'], () => fs.unlinkSync(join(folder, name)));
    tolerate([...GONE_OR_UNWRITABLE, 'EBUSY', 'ENOTEMPTY'], () => fs.rmdirSync(folder));
  }
}

/** In place, since a full disk still has the blocks that the call took. False, and an empty file, where it has not. */
function overwrite(path: string, text: string): boolean {
  const written = tolerate(FULL, () => (fs.writeFileSync(path, text, { flag: 'r+' }), true)) ?? false;
  fs.truncateSync(path, written ? Buffer.byteLength(text) : 0);
  return written;
}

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
