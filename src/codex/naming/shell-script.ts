import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { parse, type Assignment, type Command, type Redirection, type SyntaxNode, type While } from 'unbash';
import { isCmdlet } from './powershell.js';
import { matters, runProgram, UNTOLD, type Output, type Setting } from './programs.js';
import { absolute, programOf, UNKNOWN, type Reading } from './reading.js';
import { expandWhole, expandWord, type Shell } from './shell-words.js';

interface Scope extends Shell {
  functions: Map<string, SyntaxNode>;
  /** For `popd`. */
  folders: string[];
}

/** Goes through a POSIX script as its shell would, taking every branch, and notes the calls that may change files. */
export function readShell(script: string, cwd: string, reading: Reading, program: string, args: string[] = []): void {
  const scope: Scope = {
    reading,
    cwd,
    variables: new Map([
      ['0', args.slice(0, 1)],
      ['@', args.slice(1)],
    ]),
    splitsVariables: program !== 'zsh',
    functions: new Map(),
    folders: [],
    outputOf: (inner, outer) => visit(inner, subshell(outer as Scope))(),
  };
  visitText(script, scope);
}

function visitText(script: string, scope: Scope): void {
  scope.reading.spend(1, script.length);
  scope.reading.nested(() => visit(parse(script), scope));
}

function subshell(scope: Scope): Scope {
  scope.reading.spend(scope.variables.size / 64);
  return { ...scope, variables: new Map(scope.variables), folders: [...scope.folders] };
}

function visit(node: SyntaxNode, scope: Scope, input: Output = UNTOLD): Output {
  scope.reading.spend(1 / 8);
  switch (node.type) {
    case 'Command':
      return runCommand(node, scope, input);
    case 'Statement':
      return visit(node.command, node.background ? subshell(scope) : scope, input);
    case 'Pipeline': {
      const own = (): Scope => (node.commands.length > 1 ? subshell(scope) : scope);
      return node.commands.reduce((piped, command) => visit(command, own(), piped), input);
    }
    case 'Script':
    case 'CompoundList':
    case 'AndOr': {
      const outputs = node.commands.map(command => visit(command, scope, input));
      return () => outputs.flatMap(output => output());
    }
    case 'Subshell':
      return visit(node.body, subshell(scope), input);
    case 'BraceGroup':
      return visit(node.body, scope, input);
    case 'Redirected':
      return visit(node.command, scope, redirect(node.redirects, scope) ?? input);
    case 'For': {
      const values = node.wordlist?.flatMap(word => expandWord(word, scope)) ?? scope.variables.get('@') ?? [];
      return loop(node.name.value, values, node.body, scope);
    }
    case 'If':
      visit(node.clause, scope);
      return visitBranches([node.then, ...node.elif, ...(node.else ? [node.else] : [])], scope);
    case 'Case':
      visit(node.word, scope);
      return visitBranches(node.items, scope);
    case 'While':
      return readLoop(node, scope, input);
    case 'Function':
      scope.functions.set(node.name.value, node.body);
      // Also as it stands, since a trap or another program may call it.
      visit(node.body, { ...subshell(scope), variables: new Map(scope.variables).set('@', [UNKNOWN]) });
      return () => [];
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      return node.script ? visit(node.script, subshell(scope)) : UNTOLD;
    default:
      visitChildren(node, scope);
      return UNTOLD;
  }
}

function visitChildren(node: object, scope: Scope): void {
  // A word works its parts out only when asked, so they are not among its own values.
  const children = new Set([...(Object.values(node) as unknown[]), (node as { parts?: unknown }).parts]);
  for (const child of [...children].flat())
    if (typeof child === 'object' && child !== null) visit(child as SyntaxNode, scope);
}

/** Each starts in the same folder. What follows them is read as if the last had been taken. */
function visitBranches(branches: readonly SyntaxNode[], scope: Scope): Output {
  const { cwd } = scope;
  for (const branch of branches) {
    scope.cwd = cwd;
    visit(branch, scope);
  }
  return UNTOLD;
}

function loop(variable: string, values: string[], body: SyntaxNode, scope: Scope): Output {
  scope.reading.forEach(values, value => {
    scope.variables.set(variable, [value]);
    visit(body, scope);
  });
  return UNTOLD;
}

/** `while read NAME` goes through its input. Any other loop is read once. */
function readLoop({ clause, body }: While, scope: Scope, input: Output): Output {
  const first = clause.commands[0]?.command;
  const test = first?.type === 'AndOr' ? first.commands[0] : first;
  const variable = test?.type === 'Command' && test.name?.value === 'read' ? test.args.at(-1) : undefined;
  if (variable?.type === 'Word') return loop(variable.value, input(), body, scope);
  visit(clause, scope);
  return visit(body, scope);
}

