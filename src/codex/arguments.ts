import { resolve } from 'node:path';

/** One option with its value, or one positional argument. `raw` is how it was written. */
export interface Argument {
  flag?: string;
  value?: string;
  raw: string[];
  /** It stands after `--`. */
  literal?: boolean;
}

const SHORT: Record<string, string> = {
  c: '--config',
  i: '--image',
  m: '--model',
  p: '--profile',
  s: '--sandbox',
  C: '--cd',
  a: '--ask-for-approval',
  o: '--output-last-message',
  h: '--help',
  V: '--version',
};
const TAKES_VALUE = new Set([
  '--config',
  '--image',
  '--model',
  '--profile',
  '--sandbox',
  '--cd',
  '--ask-for-approval',
  '--output-last-message',
  '--enable',
  '--disable',
  '--remote',
  '--remote-auth-token-env',
  '--env',
  '--local-provider',
  '--add-dir',
  '--thread-source',
  '--cyber-access-program',
  '--output-schema',
  '--color',
  '--base',
  '--commit',
  '--title',
  '--thread',
  '--message',
  '--approvals-reviewer',
  '--effort',
  '--reasoning-summary',
  '--service-tier',
  '--verbosity',
  '--web-search',
]);

/**
 * Understands Codex's command line just far enough to take settings out and put them back. Joining every `raw` gives
 * it back whole.
 */
export function parseArguments(argv: string[]): Argument[] {
  const parsed: Argument[] = [];
  for (let i = 0; i < argv.length; i++) {
    const word = argv[i]!;
    if (word === '--')
      return [
        ...parsed,
        { flag: '--', raw: [word] },
        ...argv.slice(i + 1).map(value => ({ value, raw: [value], literal: true })),
      ];
    const [, long, short, attached] = /^(?:(--[^=]+)(?:=|$)|-([^-])=?)(.*)$/s.exec(word) ?? [];
    const flag = long ?? (short && (SHORT[short] ?? `-${short}`));
    const start = i;
    let value = flag ? attached || undefined : word;
    if (flag && value === undefined && !word.endsWith('=') && TAKES_VALUE.has(flag) && i + 1 < argv.length) {
      value = argv[++i];
      while (flag === '--image' && !isNestedUnderExec(parsed) && argv[i + 1]?.startsWith('-') === false) i++;
    }
    parsed.push({ flag, value, raw: argv.slice(start, i + 1) });
  }
  return parsed;
}

/** `exec resume` and `exec fork` take one image for each flag, where the other forms take a list. */
function isNestedUnderExec(args: Argument[]): boolean {
  const [first = '', second = ''] = positionalsOf(args).map(({ value }) => value);
  return ['exec', 'e'].includes(first) && ['resume', 'fork'].includes(second);
}

export const rawOf = (args: Argument[]): string[] => args.flatMap(argument => argument.raw);
export const hasFlag = (args: Argument[], ...flags: string[]): boolean =>
  args.some(({ flag = '' }) => flags.includes(flag));
export const valuesOf = (args: Argument[], name: string): string[] =>
  args.flatMap(({ flag, value }) => (flag === name && value !== undefined ? [value] : []));
export const positionalsOf = (args: Argument[]): Argument[] => args.filter(({ flag }) => flag === undefined);

/** The working folder, then those added to it. */
export function rootsOf(args: Argument[]): string[] {
  const cwd = resolve(valuesOf(args, '--cd').at(-1) ?? '');
  return [...new Set([cwd, ...valuesOf(args, '--add-dir').map(folder => resolve(cwd, folder))])];
}

export function subcommandOf(args: Argument[]): string | undefined {
  const [first] = positionalsOf(args);
  return first?.literal ? undefined : first?.value;
}
