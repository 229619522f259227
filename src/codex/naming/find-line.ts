/** An action of `find` that prints, deletes or runs something. `at` is its place among the arguments. */
export interface FindAction {
  at: number;
  name: string;
  args: string[];
}

export interface FindLine {
  starts: string[];
  follow: 'none' | 'starts' | 'all';
  /** Operators, tests and actions, each with its arguments. */
  terms: FindAction[];
  actions: FindAction[];
}

const RUNS = /^-(exec|ok)(dir)?$/;
const ACTS = /^-((exec|ok)(dir)?|delete|print[0f]?|ls|fls|fprint[0f]?)$/;
const TAKES_VALUE =
  /^-(i?(name|path|wholename|regex|lname)|x?type|(max|min)depth|[acmB](time|min)|[ac]?newer\w*|size|perm|user|group|[ug]id|links|inum|samefile|fstype|regextype|printf|fls|fprint[0f]?|used)$/;

export function parseFind(args: string[]): FindLine {
  let at = 0;
  while (/^-([HLPEXdsx]+|O\d)$/.test(args[at] ?? '')) at++;
  const flags = args.slice(0, at).join('');
  const starts: string[] = [];
  while (at < args.length && !/^(-.|[(!]$)/.test(args[at]!)) starts.push(args[at++]!);

  const terms: FindAction[] = [];
  while (at < args.length) {
    const name = args[at]!;
    let end = at + (TAKES_VALUE.test(name) ? 2 : 1);
    if (RUNS.test(name))
      while (end < args.length && args[end] !== ';' && !(args[end] === '+' && args[end - 1] === '{}')) end++;
    terms.push({ at, name, args: args.slice(at + 1, end) });
    at = RUNS.test(name) ? end + 1 : end;
  }
  const actions = terms.filter(({ name }) => ACTS.test(name));
  let follow: FindLine['follow'] = flags.includes('H') ? 'starts' : 'none';
  if (flags.includes('L') || terms.some(({ name }) => name === '-follow')) follow = 'all';
  return {
    starts: starts.length > 0 ? starts : ['.'],
    follow,
    terms,
    actions: actions.length > 0 ? actions : [{ at: IMPLIED_PRINT, name: '-print', args: [] }],
  };
}

/** The place of the `-print` that `find` adds where it is given no action. */
export const IMPLIED_PRINT = -1;
