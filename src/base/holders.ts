import fs from 'node:fs';
import { spawnSync } from 'node:child_process';
import { tolerate } from './errors.js';
import { toBytePath, toNative, type BytePath } from './paths.js';

const GONE_OR_FOREIGN = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM', 'ENOTDIR', 'EINVAL', 'ENAMETOOLONG'];
const LSOF = '/usr/sbin/lsof';
const LSOF_PATIENCE_MS = 3000;
// More would not fit on a command line.
const MOST_LSOF_PATHS = 500;

export interface Holder {
  pid: number;
  name: string;
  writes: boolean;
  /** Suspended, as by Ctrl-Z. */
  stopped: boolean;
  /** This process started it, directly or not. */
  ours: boolean;
}

export const nameHolder = ({ name, pid }: Holder): string => `${name} (pid ${pid})`;

/** The other processes that have each of these files open. Windows needs none of this: it refuses to replace them. */
export function holdersOf(paths: Set<BytePath>): Map<BytePath, Holder[]> {
  const holders = new Map<BytePath, Holder[]>();
  if (paths.size === 0) return holders;
  const find = { linux: fromProc, darwin: fromLsof }[process.platform as string];
  for (const [path, holder] of find?.(paths) ?? [])
    if (holder.pid !== process.pid) holders.getOrInsert(path, []).push(holder);
  return holders;
}

const readProc = (path: string): string => tolerate(GONE_OR_FOREIGN, () => fs.readFileSync(path, 'utf8')) ?? '';
const listProc = (path: string): string[] => tolerate(GONE_OR_FOREIGN, () => fs.readdirSync(path)) ?? [];

function* fromProc(paths: Set<BytePath>): Generator<[BytePath, Holder]> {
  for (const pid of listProc('/proc').map(Number)) {
    for (const fd of pid && pid !== process.pid ? listProc(`/proc/${pid}/fd`) : []) {
      const path = tolerate(GONE_OR_FOREIGN, () => fs.readlinkSync(`/proc/${pid}/fd/${fd}`, 'latin1'));
      if (path === undefined || !paths.has(path)) continue;
      const flags = parseInt(/flags:\s+(\d+)/.exec(readProc(`/proc/${pid}/fdinfo/${fd}`))?.[1] ?? '0', 8);
      const { name, state } = statusOf(pid);
      yield [path, { pid, name, writes: (flags & 3) !== 0, stopped: state === 'T', ours: descendsFromUs(pid) }];
    }
  }
}

function statusOf(pid: number): { name: string; state: string; parent: number } {
  const [, name = '', state = '', parent = '0'] = /^\d+ \((.*)\) (\S) (\d+)/s.exec(readProc(`/proc/${pid}/stat`)) ?? [];
  return { name, state, parent: Number(parent) };
}

const descendsFromUs = (pid: number): boolean =>
  pid === process.pid || (pid > 1 && descendsFromUs(statusOf(pid).parent));

function* fromLsof(paths: Set<BytePath>): Generator<[BytePath, Holder]> {
  const names = [...paths].slice(0, MOST_LSOF_PATHS).map(toNative);
  const { stdout } = spawnSync(LSOF, ['-w', '-F', 'pcan', '--', ...names], {
    encoding: 'utf8',
    timeout: LSOF_PATIENCE_MS,
  });
  const fields: Record<string, string> = {};
  for (const line of (stdout ?? '').split('\n')) {
    fields[line.charAt(0)] = line.slice(1);
    if (line[0] !== 'n') continue;
    const holder = { pid: Number(fields.p), name: fields.c ?? '', writes: fields.a !== 'r' };
    yield [toBytePath(fields.n!), { ...holder, stopped: false, ours: false }];
  }
}
