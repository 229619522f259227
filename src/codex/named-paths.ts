import fs from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { parse, type Command, type For, type Redirect, type Word } from 'unbash';
import { tolerate } from '../base/errors.js';
import { expandWord, type ShellState } from './naming/shell-words.js';

const PATCH_PATH = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$/gm;
const WRAPPERS = new Set(['sudo', 'env', 'command', 'exec', 'nohup', 'nice', 'timeout', 'builtin']);
const SHELLS = new Set(['sh', 'bash', 'zsh', 'dash']);
const MOST_NESTED_SHELLS = 4;

interface Invocation {
  options: string[];
  operands: string[];
  /** The value of `-t`. */
  folder?: string;
}

/** For each destructive command: its options that take a value, and the paths that it may destroy or create. */
const COMMANDS: Record<string, { valued?: string[]; paths(call: Invocation, cwd: string): string[] }> = {
  rm: { paths: call => call.operands },
  rmdir: { paths: call => call.operands },
  unlink: { paths: call => call.operands },
  shred: { valued: ['-n', '-s'], paths: call => call.operands },
  tee: { paths: call => call.operands },
  truncate: { valued: ['-s', '-r', '--size', '--reference'], paths: call => call.operands },
  cp: { valued: ['-t', '-S'], paths: destinations },
  ln: { valued: ['-t', '-S'], paths: destinations },
  install: { valued: ['-t', '-m', '-o', '-g'], paths: destinations },
  mv: { valued: ['-t', '-S'], paths: (call, cwd) => [...sources(call), ...destinations(call, cwd)] },
  dd: { paths: call => call.operands.filter(operand => operand.startsWith('of=')).map(operand => operand.slice(3)) },
  sed: { valued: ['-e', '-f', '--expression', '--file'], paths: editedInPlace },
  perl: { valued: ['-e', '-E'], paths: editedInPlace },
};

export interface ToolCall {
  /** The hook's `tool_name`: `Bash`, `apply_patch`, `mcp__server__tool`. A `!command` is `Bash` too. */
  tool: string;
  /** The hook's `tool_input`. */
  input: unknown;
  cwd: string;
}

export interface NamedPaths {
  /** Absolute and native. */
  paths: string[];
  /** False where a limit cut the list short. */
  complete: boolean;
}

/** The paths that a tool is about to change, as far as its call shows them. */
export function namedPaths({ tool, input, cwd }: ToolCall): Promise<NamedPaths> {
  const { command } = (input ?? {}) as { command?: unknown };
  if (typeof command !== 'string') return Promise.resolve({ paths: [], complete: true });
  return Promise.resolve({ paths: (tool === 'apply_patch' ? patchPaths : shellPaths)(command, cwd), complete: true });
}

export function patchPaths(patch: string, cwd: string): string[] {
  return [...patch.matchAll(PATCH_PATH)].map(match => resolve(cwd, match[1]!));
}

/**
 * The paths that a command line's destructive commands and redirections name. A path that is only read is not among
 * them.
 */
export function shellPaths(script: string, cwd: string, depth = 0): string[] {
  const found: string[] = [];
  const visit = (node: unknown, state: ShellState): void => {
    if (typeof node !== 'object' || node === null) return;
    const { type } = node as { type?: string };
    if (type === 'Subshell') state = { cwd: state.cwd, variables: new Map(state.variables) };
    if (type === 'For')
      state.variables.set(
        (node as For).name.value,
        ((node as For).wordlist ?? []).flatMap(word => expandWord(word, state)),
      );
    if (type === 'Redirect') found.push(...redirected(node as Redirect, state));
    // Words and commands work these out only when asked, so they are not among their own values.
    const { parts, script } = node as { parts?: unknown; script?: unknown };
    for (const child of new Set([...(Object.values(node) as unknown[]), parts, script])) visit(child, state);
    if (type === 'Command') for (const path of run(node as Command, state, depth)) found.push(path);
  };
  const state: ShellState = { cwd, variables: new Map() };
  visit(parse(script).commands, state);
  // Codex applies a patch that is piped to `apply_patch` itself.
  return [...new Set([...found, ...(script.includes('apply_patch') ? patchPaths(script, state.cwd) : [])])];
}

