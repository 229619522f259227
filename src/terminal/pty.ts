import fs from 'node:fs';
import { createRequire } from 'node:module';
import type * as NodePty from 'node-pty';
import { hasErrno, tolerate } from '../base/errors.js';

export interface Exit {
  code: number;
  signal?: number;
}

export interface Size {
  columns: number;
  rows: number;
}

// The kernel's buffer for a PTY is a few KB, and the child empties it as it runs.
const FULL_BUFFER_PAUSE_MS = 1;

type Child = NodePty.IPty & {
  fd: number;
  _socket: { destroyed: boolean };
  on(event: string, listener: () => void): void;
};

/** A child process in a pseudo-terminal. */
export class Pty {
  readonly exited: Promise<Exit>;
  private readonly child: Child;
  private readonly unwritten: Buffer[] = [];
  private hasExited = false;

  constructor(
    program: string,
    args: string[],
    env: NodeJS.ProcessEnv,
    { columns, rows }: Size,
    emit: (bytes: Buffer) => void,
  ) {
    const { spawn } = createRequire(import.meta.url)('node-pty') as typeof NodePty;
    // The copy keeps node-pty from deleting TMUX and the like, by which Codex knows its terminal.
    this.child = spawn(program, args, { cols: columns, rows, env: { ...env }, encoding: null }) as Child;
    onOutput(this.child, emit);
    this.exited = new Promise(resolve =>
      this.child.onExit(({ exitCode, signal }) => {
        this.hasExited = true;
        resolve({ code: exitCode, signal: signal || undefined });
      }),
    );
  }

  /** The descriptor is closed some time before node-pty says so, and its number may then be another file's. */
  private get open(): boolean {
    return !this.hasExited && !this.child._socket.destroyed;
  }

  write(bytes: Buffer): void {
    if (process.platform === 'win32') this.child.write(bytes);
    else if (this.unwritten.push(bytes) === 1) this.flush();
  }

  resize({ columns, rows }: Size): void {
    if (this.open) this.child.resize(columns, rows);
  }

  /** Signals the child's whole process group, as a terminal would. */
  kill(signal: NodeJS.Signals): void {
    if (process.platform === 'win32') this.child.kill();
    else tolerate(['ESRCH', 'EPERM'], () => process.kill(-this.child.pid, signal));
  }

  /** node-pty writes through the thread pool, where a key would queue behind a capture's compression. */
  private flush(): void {
    try {
      while (this.open && this.unwritten.length > 0) {
        const rest = this.unwritten[0]!.subarray(fs.writeSync(this.child.fd, this.unwritten[0]!));
        if (rest.length > 0) this.unwritten[0] = rest;
        else this.unwritten.shift();
      }
    } catch (error) {
      if (hasErrno(error, 'EAGAIN')) setTimeout(() => this.flush(), FULL_BUFFER_PAUSE_MS);
      else if (!hasErrno(error, 'EIO')) throw error;
    }
  }
}

/** All of it. libuv takes a hang-up for the end of input, though the child's last output may still be waiting. */
export function onOutput(child: NodePty.IPty, emit: (bytes: Buffer) => void): void {
  child.onData(data => emit(Buffer.from(data)));
  if (process.platform === 'win32') return;
  (child as Child).on('end', () => {
    for (;;) {
      const buffer = Buffer.allocUnsafe(4096);
      const count = tolerate(['EIO', 'EAGAIN', 'EBADF'], () => fs.readSync((child as Child).fd, buffer));
      if (!count) return;
      emit(buffer.subarray(0, count));
    }
  });
}
