import type { BytePath } from '../base/paths.js';
import { isSame, type Edit } from '../history/trails.js';
import { isGitPath } from '../scan/scope.js';
import { isContent, isSaved, toSpec, type Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { topOf } from '../store/trees.js';
import { keep, type Decision, type Decisions, type Situation } from './decision.js';
import type { Origins } from './origins.js';
import { noteGap } from './unknowns.js';

const identityOf = (entry: Entry): string => ('hash' in entry ? entry.hash : toSpec(entry));

/** What a plan that leads to `after` would remove, though it is older than the changes and is put nowhere else. */
export function onlyCopiesLost(situation: Situation, decisions: Decisions, origins: Origins, after: Hash): BytePath[] {
  const { trees, choices } = situation;
  const outcomeOf = (path: BytePath): Entry => trees.lookup(after, path);
  const isPutBack = ({ path, want, why, gap }: Decision): boolean =>
    !gap && [undefined, 'both', 'unsure'].includes(why) && isSame(path, want, outcomeOf(path));
  // A copy whose original was then deleted is a move too. Not if a restore deleted it, or it has come back.
  const strandedBy = (decision: Decision): Edit[] => {
    const { path, edits, taken, now } = decision;
    const deletions = edits
      .filter(edit => edit.after.kind === 'absent' && !taken.includes(edit))
      .filter(({ by, before }) => by !== 'restore' && !isSame(path, before, now));
    return isPutBack(decision) ? deletions : [...taken, ...deletions];
  };
  const originals = [...decisions.values()].flatMap(strandedBy).map(({ before }) => before);
  const stranded = new Set(originals.filter(entry => entry.kind === 'file' && entry.size > 0).map(identityOf));
  const isOld = (decision: Decision): boolean => {
    if (origins.turnsEdits(decision).length > 0 && stranded.has(identityOf(decision.now))) return true;
    const origin = origins.of(decision);
    const home = origin && origins.homeOf(origin);
    return origin !== undefined && !(home && isPutBack(home));
  };
  const atRisk = [...decisions.values()].filter(
    one => !choices.ticks?.[one.path] && isLeaving(one, outcomeOf(one.path)) && isOld(one),
  );
  const copies = atRisk.length > 0 ? contentsOf(situation, after) : undefined;
  return atRisk.filter(({ now }) => !copies!.has(identityOf(now))).map(({ path }) => path);
}

/** Where something else should have its place, the user is asked which. */
export function keepOnlyCopy(decision: Decision, why: 'arrived' | 'derived' = 'arrived'): void {
  keep(decision, isSaved(decision.want) && !isGitPath(decision.path) ? 'conflict' : why);
  decision.onlyCopy = true;
}

/** What came from an unknown place and was then deleted or written over comes back to where it last was, or is named. */
export function bringBackArrivals(decisions: Decisions, origins: Origins): void {
  for (const decision of decisions.values()) {
    const { path, now, want, why } = decision;
    const destruction = isGitPath(path) ? undefined : lastDestruction(decision, origins);
    if (!destruction) continue;
    const { before: arrival, span } = destruction;
    // What was moved over it may be an only copy too.
    const successor = now.kind === 'absent' ? undefined : origins.of(decision);
    const isFree = want.kind === 'absent' && !(successor && successor.edit.span.start >= span.start);
    if (arrival.kind === 'unknown') noteGap(decision, arrival.reason);
    else if (isFree) Object.assign(decision, { want: arrival, why: 'arrived', quiet: false });
    else if (why !== 'conflict') decision.gap = 'displaced';
  }
}

/** The last edit that did away with something that had come from an unknown place. */
function lastDestruction(decision: Decision, origins: Origins): Edit | undefined {
  const { path } = decision;
  let isStray = false;
  let destruction: Edit | undefined;
  for (const edit of origins.turnsEdits(decision)) {
    const { before, after, span } = edit;
    if (isStray && holdsContent(before) && !origins.departs(path, span)) destruction = edit;
    const origin = holdsContent(after) ? origins.recordedFor(path, edit) : undefined;
    isStray = origin !== undefined && !origins.homeOf(origin);
  }
  return destruction;
}

const holdsContent = (entry: Entry): boolean => isContent(entry) || entry.kind === 'unknown';

function isLeaving({ path, now, why, movesTo }: Decision, outcome: Entry): boolean {
  if (movesTo || why === 'arrived') return false;
  if (isGitPath(path)) return now.kind !== 'absent' && outcome.kind === 'absent';
  return holdsContent(now) && identityOf(outcome) !== identityOf(now);
}

function contentsOf({ trees }: Situation, tree: Hash): Set<string> {
  const contents = new Set<string>();
  trees.walk('', topOf(tree), (path, entry) => {
    if (holdsContent(entry) || isGitPath(path)) contents.add(identityOf(entry));
    return !isGitPath(path);
  });
  return contents;
}
