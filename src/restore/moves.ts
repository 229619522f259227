import type { BytePath } from '../base/paths.js';
import { SIDECARS } from '../scan/databases.js';
import { isGitPath } from '../scan/scope.js';
import { inodeIn, isBornBefore, isFolderStamp } from '../scan/stat.js';
import { isContent } from '../store/entry.js';
import type { Decision, Decisions, Situation } from './decision.js';
import type { Origins } from './origins.js';

/** Moves back what cannot be written from the store. Nothing is moved to the paths that are `blocked`. */
export function settleMoves(
  situation: Situation,
  decisions: Decisions,
  origins: Origins,
  blocked: Set<BytePath>,
): void {
  const all = [...decisions.values()];
  const at = (path: BytePath | undefined): Decision | undefined =>
    path === undefined || blocked.has(path) ? undefined : decisions.get(path);
  const restores = new Set(all.flatMap(({ taken }) => taken.flatMap(({ span }) => span.restore ?? [])));
  for (const { from, to } of [...restores].flatMap(({ renames = [] }) => renames))
    moveBack(decisions.get(to), at(from));
  for (const decision of all.filter(({ path, now }) => isGitPath(path) && now.kind === 'folder'))
    moveBack(decision, at(origins.of(decision)?.from));

  const lost = all.filter(({ path, lost, now }) => lost?.stamp && now.kind !== 'unknown' && !blocked.has(path));
  const byInode = lost.length > 0 ? inodesOf(situation, all) : undefined;
  for (const destination of lost) {
    const { gap, lost: { stamp } = {} } = destination;
    const found = stamp ? byInode?.get(inodeIn(stamp)) : undefined;
    if (!found || !predates(found, stamp!, destination.taken[0]!.span.start) || found.source === destination) continue;
    if (origins.of(destination) || isInUse(situation, found.source) || !moveBack(found.source, destination)) continue;
    // What was written to it on the way is not taken back by moving it.
    if (!isFolderStamp(stamp) && found.stamp !== stamp) destination.gap = gap;
  }
}

interface Found {
  source: Decision;
  born: number;
  /** As the last change that is taken back left it, if that is known. */
  stamp: string | undefined;
}

/** An inode is used again as soon as its file is deleted. Within a tick of the clock, only the stamp tells them apart. */
const predates = ({ born, stamp }: Found, lostStamp: string, moment: number): boolean =>
  isBornBefore(born, moment) || (born <= moment && stamp === lostStamp);

function inodesOf({ facts }: Situation, decisions: Decision[]): Map<number, Found> {
  const byInode = new Map<number, Found>();
  for (const source of decisions) {
    const left = source.taken.at(-1)?.after;
    const stat = left && source.now.kind !== 'absent' && facts.statOf(source.path);
    if (stat)
      byInode.set(stat.inode, { source, born: stat.born, stamp: left.kind === 'unknown' ? left.stamp : stat.stamp });
  }
  return byInode;
}

/** A program finds a database's log by the name that it opened. */
function isInUse({ facts }: Situation, { path }: Decision): boolean {
  const hasLog = SIDECARS.some(suffix => facts.statOf(path + suffix));
  return hasLog && facts.holdersOf(new Set([path])).has(path);
}

/** False if it cannot be. */
function moveBack(source: Decision | undefined, destination: Decision | undefined): boolean {
  if (!source?.taken.length || !destination?.taken.length) return false;
  if ([source, destination].some(({ movesTo, movesFrom }) => movesTo ?? movesFrom)) return false;
  const isFree = destination.now.kind === 'absent' || (isContent(destination.now) && isAllTaken(destination));
  if (source.now.kind === 'absent' || destination.why === 'conflict' || !isFree) return false;
  // A file that had the place gets it back. A folder would have to be made before the move has freed it.
  const { before } = source.taken[0]!;
  if (before.kind === 'folder' || before.kind === 'unknown') return false;
  const cleared = { gap: undefined, lost: undefined, why: undefined, reinstall: false, unsaved: false };
  Object.assign(source, cleared, { want: before, movesTo: destination.path, disposable: false });
  Object.assign(destination, cleared, { want: source.now, movesFrom: source.path, whole: true });
  return true;
}

/** Nobody else has changed it since the first change that is taken back. */
const isAllTaken = ({ edits, taken }: Decision): boolean => edits.length - edits.indexOf(taken[0]!) === taken.length;
