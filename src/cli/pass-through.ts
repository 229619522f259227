import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import type { Codex } from '../codex/locate.js';
import { CodexrError } from '../base/errors.js';
import type { Exit } from '../terminal/pty.js';

export const ENDING_SIGNALS: NodeJS.Signals[] =
  process.platform === 'win32'
    ? ['SIGINT', 'SIGTERM', 'SIGHUP']
    : ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'];

/** Runs Codex on our own stdio. `stop` interrupts it. */
export function passThrough(
  { program, args: prefix, env, path }: Codex,
  args: string[],
  stop?: AbortSignal,
): Promise<Exit> {
  const child = spawn(program, [...prefix, ...args], { env, stdio: 'inherit' });
  stop?.addEventListener('abort', () => child.kill('SIGINT'));
  // On Windows the console has already sent Ctrl-C to the child, and kill() would end it outright.
  const forward = (signal: NodeJS.Signals): void =>
    void ((process.platform === 'win32' && signal === 'SIGINT') || child.kill(signal));
  for (const signal of ENDING_SIGNALS) process.on(signal, forward);
  return new Promise<Exit>((resolve, reject) => {
    child.on('error', cause =>
      reject(new CodexrError('codex-failed', `Cannot run Codex at ${path}: ${cause.message}`, { path, cause })),
    );
    child.on('exit', (code, signal) =>
      resolve({ code: code ?? 1, signal: signal ? constants.signals[signal] : undefined }),
    );
  }).finally(() => ENDING_SIGNALS.forEach(signal => process.off(signal, forward)));
}

/** Ends as Codex did, by the same signal if there was one, once our own output is out. */
export function exitLike({ code, signal }: Exit): void {
  const end = (): void => {
    const name = ENDING_SIGNALS.find(known => constants.signals[known] === signal);
    if (name) process.removeAllListeners(name);
    // Raising a crash's signal would dump our core in place of Codex's, and SIGUSR1 starts Node's debugger.
    if ((name && name !== 'SIGUSR1') || signal === constants.signals.SIGKILL) process.kill(process.pid, signal);
    process.exit(signal ? 128 + signal : code);
  };
  if (process.stdout.writableLength > 0) process.stdout.write('', end);
  else end();
}
