import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { findProgram } from '../../src/base/find-program.js';

/** Ends the script with a line that says what to install, unless all of `programs` are there. */
export function need(programs: string[], advice: string): void {
  const missing = programs.filter(name => !findProgram(name));
  if (missing.length === 0) return;
  console.error(`This needs ${missing.join(', ')}. ${advice}`);
  process.exit(2);
}

export function needRoot(reason: string): void {
  if (process.platform === 'linux' && process.getuid?.() === 0) return;
  console.error(`This needs root on Linux, ${reason}.`);
  process.exit(2);
}

/** The exit code. */
export const run = (program: string, args: string[], options: SpawnSyncOptions = {}): number =>
  spawnSync(program, args, { stdio: 'inherit', ...options }).status ?? 1;

export function mustRun(program: string, args: string[], options?: SpawnSyncOptions): void {
  const code = run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with code ${code}`);
}
