import type { BytePath } from '../base/paths.js';
import { isSame, type Edit } from '../history/trails.js';
import { databaseOfSidecar, SIDECARS } from '../scan/databases.js';
import { changesPath, keep, type Decision, type Decisions, type Situation } from './decide.js';

const isIndex = ({ path }: Decision): boolean => path.endsWith('-shm');

/** A SQLite file and its sidecars go back to one moment together, or stay together. Gives each one's paths. */
export function settleDatabases(situation: Situation, decisions: Decisions): BytePath[][] {
  const { trees, now, facts } = situation;
  const names = new Set([...decisions.keys()].flatMap(path => databaseOfSidecar(path) ?? []));
  return [...names].flatMap(path => {
    const entry = trees.lookup(now, path);
    const main = decisions.get(path) ?? { path, edits: [], taken: [], now: entry, want: entry };
    if (!facts.isDatabase(entry, main.edits[0]?.before ?? entry)) return [];
    decisions.set(path, main);
    const paths = ['', ...SIDECARS].map(suffix => path + suffix);
    settle(
      situation,
      main,
      paths.flatMap(member => decisions.get(member) ?? []),
    );
    return [paths];
  });
}

function settle({ choices }: Situation, main: Decision, members: Decision[]): void {
  // Even a reader writes the index, and SQLite builds it again from the log.
  const telling = members.filter(member => !isIndex(member));
  const ticks = members.map(({ path }) => choices.ticks?.[path]);
  const isForced = ticks.includes(true) || telling.some(({ forced }) => forced);
  const taken = telling.flatMap(member => (ticks.includes(true) && !member.taken.length ? member.edits : member.taken));
  const since = Math.min(...taken.map(({ span }) => span.start));
  const isLater = ({ span }: Edit): boolean => span.start >= since;
  const isShared = telling.some(member => member.edits.some(edit => isLater(edit) && !taken.includes(edit)));
  const whyKept = telling.find(({ why }) => why === 'arrived')?.why ?? (isShared && !isForced ? 'conflict' : undefined);
  const isQuiet = telling.every(({ quiet, edits }) => quiet || edits.length === 0);
  const othersWhy = telling.find(({ why }) => why)?.why;
  if (members.some(({ movesTo, movesFrom }) => movesTo ?? movesFrom)) return;

  for (const member of members) {
    const want = member.edits.find(isLater)?.before ?? member.now;
    const isUnknown = member.now.kind === 'unknown' && !isSame(member.path, want, member.now);
    Object.assign(member, { want, why: isShared ? 'both' : undefined, merged: false, canMark: false, quiet: true });
    member.unsaved = isUnknown && !member.gap;
  }
  const lost = members.find(member => member.gap ?? (member.want.kind === 'unknown' && changesPath(member)));
  const gap = lost && (lost.gap ?? (lost.want.kind === 'unknown' ? lost.want.reason : undefined));
  const stays = taken.length === 0 || ticks.includes(false) || whyKept !== undefined || gap !== undefined;
  for (const member of members) member.gap = undefined;
  if (stays) for (const member of members) keep(member, undefined);
  if (stays) [main.why, main.gap] = [ticks.includes(false) ? 'unticked' : (whyKept ?? othersWhy), gap];
  // Where only a sidecar changes, that is the one to name.
  const spokesman = stays || changesPath(main) ? main : members.find(changesPath);
  if (spokesman) spokesman.quiet = stays && isQuiet;
}
