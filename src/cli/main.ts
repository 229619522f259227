import { spawnSync } from 'node:child_process';
import { hasFlag, parseArguments, positionalsOf, rawOf, subcommandOf, type Argument } from '../codex/arguments.js';
import { locateCodex, type Codex } from '../codex/locate.js';
import { toCodexrError } from '../base/errors.js';
import { runPlainCodex, unsupportedSystem } from './system.js';
import type { Exit } from '../terminal/pty.js';
import { exitLike, passThrough } from './pass-through.js';
import { complain, notify } from './report.js';
import { withoutOwnFlags } from './settings.js';

const RUNS_TURNS = ['exec', 'e', 'review'];
const OPENS_TUI = ['resume', 'fork', 'agents'];
// Their turns run in Codex's shared background server, which knows nothing of codexr.
const USES_DAEMON = ['queue', 'remote-control'];

/** Each form loads only its own code: start-up time is the user's. */
async function run(argv: string[]): Promise<Exit> {
  const args = parseArguments(argv);
  const subcommand = subcommandOf(args);
  const system = unsupportedSystem();
  if (system && !hasFlag(args, '--help', '--version')) return runPlainCodex(system, args);
  const [first, second] = positionalsOf(args);
  if (subcommand === 'snapshots' || (subcommand === 'help' && second?.value === 'snapshots')) {
    const at = args.indexOf(subcommand === 'help' ? second! : first!);
    const rest = [...rawOf(args.slice(at + 1)), ...(subcommand === 'help' ? ['--help'] : [])];
    return { code: await (await import('./snapshots/program.js')).runSnapshots(args.slice(0, at), rest) };
  }

  const asks = hasFlag(args, '--help', '--version');
  if ((asks && !subcommand) || (subcommand === 'help' && !second)) return (await import('./about.js')).about(args);
  const codex = locateCodex();
  if (!asks && RUNS_TURNS.includes(subcommand ?? '')) return (await import('./exec.js')).runExec(codex, args);
  if (!asks && process.stdin.isTTY && process.stdout.isTTY && isInteractive(codex, args))
    return (await import('./interactive.js')).runInteractive(codex, args);
  if (!asks && subcommand === 'delete') return (await import('./delete.js')).runDelete(codex, args);
  if (!asks && USES_DAEMON.includes(subcommand ?? ''))
    notify("Turns that run in Codex's background server get no snapshots.");
  return passThrough(codex, rawOf(withoutOwnFlags(args)));
}

/** Only Codex knows whether a single word is one of its subcommands or a prompt. */
function isInteractive({ program, args: prefix, env }: Codex, args: Argument[]): boolean {
  const word = subcommandOf(args);
  if (word === undefined || OPENS_TUI.includes(word) || !/^[a-z][a-z0-9-]*$/.test(word)) return true;
  return word !== 'help' && spawnSync(program, [...prefix, 'help', word], { env, stdio: 'ignore' }).status !== 0;
}

void run(process.argv.slice(2))
  .catch((error: unknown) => {
    complain(error);
    return { code: toCodexrError(error).code === 'usage' ? 2 : 1 };
  })
  .then(exitLike);
