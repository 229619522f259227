import { onTestFinished } from 'vitest';
import { codexrBin } from '../../scripts/offline/codex-home.ts';
import { Terminal } from '../../scripts/offline/terminal.ts';

/** Runs `codexr snapshots` on a bench, in a terminal. */
export function inTerminal({ files, home }, args, env, options) {
  const terminal = new Terminal(codexrBin, ['snapshots', ...args], {
    cwd: files.root,
    env: { PATH: process.env.PATH, CODEX_HOME: home, ...env },
    ...options,
  });
  onTestFinished(() => terminal.close());
  return terminal;
}
