import { homedir } from 'node:os';
import { environmentValue, noteCmdProgram, noteWritten, type Place, type RunProgram } from './cmd.js';
import { CMDLETS, SWITCHES, type Parameters } from './cmdlets.js';
import { splitAt, textOf, tokenize, type Token } from './powershell-tokens.js';
import { programOf, UNKNOWN } from './reading.js';

type Values = () => string[];
const UNTOLD: Values = () => [UNKNOWN];

interface Scope {
  place: Place;
  variables: Map<string, Values>;
  /** For Pop-Location. */
  folders: string[];
  runProgram(words: string[]): unknown;
}

const VARIABLE = /\$\{([^}]*)\}|\$\(\$([\w:]+)(?:\.(?:FullName|Path))?\)|\$((?:env:)?\w+)/gi;
const FILE_METHOD = /^\[(?:system\.)?io\.(?:file|directory)\]::(delete|move|copy|replace|write\w+|append\w+|create)$/i;

export const isCmdlet = (name: string): boolean => name.includes('-') && CMDLETS.has(name.toLowerCase());

/** Goes through a PowerShell script, taking every branch, and notes the calls that may change files. */
export function readPowerShell<P extends Place>(script: string, start: P, runProgram: RunProgram<P>): void {
  const place = { ...start };
  const variables = new Map<string, Values>([
    ['home', () => [homedir()]],
    ['pwd', () => [place.cwd]],
  ]);
  runStatements(tokenize(script), { place, variables, folders: [], runProgram: words => runProgram(words, place) });
}

function runStatements(tokens: Token[], scope: Scope): Values {
  const outputs = splitAt(tokens, [';', '\n', '&&', '||']).map(statement => runStatement(statement, scope));
  return () => outputs.flatMap(output => output());
}

function runStatement(tokens: Token[], scope: Scope): Values {
  const [first, second, third] = tokens;
  const name = textOf(first).toLowerCase();
  if (name.startsWith('$') && textOf(second) === '=') {
    const values = runStatement(tokens.slice(2), scope)();
    scope.variables.set(name.slice(1), () => values);
    return () => [];
  }
  if (name === 'foreach' && second?.type === 'group' && third?.type === 'block') {
    const values = runStatement(second.tokens.slice(2), scope)();
    return loop(textOf(second.tokens[0]).slice(1).toLowerCase(), values, third.tokens, scope);
  }
  return splitAt(tokens, ['|']).reduce((input, command) => runCommand(command, scope, input), UNTOLD);
}

function loop(variable: string, values: string[], body: Token[], scope: Scope): Values {
  scope.place.reading.forEach(values, value => {
    scope.variables.set(variable, () => [value]);
    runStatements(body, scope);
  });
  return UNTOLD;
}

