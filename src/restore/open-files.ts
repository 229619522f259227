import type { BytePath } from '../base/paths.js';
import { changesPath, keep, type Decision, type Decisions, type Situation } from './decide.js';

/** A process would go on writing to the file that was replaced, or corrupt the database that it believes it knows. */
export function keepOpenFiles({ facts, choices }: Situation, decisions: Decisions, databases: BytePath[][]): void {
  const isReplaced = (decision: Decision | undefined): decision is Decision =>
    decision !== undefined && decision.now.kind === 'file' && changesPath(decision) && !decision.movesTo;
  const replaced = [...decisions.values()].filter(isReplaced).map(({ path }) => path);
  const changing = databases.filter(paths =>
    paths.some(path => decisions.has(path) && changesPath(decisions.get(path)!)),
  );
  const holders = facts.holdersOf(new Set([...replaced, ...changing.flat()]));
  const inDatabase = new Set(changing.flat());
  for (const paths of [...changing, ...replaced.filter(path => !inDatabase.has(path)).map(path => [path])]) {
    const [first, holder] = [decisions.get(paths[0]!)!, paths.map(path => holders.get(path)).find(Boolean)];
    if (!holder || paths.some(path => choices.ticks?.[path] === true)) continue;
    if (!holder.writes && !facts.isDatabase(first.now)) continue;
    for (const decision of paths.flatMap(path => decisions.get(path) ?? [])) {
      keep(decision, 'open');
      [decision.holder, decision.quiet] = [holder.name, decision !== first];
    }
  }
}
