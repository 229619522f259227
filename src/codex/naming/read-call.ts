import { readCmd } from './cmd.js';
import { pathsOf } from './commands.js';
import { settle } from './places.js';
import { readPowerShell } from './powershell.js';
import { runProgram } from './programs.js';
import { absolute, LimitReached, programOf, Reading, ROUGH, type Lookups } from './reading.js';
import { readShell } from './shell-script.js';
import { readArguments } from './tool-arguments.js';

export interface ToolCall {
  /** The hook's `tool_name`: `Bash`, `apply_patch`, `mcp__server__tool`. A `!command` is `Bash` too. */
  tool: string;
  /** The hook's `tool_input`. */
  input: unknown;
  cwd: string;
  /** The workspace's folders, by default `cwd`. The repository around them is saved anyway, so git does not name it. */
  roots?: string[];
}

export interface NamedPaths {
  /** Absolute and native. */
  paths: string[];
  /** False where a limit cut the list short. */
  complete: boolean;
}

export interface Findings extends NamedPaths {
  /** Lookups, or more steps, would give a better answer. */
  rough: boolean;
}

/** Enough to keep the disk busy, and few enough to leave it to others too. */
const QUESTIONS_AT_ONCE = 64;

export function scriptOf({ input }: ToolCall): string | undefined {
  const { command, cmd } = (input ?? {}) as { command?: unknown; cmd?: unknown };
  const script = typeof input === 'string' ? input : (command ?? cmd);
  if (Array.isArray(script)) return script.map(word => `'${String(word).replaceAll("'", `'\\''`)}'`).join(' ');
  return typeof script === 'string' ? script : undefined;
}

export async function readCall(call: ToolCall, steps: number, lookups?: Lookups): Promise<Findings> {
  const reading = new Reading(steps, lookups);
  try {
    read(call, reading);
  } catch (error) {
    // A RangeError is the stack's own limit.
    if (!(error instanceof LimitReached || error instanceof RangeError)) throw error;
    reading.complete = false;
  }
  const { calls, complete } = reading;
  const named = [...new Set((await inBatches(calls, each => pathsOf(each, call.roots ?? [call.cwd]))).flat())];
  const paths = [...new Set(await inBatches(named, settle))].filter(path => path !== undefined);
  const isRough = (word: string): boolean => word.includes(ROUGH);
  const rough = !complete || calls.some(({ args, cwd }) => isRough(cwd) || args.some(isRough));
  return { paths, complete: complete && !named.some(isRough), rough };
}

function read(call: ToolCall, reading: Reading): void {
  const script = scriptOf(call);
  if (call.tool === 'apply_patch') return reading.add('apply_patch', [script ?? ''], call.cwd);
  const { workdir } = (call.input ?? {}) as { workdir?: unknown };
  const cwd = typeof workdir === 'string' ? absolute(call.cwd, workdir) : call.cwd;
  if (call.tool !== 'Bash') readArguments(call.tool, call.input, cwd, reading);
  if (script === undefined) return;

  const setting = { reading, cwd, readShell };
  const shell = programOf(process.env.SHELL ?? '');
  const onWindows = process.platform === 'win32';
  // The call does not say which shell will run it. On Windows it is PowerShell, or else cmd, whose switches show it.
  if (onWindows && /\b(del|erase|rd|rmdir|move|copy|cd) ?\/\w\b|%\w+%|^if (not )?exist |\s&\s/im.test(script))
    readCmd(script, setting, runProgram);
  if (!onWindows && shell !== 'pwsh') readShell(script, cwd, reading, shell);
  if (onWindows || shell === 'pwsh' || reading.sawCmdlet) readPowerShell(script, setting, runProgram);
  // Codex takes such a patch out of the command itself, before any shell sees it.
  if (onWindows && script.includes('apply_patch')) readShell(script, cwd, reading, shell);
}

async function inBatches<T, R>(items: T[], task: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += QUESTIONS_AT_ONCE)
    results.push(...(await Promise.all(items.slice(at, at + QUESTIONS_AT_ONCE).map(task))));
  return results;
}