function redirected({ operator, target }: Redirect, state: ShellState): string[] {
  if (!target || !operator.includes('>') || (operator === '>&' && /^(\d+|-)$/.test(target.value))) return [];
  return expandWord(target, state).map(path => resolve(state.cwd, path));
}

function run(command: Command, state: ShellState, depth: number): string[] {
  for (const item of [...command.prefix, ...command.suffix]) {
    if (item.type === 'Assignment')
      state.variables.set(item.name, item.value.type === 'Word' ? expandWord(item.value, state) : []);
  }
  const given = [command.name, ...command.suffix].filter((item): item is Word => item?.type === 'Word');
  while (WRAPPERS.has(given[0]?.value ?? '') || /^(-|\d|\w+=)/.test(given[0]?.value ?? '')) given.shift();
  const name = basename(given.shift()?.value ?? '');
  if (name !== 'cd' && !SHELLS.has(name) && !Object.hasOwn(COMMANDS, name)) return [];
  // A word that cannot be known still takes up its place, or `cp a $(x)` would seem to overwrite `a`.
  const words = given.flatMap(word => (expanded => (expanded.length > 0 ? expanded : ['\0']))(expandWord(word, state)));
  if (name === 'cd') state.cwd = resolve(state.cwd, words.at(-1) ?? process.env.HOME ?? '');
  if (SHELLS.has(name)) {
    const at = words.findIndex(word => /^-\w*c$/.test(word));
    return at >= 0 && depth < MOST_NESTED_SHELLS ? shellPaths(words[at + 1] ?? '', state.cwd, depth + 1) : [];
  }
  const paths = COMMANDS[name]?.paths(invocationOf(words, COMMANDS[name].valued ?? []), state.cwd) ?? [];
  return paths
    .filter(Boolean)
    .map(path => resolve(state.cwd, path))
    .filter(path => !path.includes('\0'));
}

function invocationOf(words: string[], valued: string[]): Invocation {
  const call: Invocation = { options: [], operands: [] };
  for (let i = 0; i < words.length; i++) {
    const word = words[i]!;
    if (word === '--') return { ...call, operands: call.operands.concat(words.slice(i + 1)) };
    (/^-./.test(word) ? call.options : call.operands).push(word);
    const option = /^-[a-zA-Z]+$/.test(word) ? `-${word.at(-1)}` : word;
    const value = valued.includes(option) ? words[++i] : undefined;
    call.folder = option === '-t' ? value : (/^--target-directory=(.*)/.exec(word)?.[1] ?? call.folder);
  }
  return call;
}

const sources = ({ operands, folder }: Invocation): string[] => (folder ? operands : operands.slice(0, -1));

function destinations(call: Invocation, cwd: string): string[] {
  const target = call.folder ?? call.operands.at(-1);
  if (!target || resolve(cwd, target).includes('\0')) return [];
  const isFolder =
    target.endsWith('/') ||
    tolerate(['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG'], () =>
      fs.statSync(resolve(cwd, target)).isDirectory(),
    );
  return isFolder && !call.options.includes('-T')
    ? sources(call).map(source => join(target, basename(source)))
    : [target];
}

function editedInPlace({ options, operands }: Invocation): string[] {
  if (!options.some(option => /^(-[a-zA-Z0]*i|--in-place)/.test(option))) return [];
  const scriptIsOperand = !options.some(option => /^(-[a-zA-Z]*[ef]$|--expression|--file)/.test(option));
  // BSD sed takes the backup suffix as a word of its own: `-i ''`.
  return operands.filter(Boolean).slice(Number(scriptIsOperand));
}
