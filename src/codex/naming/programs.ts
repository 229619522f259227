// What a program does for the reading: it runs another, prints paths for another to use, or changes files itself.
import { basename, dirname } from 'node:path';
import { readCmd } from './cmd.js';
import { changesFiles } from './commands.js';
import { parseFind } from './find-line.js';
import { parseOptions } from './options.js';
import { readPowerShell } from './powershell.js';
import { absolute, escapeGlob, matchesOf, programOf, ROUGH, UNKNOWN, type Reading } from './reading.js';

/** The lines that a command prints, or more. They are worked out only if something reads them. */
export type Output = () => string[];
export const UNTOLD: Output = () => [UNKNOWN];

export interface Setting {
  reading: Reading;
  cwd: string;
  readShell(script: string, cwd: string, reading: Reading, program: string, args?: string[]): void;
}

type Runner = (args: string[], setting: Setting, input: Output, program: string) => Output | void;

export const matters = (program: string): boolean => Object.hasOwn(RUNNERS, program) || changesFiles(program);

export function runProgram([word = '', ...args]: string[], setting: Setting, input: Output = UNTOLD): Output {
  const program = programOf(word);
  if (Object.hasOwn(RUNNERS, program))
    return setting.reading.nested(() => RUNNERS[program]!(args, setting, input, program)) ?? UNTOLD;
  if (changesFiles(program)) setting.reading.add(program, args, setting.cwd);
  return Object.hasOwn(PRINTERS, program) ? () => PRINTERS[program]!(args, setting, input) : UNTOLD;
}

/** A program that runs the rest of its line, after its options and `skipped` operands. */
function wrapper(valued = '', { skipped = 0, folder = '' } = {}): Runner {
  return (args, setting, input) => {
    const options = parseOptions(args, `${valued} ${folder}`, { inOrder: true });
    const words = options.operands.slice(skipped);
    const start = words.findIndex(word => !/^\w+=/.test(word));
    const cwd = options.values(folder).reduce(absolute, setting.cwd);
    return runProgram(words.slice(start), { ...setting, cwd }, input);
  };
}

const shell: Runner = (args, setting, input, program) => {
  const options = parseOptions(args, '-o -O', { inOrder: true });
  const [script, ...rest] = options.operands;
  if (options.has('-c')) setting.readShell(script ?? '', setting.cwd, setting.reading, program, rest);
  else if (script === undefined) setting.readShell(input().join('\n'), setting.cwd, setting.reading, program);
};

const powerShell: Runner = (args, setting) => {
  const at = args.findIndex(arg => /^-(c|command|e|ec|enc|encodedcommand)$/i.test(arg));
  const text = args.slice(at + 1).join(' ');
  readPowerShell(
    /^-e/i.test(args[at] ?? '') ? Buffer.from(text, 'base64').toString('utf16le') : text,
    setting,
    runProgram,
  );
};

const cmd: Runner = (args, setting) => {
  const words = args.slice(args.findIndex(arg => /^\/+[ck]$/i.test(arg)) + 1);
  const quote = (word: string): string => (words.length > 1 && word.includes(' ') ? `"${word}"` : word);
  readCmd(words.map(quote).join(' '), setting, runProgram);
};

function runForEach(paths: string[], words: string[], mark: string, setting: Setting): void {
  setting.reading.forEach(paths, path =>
    runProgram(
      words.map(word => word.split(mark).join(path)),
      setting,
    ),
  );
}

const xargs: Runner = (args, setting, input) => {
  const valued = '-I -J -n -P -L -d -s -E -a --max-args --max-procs --delimiter --arg-file';
  const options = parseOptions(args, valued, { inOrder: true });
  if (!matters(programOf(options.operands[0] ?? ''))) return;
  const mark = options.values('-I -J --replace')[0] ?? (options.has('-i --replace') ? '{}' : undefined);
  const lines = PRINTERS.cat!(options.values('-a --arg-file'), setting, input).filter(Boolean);
  if (mark) return runForEach(lines, options.operands, mark, setting);
  const items = options.has('-0 -d --null --delimiter') ? lines : lines.flatMap(line => line.split(/\s+/));
  runProgram(options.operands.concat(items), setting);
};

const find: Runner = (args, setting) => {
  const { reading, cwd } = setting;
  const { starts, actions } = parseFind(args);
  let found: Map<number, string[]> | undefined;
  const pathsOf = (at: number): string[] => {
    found ??= reading.lookups?.find(args, cwd);
    return found?.get(at) ?? starts.map(start => `${start}/${ROUGH}`);
  };
  for (const { at, name, args: words } of actions) {
    if (name === '-delete') reading.add('rm', ['--', ...pathsOf(at)], cwd);
    else if (name.startsWith('-f')) reading.add('tee', ['--', ...words], cwd);
    else if (!/^-(exec|ok)/.test(name) || !matters(programOf(words[0] ?? ''))) continue;
    else if (!name.endsWith('dir')) runForEach(pathsOf(at), words, '{}', setting);
    else
      reading.forEach(pathsOf(at), path =>
        runForEach([`./${basename(path)}`], words, '{}', { ...setting, cwd: absolute(cwd, dirname(path)) }),
      );
  }
  return () => actions.filter(({ name }) => /^-print0?$/.test(name)).flatMap(({ at }) => pathsOf(at));
};

