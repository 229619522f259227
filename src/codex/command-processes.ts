import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { uptime } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { MISSING, tolerate } from '../base/errors.js';
import { isRunning } from './hook-channel.js';

// Codex needs a moment to kill a command that it has given up.
const FIRST_LOOK_MS = 50;
const POLL_MS = 500;
// /proc counts in hundredths of a second, and ps in seconds.
const SLACK_MS = process.platform === 'linux' ? 30 : 1500;
const TICK_MS = 10;

interface Process {
  pid: number;
  parent: number;
  began: number;
}

/**
 * Codex reports no end for a command that an early interrupt killed, nor any in a legacy thread. This resolves true
 * once no process below ours is left that began between these times, and false where that cannot be told, or is no
 * longer wanted.
 */
export async function commandHasEnded(from: number, to: number, isWanted: () => boolean): Promise<boolean> {
  let pids: number[] = [];
  for (let pause = FIRST_LOOK_MS; ; pause = POLL_MS) {
    await sleep(pause, undefined, { ref: false });
    if (!isWanted()) return false;
    if (pids.some(isRunning)) continue;
    const ours = descendants(await listProcesses());
    // Not even Codex can be seen.
    if (ours.length === 0) return false;
    pids = ours.filter(({ began }) => began >= from - SLACK_MS && began <= to + SLACK_MS).map(({ pid }) => pid);
    if (pids.length === 0) return true;
  }
}

function descendants(all: Process[]): Process[] {
  const family = new Set([process.pid]);
  for (const parent of family) for (const one of all) if (one.parent === parent) family.add(one.pid);
  return all.filter(({ parent }) => family.has(parent));
}

async function listProcesses(): Promise<Process[]> {
  if (process.platform === 'win32') return [];
  if (process.platform === 'linux') return readProc();
  const listing = await new Promise<string>(resolve =>
    execFile('/bin/ps', ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'etime='], (error, text) =>
      resolve(error ? '' : text),
    ),
  );
  return parsePs(listing, Date.now());
}

function readProc(): Process[] {
  const booted = Date.now() - uptime() * 1000;
  const pids = (tolerate(MISSING, () => fs.readdirSync('/proc')) ?? []).filter(name => /^\d+$/.test(name));
  return pids.flatMap(pid => {
    const stat = tolerate([...MISSING, 'ESRCH', 'EACCES', 'EPERM'], () =>
      fs.readFileSync(`/proc/${pid}/stat`, 'latin1'),
    );
    // The fields after the name, which may hold anything.
    const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (!fields || fields[0] === 'Z') return [];
    return [{ pid: Number(pid), parent: Number(fields[1]), began: booted + Number(fields[19]) * TICK_MS }];
  });
}

/** Each line is a pid, its parent's, and an age as `[[days-]hours:]minutes:seconds`. */
export function parsePs(listing: string, now: number): Process[] {
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)$/gm)].map(match => {
    const [pid = 0, parent = 0, days = 0, hours = 0, minutes = 0, seconds = 0] = match
      .slice(1)
      .map(field => Number(field ?? 0));
    return { pid, parent, began: now - (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000 };
  });
}
