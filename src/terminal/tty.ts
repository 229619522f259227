import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { findProgram } from '../base/find-program.js';
import type { Size } from './pty.js';

export function terminalSize(): Size {
  const [columns, rows] = process.stdout.getWindowSize();
  return { columns: columns || 80, rows: rows || 24 };
}

/** Node's raw mode still turns LF into CR LF, which would move the cursor of an editor that Codex opens. */
export async function enterRawMode(): Promise<void> {
  process.stdin.setRawMode(true);
  const stty = findProgram('stty');
  if (stty) await once(spawn(stty, ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] }), 'exit');
}

export function leaveRawMode(): void {
  process.stdin.setRawMode(false);
}

/** Stops this process's group as Ctrl-Z would, and returns when the shell continues it. */
export async function suspend(): Promise<void> {
  leaveRawMode();
  process.kill(0, 'SIGTSTP');
  await enterRawMode();
  // Node reads the size only on SIGWINCH, which went to the shell meanwhile.
  process.emit('SIGWINCH', 'SIGWINCH');
}
