import { homedir } from 'node:os';
import { escapePath, globSync } from 'tinyglobby';
import type { Word, WordPart } from 'unbash';

// Braces and loop variables multiply.
const MOST_SPELLINGS = 1000;

export interface ShellState {
  cwd: string;
  /** A loop variable has several values; one whose value cannot be known has none. */
  variables: Map<string, string[]>;
}

interface Spelling {
  text: string;
  /** The same, with all but the shell's own wildcards escaped. */
  pattern: string;
  wild: boolean;
}

const literal = (text: string): Spelling => ({ text, pattern: escapePath(text), wild: false });

/** What the shell would make of a word. Nothing is run: a word that depends on a command's output gives nothing. */
export function expandWord(word: Word, state: ShellState): string[] {
  const spellings = word.parts ? combine(word.parts, state) : [literal(word.value)];
  const atHome = /^~(\/|$)/.test(word.text);
  return spellings.flatMap(({ text, pattern, wild }) => {
    if (atHome) [text, pattern] = [homedir() + text.slice(1), escapePath(homedir()) + pattern.slice(1)];
    if (!wild) return [text];
    const options = {
      cwd: state.cwd,
      onlyFiles: false,
      expandDirectories: false,
      globstar: false,
      followSymbolicLinks: true,
      absolute: true,
    };
    return globSync(pattern, options).map(path => path.replace(/\/$/, ''));
  });
}

function combine(parts: readonly WordPart[], state: ShellState): Spelling[] {
  return parts.reduce<Spelling[]>(
    (heads, part) => {
      const tails = spell(part, state);
      const joined = heads.flatMap(head =>
        tails.map(tail => ({
          text: head.text + tail.text,
          pattern: head.pattern + tail.pattern,
          wild: head.wild || tail.wild,
        })),
      );
      return joined.slice(0, MOST_SPELLINGS);
    },
    [literal('')],
  );
}

function spell(part: WordPart, state: ShellState): Spelling[] {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return [literal(part.value)];
    case 'DoubleQuoted':
      return combine(part.parts, state);
    case 'Glob':
      return [{ text: part.text, pattern: part.text, wild: true }];
    case 'BraceExpansion':
      return part.text
        .slice(1, -1)
        .split(',')
        .map(text => (/[*?[]/.test(text) ? { text, pattern: text, wild: true } : literal(text)));
    case 'SimpleExpansion':
    case 'ParameterExpansion': {
      const name = /^\$\{?(\w+)\}?$/.exec(part.text)?.[1] ?? '';
      const inherited = name === 'PWD' ? state.cwd : process.env[name];
      return (state.variables.get(name) ?? (inherited ? [inherited] : [])).map(literal);
    }
    default:
      return [];
  }
}
