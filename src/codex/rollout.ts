import fs from 'node:fs';
import { basename } from 'node:path';
import { setImmediate as nextLoopTurn } from 'node:timers/promises';
import { MISSING, tolerate } from '../base/errors.js';
import { listRollouts, readMeta, type SessionMeta } from './rollout-files.js';
import { isCompressed, RolloutLines } from './rollout-lines.js';
import { Transcript, type TranscriptEvent, type Turn } from './transcript.js';

// Windows reports no append to a file that is held open, so there the poll does the work. Elsewhere it makes up for a
// network volume, or for a watch that could not be had.
const POLL_MS = 50;
const WATCHED_POLL_MS = process.platform === 'win32' ? POLL_MS : 1000;

/** A conversation as Codex records it: the history that it inherits, then its own file, followed as it grows. */
export class Rollout {
  readonly transcript = new Transcript();
  /** How many of the turns come from the conversation that it was forked from, or from its own earlier file. */
  inherited = 0;
  /** By name, each file that its history lies in: where it left that, and after how many turns. */
  private readonly bases = new Map<string, { end: number; turns: number }>();
  private readonly lines: RolloutLines;
  private listener: ((event: TranscriptEvent) => void) | undefined;
  private stopWatching: (() => void) | undefined;

  private constructor(
    readonly path: string,
    readonly meta: SessionMeta,
  ) {
    this.lines = new RolloutLines(path);
  }

  /** Undefined while the file has no first line yet. */
  static async open(home: string, path: string, { withHistory = true } = {}): Promise<Rollout | undefined> {
    const meta = readMeta(path);
    if (!meta) return undefined;
    const rollout = new Rollout(path, meta);
    const accept = (line: Buffer): void => void rollout.transcript.read(line);
    for (const { path: base, end } of withHistory ? basesOf(home, meta) : []) {
      await readAll(new RolloutLines(base, end), accept);
      rollout.bases.set(basename(base), { end, turns: rollout.transcript.turns.length });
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
    // A fork of a legacy thread begins with a copy of its history. Ids begin with their time.
    if (meta.forked_from_id && !meta.history_base)
      rollout.inherited = transcript.turns.findLastIndex(turn => turn.id < meta.id) + 1;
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

  /** Every working directory that its turns ran in, inherited ones too, oldest first. */
  get folders(): string[] {
    return [...new Set([...this.transcript.folders, this.roots[0]!])];
  }

  /** All the turns of a file that this one inherits from, if only the rest of it needs to be read. */
  async turnsOfBase(path: string): Promise<Turn[] | undefined> {
    const base = this.bases.get(basename(path));
    if (!base || isCompressed(path)) return undefined;
    const [lines, rest] = [new RolloutLines(path), new Transcript()];
    lines.seek(base.end);
    await readAll(lines, line => rest.read(line));
    return [...this.transcript.turns.slice(0, base.turns), ...rest.turns];
  }

  follow(listener: (event: TranscriptEvent) => void): void {
    this.listener = listener;
    const watcher = tolerate(['ENOSPC', 'EMFILE', ...MISSING], () =>
      fs.watch(this.path, { persistent: false }, () => this.catchUp()).on('error', () => this.catchUp()),
    );
    const timer = setInterval(() => this.catchUp(), watcher ? WATCHED_POLL_MS : POLL_MS).unref();
    this.stopWatching = () => {
      watcher?.close();
      clearInterval(timer);
    };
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
    this.lines.close();
  }
}

async function readAll(lines: RolloutLines, accept: (line: Buffer) => void): Promise<void> {
  try {
    while (lines.read(accept)) await nextLoopTurn();
  } finally {
    lines.close();
  }
}

export async function hasOwnTurns(home: string, path: string): Promise<boolean> {
  const rollout = await Rollout.open(home, path, { withHistory: false });
  rollout?.close();
  return !rollout || rollout.transcript.turns.length > rollout.inherited;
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