function runCommand(line: Token[], scope: Scope, input: Values): Values {
  const { place } = scope;
  place.reading.spend(1 + line.length / 8);
  const isCalled = textOf(line[0]) === '&';
  const tokens = withoutRedirections(line.slice(Number(isCalled)), scope);
  const [first, second] = tokens;
  const name = textOf(first).toLowerCase();
  if (['foreach-object', 'foreach', '%'].includes(name)) {
    const block = tokens.findLast(token => token.type === 'block');
    return block?.type === 'block' ? loop('_', input(), block.tokens, scope) : input;
  }
  const method = FILE_METHOD.exec(name)?.[1];
  if (method && second?.type === 'group') {
    const paths = listsOf(second.tokens, scope)[0]?.() ?? [];
    for (const path of paths.slice(Number(method === 'copy'), /move|copy|replace/.test(method) ? 2 : 1))
      noteWritten(path, place);
    return UNTOLD;
  }
  if (['pop-location', 'popd'].includes(name)) place.cwd = scope.folders.pop() ?? place.cwd;
  if (['push-location', 'pushd'].includes(name)) scope.folders.push(place.cwd);
  const cmdlet = CMDLETS.get(name);
  if (cmdlet) return cmdlet(parametersOf(tokens.slice(1), scope, input), place) ?? UNTOLD;

  const lists = listsOf(tokens, scope);
  if (!isCalled && (first?.type !== 'word' || /^['"$]/.test(name))) return lists.length === 1 ? lists[0]! : UNTOLD;
  // `if (…) {…}` and its like are no programs, and what they hold has been read by now.
  if (tokens.some(token => token.type === 'block')) return UNTOLD;
  const [word = '', ...args] = lists.flatMap(values => values());
  if (!noteCmdProgram(programOf(word), args, place)) scope.runProgram([word, ...args]);
  return UNTOLD;
}

function withoutRedirections(tokens: Token[], scope: Scope): Token[] {
  const isRedirection = (token: Token | undefined): boolean => token?.type === 'operator' && token.text.includes('>');
  return tokens.filter((token, i) => {
    if (!isRedirection(tokens[i - 1]) || textOf(tokens[i - 1]).includes('&')) return !isRedirection(token);
    for (const path of valuesOf(token, scope)()) noteWritten(path, scope.place);
    return false;
  });
}

/** One list for each argument: commas join values. */
function listsOf(tokens: Token[], scope: Scope): (Values & { flag?: string })[] {
  const lists: { flag?: string; items: Values[] }[] = [];
  for (const [i, token] of tokens.entries()) {
    // `(Resolve-Path x).Path` is that path.
    if (token.type === 'operator' || (tokens[i - 1]?.type === 'group' && /^\.(path|fullname)$/i.test(textOf(token))))
      continue;
    if (textOf(tokens[i - 1]) !== ',' || lists.length === 0)
      lists.push({ flag: /^-[a-z]/i.test(textOf(token)) ? textOf(token) : undefined, items: [] });
    lists.at(-1)!.items.push(valuesOf(token, scope));
  }
  return lists.map(({ flag, items }) => Object.assign(() => items.flatMap(item => item()), { flag }));
}

function parametersOf(tokens: Token[], scope: Scope, input: Values): Parameters {
  const lists = listsOf(tokens, scope);
  const byName: [string, Values][] = [];
  const positional: Values[] = [];
  for (let at = 0; at < lists.length; at++) {
    const list = lists[at]!;
    const [, name, attached] = /^-(\w+)(:.)?/.exec(list.flag?.toLowerCase() ?? '') ?? [];
    if (!name) positional.push(list);
    else if (attached) byName.push([name, () => list().map(value => value.replace(/^-\w+:/, ''))]);
    else if (SWITCHES.some(known => known.startsWith(name))) byName.push([name, () => []]);
    else byName.push([name, lists[++at] ?? UNTOLD]);
  }
  const named = (full: string): string[] | undefined =>
    byName.find(([name]) => full.startsWith(name) && (name !== 'file' || full === name))?.[1]();
  const take = (...names: string[]): string[] | undefined => names.map(named).find(Boolean) ?? positional.shift()?.();
  return { named, take, input };
}

function valuesOf(token: Token, scope: Scope): Values {
  if ('tokens' in token) {
    const output = scope.place.reading.nested(() => runStatements(token.tokens, scope));
    return token.type === 'group' && output ? output : UNTOLD;
  }
  const lookUp = (name: string): string[] =>
    scope.variables.get(name.toLowerCase())?.() ?? [
      (/^env:/i.test(name) && environmentValue(name.slice(4))) || UNKNOWN,
    ];
  const [, alone, property] = /^\$(\w+)(?:\.(\w+))?$/.exec(token.text) ?? [];
  if (alone) return property && !/^(fullname|path|pspath)$/i.test(property) ? UNTOLD : () => lookUp(alone);
  const interpolate = (text: string): string =>
    text
      .replace(VARIABLE, (_, braced?: string, inner?: string, bare?: string) =>
        lookUp(braced ?? inner ?? bare!).join(' '),
      )
      .replace(/\$\(/g, UNKNOWN)
      .replace(/`(.)/gs, '$1');
  return () => {
    const text = token.text
      .replace(/'((?:''|[^'])*)'?|"((?:`.|[^"`])*)"?|[^'"]+/gs, (bare, single?: string, double?: string) =>
        single === undefined ? interpolate(double ?? bare) : single.replaceAll("''", "'"),
      )
      .replace(/^~(?=[\\/]|$)/, () => homedir());
    scope.place.reading.spend(0, text.length);
    return [text];
  };
}
