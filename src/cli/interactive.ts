import { hasFlag, positionalsOf, subcommandOf, type Argument } from '../codex/arguments.js';
import type { Codex } from '../codex/locate.js';
import { TuiProcess } from '../codex/tui-process.js';
import type { Exit } from '../terminal/pty.js';
import { enterRawMode, leaveRawMode } from '../terminal/tty.js';
import { ENDING_SIGNALS } from './pass-through.js';
import { prepareLaunch } from './prepare.js';

/** Starts Codex first. The rest of codexr loads while Codex does. */
export async function runInteractive(codex: Codex, args: Argument[]): Promise<Exit> {
  const prepared = await prepareLaunch(codex, args);
  const { launch, hooks } = prepared;
  const child = new TuiProcess(launch, hooks.flags);
  try {
    // A prompt on the command line meets no Enter. Without hooks, its snapshot has to come before Codex does.
    const prompt = prepared.active && !hooks.channel ? promptArgument(launch.args) : undefined;
    if (prompt === undefined) child.start();
    const forward = (signal: NodeJS.Signals): void => void child.stop(signal);
    for (const signal of ENDING_SIGNALS) process.on(signal, forward);
    // What is left to do after Codex can be interrupted. SIGHUP comes more than once as a terminal closes.
    void child.exited.then(() => process.off('SIGINT', forward));
    const [{ attach }] = await Promise.all([import('./tui/attach.js'), enterRawMode()]);
    return await attach(prepared, child, prompt);
  } finally {
    child.signal('SIGHUP');
    hooks.channel?.close();
    leaveRawMode();
  }
}

function promptArgument(args: Argument[]): string | undefined {
  const words = positionalsOf(args).map(({ value }) => value);
  const subcommand = subcommandOf(args);
  if (subcommand === 'agents') return undefined;
  if (subcommand !== 'resume' && subcommand !== 'fork') return words[0];
  return words[hasFlag(args, '--last') ? 1 : 2];
}
