import { absolute, escapeGlob, matchesOf, programOf, UNKNOWN, type Reading } from './reading.js';

/** Where a Windows shell stands, and how it hands on a program that is not its own. */
export interface Place {
  reading: Reading;
  cwd: string;
}
export type RunProgram<P extends Place> = (words: string[], place: P) => unknown;

const TOKEN = /\d?>>?(?:&\d)?|[&|\r\n()<]|(?:"[^"\r\n]*"?|\^.|[^\s"&|()<>])+/g;
const SWITCH = /^(\/[a-z?-]+(:[^/]*)?)+$/i;

/** Windows takes either slash, and has no wildcards but `*` and `?`. */
export function windowsMatches(path: string, { cwd, reading }: Place, { deep = false } = {}): string[] {
  const pattern = escapeGlob(path.replaceAll('\\', '/').replace(/\*\.\*$/, '*')).replace(/\\([*?])/g, '$1');
  const at = pattern.lastIndexOf('/') + 1;
  return matchesOf(deep ? `${pattern.slice(0, at)}**/${pattern.slice(at)}` : pattern, cwd, reading, { loose: true });
}

/** Windows does not mind the case of a variable's name. */
export const environmentValue = (name: string): string | undefined =>
  process.env[name] ?? process.env[name.toUpperCase()];

/** Notes what a line for cmd.exe would change, as calls of the POSIX programs that do the same. */
export function readCmd<P extends Place>(script: string, start: P, runProgram: RunProgram<P>): void {
  const place = { ...start };
  const variables = new Map<string, string>();
  const valueOf = (_: string, name: string): string =>
    name.toLowerCase() === 'cd' ? place.cwd : (variables.get(name.toLowerCase()) ?? environmentValue(name) ?? UNKNOWN);
  const unquote = (token: string): string => token.replace(/%(\w+)%/g, valueOf).replace(/\^(.)|"/g, '$1');

  let words: string[] = [];
  const tokens = [...(script.match(TOKEN) ?? []), '&'];
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at]!;
    place.reading.spend(1 / 8);
    if (/^\d?>>?$/.test(token)) noteWritten(unquote(tokens[++at] ?? ''), place);
    else if (token === '<') at++;
    else if (/^[&|\r\n()]$/.test(token)) {
      runLine(words, place, variables, runProgram);
      words = [];
    } else if (!/^\d?>/.test(token)) {
      words.push(unquote(token));
      place.reading.spend(0, words.at(-1)!.length);
    }
  }
}

export function noteWritten(path: string, { reading, cwd }: Place): void {
  if (!/^nul:?$/i.test(path)) reading.add('tee', ['--', path.replaceAll('\\', '/')], cwd);
}

function runLine<P extends Place>(line: string[], place: P, variables: Map<string, string>, run: RunProgram<P>): void {
  const condition = /^if( not)? (exist|defined|errorlevel)$/i;
  const skipped = [2, 3].find(count => condition.test(line.slice(0, count).join(' ')));
  const [word = '', ...args] = line.slice(skipped ? skipped + 1 : 0);
  // `rd/s/q` needs no spaces.
  const [, name = '', attached = ''] = /^@?(.*?)((?:\/[a-z])*)$/is.exec(word)!;
  const program = programOf(name);
  if (program === 'set') {
    const [, variable = '', value = ''] = /^([^=]*)=(.*)/s.exec(args.join(' ')) ?? [];
    variables.set(variable.toLowerCase(), value);
  } else if (['cd', 'chdir', 'pushd'].includes(program)) {
    place.cwd = absolute(
      place.cwd,
      args
        .filter(arg => !SWITCH.test(arg))
        .join(' ')
        .replaceAll('\\', '/'),
    );
  } else if (!noteCmdProgram(program, attached ? [attached, ...args] : args, place)) run([name, ...args], place);
}

/** False for a program that is not one of cmd's or Windows' own. */
export function noteCmdProgram(program: string, args: string[], place: Place): boolean {
  const switches = args.filter(arg => SWITCH.test(arg)).flatMap(arg => arg.toLowerCase().split('/'));
  const operands = args.filter(arg => !SWITCH.test(arg)).map(arg => arg.replaceAll('\\', '/'));
  const [source = '', target = '.'] = operands;
  const note = (as: string, paths: string[]): true => (place.reading.add(as, ['--', ...paths], place.cwd), true);
  switch (program) {
    case 'del':
    case 'erase': {
      const below = (path: string): string[] =>
        switches.includes('s') ? windowsMatches(path, place, { deep: true }) : [];
      return note(
        'rm',
        operands.flatMap(path => [...windowsMatches(path, place), ...below(path)]),
      );
    }
    case 'rd':
    case 'rmdir':
      return note('rm', operands);
    case 'move':
      return note('mv', [...windowsMatches(source, place), target]);
    case 'copy':
      return note('cp', [...windowsMatches(source, place), target]);
    case 'ren':
    case 'rename':
      return note('rm', [
        ...windowsMatches(source, place),
        source.replace(/[^/]*$/, () => target.replace(/[*?]/, UNKNOWN)),
      ]);
    case 'xcopy':
    case 'robocopy':
      return note('tee', switches.some(name => /^move?$/.test(name)) ? [`${source}/`, `${target}/`] : [`${target}/`]);
    default:
      return false;
  }
}
