import fs from 'node:fs';
import { setImmediate as nextLoopTurn } from 'node:timers/promises';
import { hasErrno } from '../base/errors.js';
import { readAt } from '../base/disk.js';
import { listRollouts, readMeta, type SessionMeta } from './rollout-files.js';
import { Transcript, type TranscriptEvent } from './transcript.js';

// Keys are served between two reads, so one read must take well under a millisecond.
const READ_BYTES = 512 * 1024;
const POLL_MS = 100;

/** Reads a file's whole lines, and keeps an unfinished one for later. */
class Lines {
  position = 0;
  private unfinished: Buffer[] = [];
  private readonly buffer = Buffer.allocUnsafe(READ_BYTES);

  constructor(readonly fd: number) {}

  /** False once there is no more. */
  read(accept: (line: Buffer) => void, end = Infinity): boolean {
    const bytes = readAt(this.fd, this.buffer.subarray(0, Math.min(READ_BYTES, end - this.position)), this.position);
    this.position += bytes.length;
    let start = 0;
    for (let stop; (stop = bytes.indexOf(10, start)) >= 0; start = stop + 1) {
      const line = bytes.subarray(start, stop);
      accept(this.unfinished.length > 0 ? Buffer.concat([...this.unfinished.splice(0), line]) : line);
    }
    if (start < bytes.length) this.unfinished.push(Buffer.from(bytes.subarray(start)));
    return bytes.length === READ_BYTES;
  }
}

/** A conversation as Codex records it: the history that it inherits, then its own file, followed as it grows. */
export class Rollout {
  readonly transcript = new Transcript();
  /** How many of the turns come from other files. */
  inherited = 0;
  private readonly lines: Lines;
  private listener: ((event: TranscriptEvent) => void) | undefined;
  private stopWatching: (() => void) | undefined;

  private constructor(
    readonly path: string,
    readonly meta: SessionMeta,
  ) {
    this.lines = new Lines(fs.openSync(path, 'r'));
  }

  /** Undefined while the file has no first line yet. */
  static async open(home: string, path: string, { withHistory = true } = {}): Promise<Rollout | undefined> {
    const meta = readMeta(path);
    if (!meta) return undefined;
    const rollout = new Rollout(path, meta);
    const accept = (line: Buffer): void => void rollout.transcript.read(line);
    for (const { path: base, end } of withHistory ? basesOf(home, meta) : []) {
      const lines = new Lines(fs.openSync(base, 'r'));
      try {
        while (lines.read(accept, end)) await nextLoopTurn();
      } finally {
        fs.closeSync(lines.fd);
      }
    }
    const { transcript } = rollout;
    rollout.inherited = transcript.turns.length;
    transcript.running = undefined;
    transcript.settings = {
      ...transcript.settings,
      cwd: meta.cwd,
      runtime_workspace_roots: meta.runtime_workspace_roots,
    };
    while (rollout.lines.read(accept)) await nextLoopTurn();
    return rollout;
  }

  get id(): string {
    return this.meta.id;
  }

  /** The working directory, then the other workspace roots. */
  get roots(): string[] {
    const { cwd = this.meta.cwd, runtime_workspace_roots: others = [] } = this.transcript.settings;
    return [...new Set([cwd, ...others])];
  }

  follow(listener: (event: TranscriptEvent) => void): void {
    this.listener = listener;
    try {
      const watcher = fs.watch(this.path, { persistent: false }, () => this.catchUp());
      this.stopWatching = () => watcher.close();
    } catch (error) {
      if (!hasErrno(error, 'ENOSPC', 'EMFILE', 'ENOENT')) throw error;
      const timer = setInterval(() => this.catchUp(), POLL_MS).unref();
      this.stopWatching = () => clearInterval(timer);
    }
    this.catchUp();
  }

  /** Reads what was written since, without waiting for the watcher to say so. */
  catchUp(): void {
    const accept = (line: Buffer): void => {
      const event = this.transcript.read(line);
      if (event) this.listener?.(event);
    };
    while (this.listener && this.lines.read(accept));
  }

  close(): void {
    this.listener = undefined;
    this.stopWatching?.();
    fs.closeSync(this.lines.fd);
  }
}

export async function hasOwnTurns(home: string, path: string): Promise<boolean> {
  const rollout = await Rollout.open(home, path, { withHistory: false });
  rollout?.close();
  return rollout?.transcript.turns.length !== 0;
}

/** The files that a fork's history lies in, oldest first, each with the offset at which the next one left it. */
function basesOf(home: string, meta: SessionMeta): { path: string; end: number }[] {
  const paths = new Map(meta.history_base ? listRollouts(home).map(file => [file.id, file.path]) : []);
  const bases: { path: string; end: number }[] = [];
  for (
    let base = meta.history_base, path;
    base && (path = paths.get(base.thread_id));
    base = readMeta(path)?.history_base
  ) {
    paths.delete(base.thread_id);
    bases.unshift({ path, end: base.end_byte_offset });
  }
  return bases;
}
