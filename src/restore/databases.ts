import { parentOf, type BytePath } from '../base/paths.js';
import type { Edit } from '../history/trails.js';
import { DATABASE_MARKERS, databaseOfSidecar, SIDECARS } from '../scan/databases.js';
import { isContent, isSaved, type Entry } from '../store/entry.js';
import { changesPath, keep, untouched, type Decision, type Decisions, type Situation } from './decision.js';
import type { Obstacle, Why } from './plan.js';

/** The paths of one database. The first names it: a SQLite file, or a server's data folder. */
export type Database = BytePath[];

/** A database's files go back to one moment together, or stay together. */
export function settleDatabases(situation: Situation, decisions: Decisions): Database[] {
  const databases = [...sqliteFiles(situation, decisions), ...dataFolders(situation, decisions)];
  for (const paths of databases) {
    const main = decisionOn(situation, decisions, paths[0]!);
    const members = paths.flatMap(path => decisions.get(path) ?? []);
    if (!members.some(({ movesTo, movesFrom }) => movesTo ?? movesFrom)) settle(situation, main, members);
  }
  for (const decision of [...decisions.values()]) if (decision.movesFrom) moveSidecars(situation, decisions, decision);
  return databases;
}

function decisionOn({ trees, now }: Situation, decisions: Decisions, path: BytePath): Decision {
  return decisions.getOrInsertComputed(path, () => untouched(path, trees.lookup(now, path)));
}

function sqliteFiles({ trees, now, facts }: Situation, decisions: Decisions): Database[] {
  const isDatabase = (path: BytePath): boolean =>
    facts.isDatabase(trees.lookup(now, path), ...(decisions.get(path)?.edits ?? []).map(({ before }) => before));
  const names = new Set([...decisions.keys()].flatMap(path => databaseOfSidecar(path) ?? []));
  return [...names].filter(isDatabase).map(path => [path, ...SIDECARS.map(suffix => path + suffix)]);
}

function dataFolders({ trees, now }: Situation, decisions: Decisions): Database[] {
  const isDataFolder = (folder: Entry): boolean =>
    DATABASE_MARKERS.some(names => names.every(name => isContent(trees.child(folder, name))));
  const databases = new Map<BytePath, Set<BytePath>>();
  const owners = new Map<BytePath, BytePath | undefined>([['', undefined]]);
  const ownerOf = (folder: BytePath): BytePath | undefined => {
    if (owners.has(folder)) return owners.get(folder);
    const states = [trees.lookup(now, folder), decisions.get(folder)?.edits[0]?.before ?? []].flat();
    const owner = ownerOf(parentOf(folder)) ?? (states.some(isDataFolder) ? folder : undefined);
    owners.set(folder, owner);
    return owner;
  };
  for (const path of decisions.keys()) {
    const owner = ownerOf(parentOf(path));
    if (owner) databases.getOrInsert(owner, new Set([owner])).add(path);
  }
  // The file that shows a server to be running is its lock, which does not change.
  for (const [folder, paths] of databases) trees.walk(folder, trees.lookup(now, folder), path => void paths.add(path));
  return [...databases.values()].map(paths => [...paths]);
}

function settle({ choices, unsavable }: Situation, main: Decision, members: Decision[]): void {
  // Even a reader writes SQLite's index, which is built again from the log.
  const telling = members.filter(({ path }) => !path.endsWith('-shm'));
  const ticks = new Set(members.map(({ path }) => choices.ticks?.[path]));
  const taken = new Set(telling.flatMap(one => (ticks.has(true) && one.taken.length === 0 ? one.edits : one.taken)));
  const since = [...taken].reduce((earliest, { span }) => Math.min(earliest, span.start), Infinity);
  const isLater = ({ span }: Edit): boolean => span.start >= since;
  const isShared = telling.some(({ edits }) => edits.some(edit => isLater(edit) && !taken.has(edit)));
  const isForced = ticks.has(true) || telling.some(({ forced }) => forced);
  const whys = telling.filter(({ quiet }) => !quiet).map(({ why }) => why);

  if (ticks.has(false)) return keepAll(main, members, 'unticked');
  if (taken.size === 0) return keepAll(main, members, whys.find(Boolean));
  if (telling.some(({ onlyCopy }) => onlyCopy)) return keepAll(main, members, whys.find(Boolean) ?? 'arrived');
  if (isShared && !isForced) return keepAll(main, members, 'conflict');
  for (const member of members) {
    const want = member.edits.find(isLater)?.before ?? member.now;
    Object.assign(member, { want, why: isShared ? 'both' : undefined, merged: false, canMark: false, quiet: true });
    member.unsaved = member.now.kind === 'unknown' && changesPath(member);
  }
  const gap = members.map(member => obstacleTo(member, unsavable)).find(Boolean);
  if (gap) return keepAll(main, members, undefined, gap);
  // Where only a sidecar changes, that is the one to name.
  const named = members.find(changesPath);
  if (named) named.quiet = false;
}

function obstacleTo(member: Decision, unsavable: Set<BytePath>): Obstacle | undefined {
  const { path, now, want, gap } = member;
  if (gap || !changesPath(member)) return gap;
  if (want.kind === 'unknown') return want.reason;
  return now.kind === 'unknown' && unsavable.has(path) ? now.reason : undefined;
}

function keepAll(main: Decision, members: Decision[], why: Why | undefined, gap?: Obstacle): void {
  for (const member of members) {
    keep(member, undefined);
    Object.assign(member, { gap: undefined, canMark: false, quiet: true });
  }
  Object.assign(main, { why, gap, quiet: false, routine: why === 'outside' });
}

/** A database that is moved back as it is now needs the sidecars that it has now, not those that it once had. */
function moveSidecars(situation: Situation, decisions: Decisions, { path, movesFrom, want }: Decision): void {
  const { trees, now, facts } = situation;
  if (!facts.isDatabase(want)) return;
  const hasSidecar = (name: BytePath): boolean => decisions.has(name) || isSaved(trees.lookup(now, name));
  for (const suffix of SIDECARS.filter(one => hasSidecar(path + one) || hasSidecar(movesFrom! + one))) {
    const source = decisionOn(situation, decisions, movesFrom! + suffix);
    const destination = decisionOn(situation, decisions, path + suffix);
    if (destination.movesFrom || source.now.kind === 'unknown') continue;
    const settled = { why: undefined, gap: undefined, merged: false, quiet: true };
    Object.assign(destination, settled, { want: source.now });
    Object.assign(source, settled, { want: source.edits[0]?.before ?? source.now });
  }
}
