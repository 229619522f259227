import { homedir } from 'node:os';
import { parse, type ParameterExpansionPart, type ParsedScript, type Word, type WordPart } from 'unbash';
import { escapeGlob, matchesOf, ROUGH, UNKNOWN, unescapeGlob, type Reading } from './reading.js';

export interface Shell {
  reading: Reading;
  cwd: string;
  /** An array has several values, and `@` holds the positional parameters. */
  variables: Map<string, string[]>;
  /** zsh leaves an unquoted variable whole. */
  splitsVariables: boolean;
  /** The lines that a `$(…)` would print. */
  outputOf(script: ParsedScript, shell: Shell): string[];
}

/** The words that the shell would make of one. Nothing is run. */
export function expandWord(word: Word, shell: Shell): string[] {
  const { reading } = shell;
  const hasBraces = reading.lookups && word.parts?.some(part => part.type === 'BraceExpansion');
  const words = hasBraces ? reading.lookups.braces(word.text).flatMap(parseWord) : [word];
  return words.flatMap(each => patternsOf(each, shell, false)).flatMap(each => matchesOf(each, shell.cwd, reading));
}

/** As on the right of an assignment: one word, whatever it holds. */
export const expandWhole = (word: Word, shell: Shell): string => unescapeGlob(patternsOf(word, shell, true).join(' '));

function parseWord(text: string): Word[] {
  const command = parse(`: ${text}`).commands[0]?.command;
  return command?.type === 'Command' ? command.suffix.filter(item => item.type === 'Word') : [];
}

/** Each has all but the shell's own wildcards escaped. */
function patternsOf(word: Word, shell: Shell, whole: boolean): string[] {
  const patterns = word.parts ? joinParts(word.parts, shell, whole) : [escapeGlob(word.value)];
  if (/^~(\/|$)/.test(word.text))
    patterns[0] = escapeGlob(valuesOf('HOME', shell)?.[0] ?? homedir()) + patterns[0]!.slice(1);
  return patterns.filter(pattern => pattern !== '' || /["']/.test(word.text));
}

function joinParts(parts: readonly WordPart[], shell: Shell, quoted: boolean): string[] {
  const patterns = [''];
  for (const part of parts) {
    const [first = '', ...others] = spell(part, shell, quoted);
    shell.reading.spend(1 / 8, first.length);
    patterns[patterns.length - 1] += first;
    for (const other of others) patterns.push(other);
  }
  return patterns;
}

/** Several texts end one word and start others. */
function spell(part: WordPart, shell: Shell, quoted: boolean): string[] {
  const fields = (values: string[], split: boolean): string[] => {
    shell.reading.spend(values.length / 8);
    if (quoted || !split) return values.map(escapeGlob);
    return values.flatMap(value => value.split(/\s+/)).map(value => value.replaceAll('\\', '\\\\'));
  };
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return [escapeGlob(part.value)];
    case 'DoubleQuoted':
    case 'LocaleString':
      return joinParts(part.parts, shell, true);
    case 'Glob':
      return [part.text];
    case 'ExtendedGlob':
      // zsh's qualifiers, as in `*(.)`, only narrow a match.
      return [/^\*\([./@DN]+\)$/.test(part.text) ? '*' : part.text];
    case 'BraceExpansion':
      return [shell.reading.lookups ? escapeGlob(part.text) : ROUGH];
    case 'SimpleExpansion': {
      const values = valuesOf(part.text.slice(1), shell) ?? [UNKNOWN];
      return fields(/^\$[@*]$/.test(part.text) ? values : values.slice(0, 1), shell.splitsVariables);
    }
    case 'ParameterExpansion':
      return fields(expandParameter(part, shell), shell.splitsVariables);
    case 'CommandExpansion':
      return fields(part.script ? shell.outputOf(part.script, shell) : [UNKNOWN], true);
    default:
      return [UNKNOWN];
  }
}

function valuesOf(name: string, { variables, cwd }: Shell): string[] | undefined {
  if (name === 'PWD') return [cwd];
  if (/^[1-9]\d*$/.test(name)) return variables.get('@')?.slice(Number(name) - 1, Number(name));
  const inherited = process.env[name];
  return variables.get(name === '*' ? '@' : name) ?? (inherited ? [inherited] : undefined);
}

function expandParameter({ parameter, prefix, index, operation }: ParameterExpansionPart, shell: Shell): string[] {
  if (prefix) return [UNKNOWN];
  const all = valuesOf(parameter, shell);
  const at = Number(index?.text ?? 0);
  const values = /^[@*]$/.test(index?.text ?? parameter) ? all : all && [all[at] ?? UNKNOWN];
  if (operation?.type === 'Default') {
    const isSet = values?.some(Boolean) ?? false;
    if (operation.operator.endsWith('+')) return [isSet ? expandWhole(operation.operand, shell) : ''];
    if (isSet) return values!;
    return [operation.operator.endsWith('?') ? UNKNOWN : expandWhole(operation.operand, shell)];
  }
  if (!values || !operation) return values ?? [UNKNOWN];
  if (operation.type !== 'Remove' && operation.type !== 'Replace') return [UNKNOWN];
  const { lookups } = shell.reading;
  if (!lookups) return [ROUGH];
  const word = operation.type === 'Remove' ? operation.operand : operation.pattern;
  const pattern = word.parts ? joinParts(word.parts, shell, true).join(' ') : word.text;
  const replacement = operation.type === 'Replace' ? expandWhole(operation.replacement, shell) : '';
  if (pattern.includes(UNKNOWN)) return [UNKNOWN];
  const matches = lookups.matcher(pattern);
  return values.map(value => substitute(value, operation.operator, matches, replacement));
}

/** `${x#…}`, `${x%…}` and `${x/…/…}`, in all their forms. */
function substitute(text: string, operator: string, matches: (text: string) => boolean, replacement: string): string {
  const places = Array.from({ length: text.length + 1 }, (_, i) => i);
  if (operator.endsWith('%')) {
    const start = places[operator === '%' ? 'findLast' : 'find'](i => matches(text.slice(i)));
    return start === undefined ? text : text.slice(0, start) + replacement;
  }
  for (const start of operator.endsWith('#') ? [0] : places) {
    const end = places[operator === '#' ? 'find' : 'findLast'](i => i > start && matches(text.slice(start, i)));
    if (end === undefined) continue;
    const rest = text.slice(end);
    return (
      text.slice(0, start) + replacement + (operator === '//' ? substitute(rest, '//', matches, replacement) : rest)
    );
  }
  return text;
}
