import type { Database } from './databases.js';
import { changesPath, hasOnlyGrown, keep, type Decision, type Decisions, type Situation } from './decision.js';

/** A process would go on writing to the file that was replaced, or corrupt the database that it believes it knows. */
export function keepOpenFiles({ facts, choices }: Situation, decisions: Decisions, databases: Database[]): void {
  const inDatabase = new Set(databases.flat());
  const files = [...decisions.values()].filter(({ path, now }) => now.kind === 'file' && !inDatabase.has(path));
  const things = [...databases, ...files.map(({ path }) => [path])]
    .map(paths => ({ paths, members: paths.flatMap(path => decisions.get(path) ?? []) }))
    .filter(({ members }) => members.some(isAtStake) && !members.some(({ movesTo, movesFrom }) => movesTo ?? movesFrom))
    .filter(({ paths }) => !paths.some(path => choices.ticks?.[path] === true));
  const holders = facts.holdersOf(new Set(things.flatMap(({ paths }) => paths)));
  for (const { paths, members } of things) {
    const main = members[0]!;
    const holder = paths.map(path => holders.get(path)).find(Boolean);
    if (!holder) continue;
    const isDatabase = paths.length > 1 || facts.isDatabase(main.now);
    if (!holder.writes && !isDatabase) continue;
    const isOnlyOthers = main.why === 'outside' && !members.some(changesPath);
    for (const member of members) {
      keep(member, 'open');
      member.quiet = member !== main;
    }
    Object.assign(main, { holder: holder.name, routine: isOnlyOthers || (!isDatabase && hasOnlyGrown(main)) });
    if (isOnlyOthers) main.why = 'outside';
  }
}

/** It is to be replaced, or the user may ask for that. */
const isAtStake = (decision: Decision): boolean =>
  changesPath(decision) || decision.why === 'conflict' || (decision.why === 'outside' && !decision.quiet);