/** Notes the files that are written, and gives what is read, if anything is. */
function redirect(redirections: readonly Redirection[], scope: Scope): Output | undefined {
  let input: Output | undefined;
  for (const item of redirections) {
    if (item.type === 'HereDoc') {
      const { text, parts } = item.body;
      visitChildren(item.body, scope);
      const word = { ...item.body, type: 'Word', value: text, parts } as const;
      input = () => (parts ? expandWhole(word, scope) : text).split('\n');
      continue;
    }
    const { target, operator } = item;
    if (!target || (operator.endsWith('&') && /^(\d+|-)$/.test(target.value))) continue;
    const [only] = target.parts ?? [];
    if (only?.type === 'ProcessSubstitution') input = visit(only, scope);
    else if (operator === '<<<') input = () => expandWhole(target, scope).split('\n');
    else if (operator.includes('>')) scope.reading.add('tee', ['--', ...expandWord(target, scope)], scope.cwd);
    else input = () => runProgram(['cat', ...expandWord(target, scope)], settingOf(scope), UNTOLD)();
  }
  return input;
}

function assign({ name, value, append }: Assignment, scope: Scope): void {
  const before = append ? (scope.variables.get(name) ?? []) : [];
  if (value.type === 'Word') scope.variables.set(name, [(before[0] ?? '') + expandWhole(value, scope)]);
  else scope.variables.set(name, before.concat(value.elements.flatMap(word => expandWord(word, scope))));
}

function runCommand(command: Command, scope: Scope, piped: Output): Output {
  const input = redirect(command.redirects, scope) ?? piped;
  for (const item of [...command.prefix, ...command.args]) if (item.type === 'Assignment') assign(item, scope);
  // With no program, `$(<file)` prints its input.
  if (!command.name) return command.redirects.length > 0 ? input : () => [];
  const given = command.args.filter(item => item.type === 'Word');
  const first = expandWord(command.name, scope);
  const name = first[0] ?? '';
  const words = (): string[] => first.concat(given.flatMap(word => expandWord(word, scope)));

  const body = scope.functions.get(name);
  if (body) return callFunction(body, words().slice(1), scope, input);
  if (Object.hasOwn(BUILTINS, name)) return (BUILTINS[name]!(words().slice(1), scope), () => []);
  if (matters(programOf(name))) return runProgram(words(), settingOf(scope), input);
  scope.reading.sawCmdlet ||= isCmdlet(name);
  // Its words are expanded only if its output is wanted, but a `$(…)` among them runs in any case.
  for (const word of given) visitChildren(word, scope);
  const setting = settingOf(scope);
  return () => runProgram(words(), setting, input)();
}

function callFunction(body: SyntaxNode, args: string[], scope: Scope, input: Output): Output {
  scope.reading.spend(1);
  const outer = scope.variables.get('@') ?? [];
  scope.variables.set('@', args);
  const output = scope.reading.nested(() => visit(body, scope, input));
  scope.variables.set('@', outer);
  return output ?? UNTOLD;
}

const settingOf = ({ reading, cwd }: Scope): Setting => ({ reading, cwd, readShell });

function changeFolder(args: string[], scope: Scope): void {
  const target = args.findLast(arg => !/^-[-LP]/.test(arg)) ?? homedir();
  const next = target === '-' ? (scope.variables.get('OLDPWD')?.[0] ?? UNKNOWN) : target;
  scope.variables.set('OLDPWD', [scope.cwd]);
  const path = absolute(scope.cwd, next);
  scope.reading.spend(0, path.length);
  // Unlike other programs, `cd` takes `..` by the text.
  scope.cwd = args.includes('-P') || path.includes(UNKNOWN) ? path : resolve(path);
}

const BUILTINS: Record<string, (args: string[], scope: Scope) => void> = {
  cd: changeFolder,
  pushd: (args, scope) => (scope.folders.push(scope.cwd), changeFolder(args, scope)),
  popd: (_, scope) => (scope.cwd = scope.folders.pop() ?? scope.cwd),
  eval: (args, scope) => visitText(args.join(' '), scope),
  trap: (args, scope) => visitText(args[0] ?? '', subshell(scope)),
  shift: (args, scope) => scope.variables.set('@', scope.variables.get('@')?.slice(Number(args[0] ?? 1)) ?? []),
  set: (args, scope) => args[0] === '--' && scope.variables.set('@', args.slice(1)),
  read: (args, scope) => args.forEach(name => scope.variables.set(name, [UNKNOWN])),
};
