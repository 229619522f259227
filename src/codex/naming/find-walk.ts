import type fs from 'node:fs';
import { basename } from 'node:path';
import { IMPLIED_PRINT, parseFind, type FindAction } from './find-line.js';
import { entriesOf, matcher, statOf } from './glob.js';
import { absolute, UNKNOWN } from './reading.js';

// A test that is not worked out here, such as -mtime, may go either way. So `and` is the least of these.
const [NO, MAYBE, YES] = [0, 0.5, 1];
const ALWAYS = /^-((max|min)depth|depth|follow|xdev|mount|true|regextype|daystart|noleaf)$/;

interface Visit {
  path: string;
  kind: fs.Dirent | fs.Stats;
  pruned?: boolean;
}

/** `reached` says how surely `find` gets as far as this test. */
type Test = (visit: Visit, reached: number) => number;

export function walkFind(args: string[], cwd: string): Map<number, string[]> {
  const { starts, follow, terms, actions } = parseFind(args);
  const acted = new Map(actions.map(({ at }) => [at, [] as string[]]));
  const test = compile([...terms], acted, cwd);
  const depth = (name: string): number => Number(terms.find(term => term.name === name)?.args[0]);
  const [least, most] = [depth('-mindepth') || 0, depth('-maxdepth')];
  const entered = new Set<string>();

  const walk = (visit: Visit, level: number): void => {
    const path = absolute(cwd, visit.path);
    if (level >= least && test(visit, YES) > NO) acted.get(IMPLIED_PRINT)?.push(visit.path);
    if (!visit.kind.isDirectory() || visit.pruned || level >= most) return;
    if (follow === 'all') {
      const { dev, ino } = statOf(path, true) ?? {};
      if (entered.size === entered.add(`${dev}:${ino}`).size) return;
    }
    for (const entry of entriesOf(path)) {
      const target = follow === 'all' && entry.isSymbolicLink() && statOf(`${path}/${entry.name}`, true);
      walk({ path: `${visit.path.replace(/\/$/, '')}/${entry.name}`, kind: target || entry }, level + 1);
    }
  };
  for (const path of starts) {
    const kind = statOf(absolute(cwd, path), follow !== 'none');
    if (kind) walk({ path, kind }, 0);
  }
  return acted;
}

/** Consumes `terms`. */
function compile(terms: FindAction[], acted: Map<number, string[]>, cwd: string): Test {
  const take = (...names: string[]): boolean => names.includes(terms[0]?.name ?? '') && terms.shift() !== undefined;
  const either = (): Test => {
    const left = both();
    if (!take('-o', '-or', ',')) return left;
    const right = either();
    return (visit, reached) => {
      const first = left(visit, reached);
      return first === YES ? YES : Math.max(first, right(visit, Math.min(reached, YES - first)));
    };
  };
  const both = (): Test => {
    const tests: Test[] = [];
    while (terms.length > 0 && !['-o', '-or', ',', ')'].includes(terms[0]!.name))
      if (!take('-a', '-and')) tests.push(single());
    return (visit, reached) =>
      tests.reduce((sofar, next) => sofar && Math.min(sofar, next(visit, Math.min(reached, sofar))), YES);
  };
  const single = (): Test => {
    if (take('!', '-not')) {
      const inner = single();
      return (visit, reached) => YES - inner(visit, reached);
    }
    if (!take('(')) return terms.length > 0 ? primary(terms.shift()!, acted, cwd) : () => MAYBE;
    const group = either();
    take(')');
    return group;
  };
  return either();
}

function primary({ at, name, args: [value = ''] }: FindAction, acted: Map<number, string[]>, cwd: string): Test {
  const paths = acted.get(at);
  if (paths) return ({ path }) => (paths.push(path), /^-(exec|ok)/.test(name) ? MAYBE : YES);
  if (value.includes(UNKNOWN)) return () => MAYBE;
  if (/^-i?(name|path|wholename)$/.test(name)) {
    const matches = matcher(value.replace(/[()|]/g, '\\$&'), name.startsWith('-i'));
    return ({ path }) => Number(matches(/^-i?name/.test(name) ? basename(path) : path));
  }
  if (name === '-type' && /^[fdl,]+$/.test(value)) {
    const letters = ({ kind }: Visit): boolean[] => [kind.isFile(), kind.isDirectory(), kind.isSymbolicLink()];
    return visit => Number(letters(visit).some((is, i) => is && value.includes('fdl'[i]!)));
  }
  if (name === '-empty') {
    return ({ path, kind }) => {
      const whole = absolute(cwd, path);
      // With -delete, a folder that holds only empty folders goes too.
      if (kind.isDirectory()) return entriesOf(whole).every(entry => entry.isDirectory()) ? MAYBE : NO;
      return Number(statOf(whole, false)?.size === 0);
    };
  }
  if (name === '-prune') return (visit, reached) => ((visit.pruned = reached === YES), YES);
  return () => (ALWAYS.test(name) ? YES : MAYBE);
}