const each = <T>(names: string, value: T): Record<string, T> =>
  Object.fromEntries(names.split(' ').map(name => [name, value]));

const RUNNERS: Record<string, Runner> = {
  ...each('command builtin exec nohup setsid busybox noglob nocorrect caffeinate', wrapper()),
  ...each('npx pnpx bunx uvx', wrapper('-p --package --from')),
  ...each('sudo doas', wrapper('-u -g -p -C -U --user --group', { folder: '-D --chdir' })),
  ...each('nice ionice stdbuf time', wrapper('-n -c -i -o -e -f')),
  ...each('uv poetry pipenv pnpm yarn bundle', wrapper('--with', { skipped: 1 })),
  env: wrapper('-u --unset', { folder: '-C --chdir' }),
  ...each('timeout gtimeout', wrapper('-s -k --signal --kill-after', { skipped: 1 })),
  flock: wrapper('-w -E --timeout', { skipped: 1 }),
  ...each('sh bash zsh dash ksh ash', shell),
  ...each('pwsh powershell', powerShell),
  ...each('find gfind', find),
  ...each('apply_patch applypatch', (args, { reading, cwd }, input) =>
    reading.add('apply_patch', [args[0] ?? input().join('\n')], cwd),
  ),
  cmd,
  xargs,
};

type Printer = (args: string[], setting: Setting, input: Output) => string[];

const operandsOf = (args: string[], valued?: string): string[] => parseOptions(args, valued).operands;

/** With `-l`, any of the files that it searches. Otherwise some of its input. */
const search: Printer = (args, setting, input) => {
  const options = parseOptions(args, '-e -f -g -t -m --glob --type --include --exclude --exclude-dir');
  const places = options.operands.slice(Number(!options.has('-e -f --files')));
  if (!options.has('-l -L --files --files-with-matches')) return PRINTERS.cat!(places, setting, input);
  return places.length > 0 ? places : ['.'];
};

const PRINTERS: Record<string, Printer> = {
  echo: args => [operandsOf(args).join(' ')],
  printf: ([format = '', ...values]) => (/^%s(\\[n0])?$/.test(format) ? values : [UNKNOWN]),
  pwd: (_, { cwd }) => [cwd],
  dirname: args => operandsOf(args).map(path => dirname(path)),
  basename: ([path = '', suffix]) => [path.includes(UNKNOWN) ? UNKNOWN : basename(path, suffix)],
  ...each<Printer>('realpath readlink', (args, { cwd, reading }) =>
    operandsOf(args).map(path => reading.lookups?.realPath(absolute(cwd, path)) ?? `${path}/${ROUGH}`),
  ),
  seq: (args, { reading }) => {
    const range = args.length === 1 ? `1..${args[0]}` : args.join('..');
    return /^\d+\.\.\d+$/.test(range) ? (reading.lookups?.braces(`{${range}}`) ?? [ROUGH]) : [UNKNOWN];
  },
  ls: (args, { cwd, reading }) => {
    const paths = operandsOf(args);
    // Of a single folder it prints bare names, which lead elsewhere than the folder's own path.
    if (paths.length > 1 || parseOptions(args).has('-d')) return paths;
    const folder = `${escapeGlob(paths[0] ?? '.')}/`;
    const inside = matchesOf(`${folder}*`, cwd, reading, { loose: parseOptions(args).has('-a -A') });
    return inside[0] === UNKNOWN ? paths : inside.map(path => basename(path));
  },
  cat: (args, { cwd, reading }, input) => {
    const linesOf = (path: string): string[] =>
      reading.lookups ? (reading.lookups.lines(absolute(cwd, path)) ?? [UNKNOWN]) : [ROUGH];
    return operandsOf(args).length > 0 ? operandsOf(args).flatMap(linesOf) : input();
  },
  ...each<Printer>('head tail sort uniq tac', (args, setting, input) =>
    PRINTERS.cat!(operandsOf(args, '-n -k -t'), setting, input),
  ),
  ...each('grep egrep rg', search),
  git: (args, { cwd, reading }) => {
    if (args.join(' ') !== 'rev-parse --show-toplevel') return args[0] === 'ls-files' ? ['.'] : [UNKNOWN];
    return [reading.lookups ? (reading.lookups.workTree(cwd) ?? UNKNOWN) : ROUGH];
  },
};
