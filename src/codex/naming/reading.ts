import { isAbsolute, resolve } from 'node:path';

/** Stands in a word for text that only running the command would tell. Such a word names nothing. */
export const UNKNOWN = '\0';
/** Stands in a word for text that a costly lookup would tell. Such a word names the folder around it. */
export const ROUGH = '\x01';

/** A program that may change files, with its arguments as the shell would pass them. */
export interface Call {
  program: string;
  args: string[];
  cwd: string;
}

export interface GlobStyle {
  /** Windows' shells match hidden names, and ignore case. */
  loose?: boolean;
}

/** All that may take long or much memory, and so is done only in a worker. */
export interface Lookups {
  braces(word: string): string[];
  glob(pattern: string, cwd: string, style?: GlobStyle): string[];
  /** Whether a whole text matches a pattern, in which `*` also crosses slashes. */
  matcher(pattern: string): (text: string) => boolean;
  /** The paths on which `find` reaches each of its actions, by the action's place among `args`. */
  find(args: string[], cwd: string): Map<number, string[]>;
  realPath(path: string): string;
  workTree(folder: string): string | undefined;
  lines(path: string): string[] | undefined;
}

export class LimitReached extends Error {}

const MOST_NESTED_SCRIPTS = 16;
const CHARACTERS_PER_STEP = 256;

/** One pass over a command line. Without `lookups` it is quick, and leaves ROUGH where one was needed. */
export class Reading {
  readonly calls: Call[] = [];
  /** False once a limit has left something out. */
  complete = true;
  /** A PowerShell command was met in what was taken for a POSIX script. */
  sawCmdlet = false;
  private spent = 0;
  private depth = 0;

  constructor(
    private readonly steps: number,
    readonly lookups?: Lookups,
  ) {}

  spend(steps: number, characters = 0): void {
    this.spent += steps + characters / CHARACTERS_PER_STEP;
    if (this.spent > this.steps) throw new LimitReached();
  }

  /** A loop may use half of the steps. The rest of it is then read roughly, so that what follows is read at all. */
  forEach(values: string[], body: (value: string) => void): void {
    for (const [i, value] of values.entries()) {
      this.spend(1);
      if (i === 0 || this.spent < this.steps / 2) body(value);
      else {
        this.complete = false;
        return body(commonStart(values.slice(i)) + ROUGH);
      }
    }
  }

  nested<T>(read: () => T): T | undefined {
    if (this.depth >= MOST_NESTED_SCRIPTS) return void (this.complete = false);
    this.depth++;
    try {
      return read();
    } finally {
      this.depth--;
    }
  }

  add(program: string, args: string[], cwd: string): void {
    this.spend(1 + args.length / 8);
    this.calls.push({ program, args, cwd });
  }
}

function commonStart(values: string[]): string {
  return values.reduce((start, value) => {
    while (!value.startsWith(start)) start = start.slice(0, -1);
    return start;
  });
}

/** `..` stays, because after a link it leads elsewhere than the text says. Windows alone goes by the text. */
export function absolute(cwd: string, path: string): string {
  if (path.includes(UNKNOWN)) return UNKNOWN;
  if (process.platform === 'win32') return resolve(cwd, path) + (/[\\/]\.?$/.test(path) ? '\\' : '');
  return isAbsolute(path) ? path : `${cwd}/${path}`;
}

/** `/usr/bin/RM.exe` is `rm`. */
export const programOf = (word: string): string =>
  word
    .slice(Math.max(word.lastIndexOf('/'), word.lastIndexOf('\\')) + 1)
    .toLowerCase()
    .replace(/\.exe$/, '');

export const escapeGlob = (text: string): string => text.replace(/[\\*?[\]()|!@+{}^$]/g, '\\$&');
export const unescapeGlob = (pattern: string): string => pattern.replace(/\\(.)/gs, '$1');

/** Where the first wildcard of a pattern is, or -1. */
export const wildcardAt = (pattern: string): number => pattern.replace(/\\./gs, '__').search(/[*?[]|[!@+]\(/);

/** The matches of a pattern. One that has none stays as it is, as in bash: `[id].tsx` is a common name. */
export function matchesOf(pattern: string, cwd: string, reading: Reading, style?: GlobStyle): string[] {
  const at = wildcardAt(pattern);
  if (at < 0 || pattern.includes(UNKNOWN)) return [unescapeGlob(pattern)];
  if (!reading.lookups) return [unescapeGlob(pattern.slice(0, at)) + ROUGH];
  const matches = reading.lookups.glob(pattern, cwd, style);
  reading.spend(matches.length / 8);
  return matches.length > 0 ? matches : [pattern.includes('*') ? UNKNOWN : unescapeGlob(pattern)];
}
