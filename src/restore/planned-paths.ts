import { isWithin, parentOf, type BytePath } from '../base/paths.js';
import { isSame } from '../history/trails.js';
import { POLICIES } from '../scan/reasons.js';
import { generatedFolderOf } from '../scan/scope.js';
import { isFolderStamp } from '../scan/stat.js';
import type { Entry, Reason } from '../store/entry.js';
import type { Decision, Situation } from './decision.js';
import type { Obstacle, PlannedPath } from './plan.js';

type Gap = Extract<PlannedPath, { action: 'gap' }>;

export const isCache = (entry: Entry): boolean => entry.kind === 'unknown' && entry.reason === 'cache';

const isFolderLike = (entry: Entry | undefined): boolean =>
  entry?.kind === 'folder' || (entry?.kind === 'unknown' && isFolderStamp(entry.stamp));

/** What the user is told of a path that ends up as `outcome`. */
export function plannedPathsOf(
  situation: Situation,
  decision: Decision,
  outcome: Entry,
  listsContents: boolean,
): PlannedPath[] {
  const { path, now, why, gap, reinstall } = decision;
  const stays = isSame(path, now, outcome);
  // A folder that comes or goes is named only if nothing in it is.
  const isImplied = listsContents && (stays || now.kind === 'absent' || outcome.kind === 'absent');
  const planned = (isImplied && why !== 'conflict') || (gap && stays) ? [] : actionOn(decision, outcome, stays);
  if (gap) planned.push(gapIn(situation, decision, gap));
  const isRemoved = !stays && outcome.kind === 'absent';
  if (reinstall && !isRemoved) planned.push({ path, isFolder: true, action: 'reinstall' });
  return planned;
}

function actionOn(decision: Decision, outcome: Entry, stays: boolean): PlannedPath[] {
  const { path, now, edits, why, holder, canMark, routine, movesFrom, movesTo } = decision;
  const wasFolder = isFolderLike(now.kind === 'absent' ? edits[0]?.before : now);
  const isFolder = outcome.kind === 'absent' ? wasFolder : isFolderLike(outcome);
  if (movesFrom) return isCache(outcome) ? [] : [{ path, isFolder, action: 'move', from: movesFrom }];
  if (decision.quiet || (movesTo && outcome.kind === 'absent') || (stays && !why)) return [];
  return [{ path, isFolder, action: stays ? 'keep' : verbFor(decision, outcome), why, holder, canMark, routine }];
}

function verbFor({ merged }: Decision, outcome: Entry): 'remove' | 'merge' | 'restore' {
  if (outcome.kind === 'absent') return 'remove';
  return merged ? 'merge' : 'restore';
}

function gapIn({ exact, choices }: Situation, decision: Decision, obstacle: Obstacle): PlannedPath {
  const { path, now, want, lost, edits } = decision;
  const isByDesign = obstacle in POLICIES && POLICIES[obstacle as Reason].change === 'by-design';
  const expected = exact && isByDesign && !choices.only?.includes(path);
  const isNew = now.kind === 'unknown' && edits.length === 1 && edits[0]!.before.kind === 'absent';
  return {
    path,
    isFolder: [now, want, lost].some(isFolderLike),
    action: 'gap',
    obstacle,
    expected,
    ...(isNew && { isNew }),
  };
}

/** One run of a build changes thousands of files, and there is one thing to do about them. */
export function withOneGapPerBuild(paths: PlannedPath[], roots: BytePath[]): PlannedPath[] {
  const others: PlannedPath[] = [];
  const gaps = new Map<BytePath, Gap>();
  for (const planned of paths) {
    const build = planned.action === 'gap' && planned.obstacle === 'build' && generatedFolderOf(planned.path, roots);
    if (build) gaps.set(build, joined(gaps.get(build) ?? planned, planned));
    else others.push(planned);
  }
  return [...others, ...gaps.values()];
}

function joined(a: Gap, b: Gap): Gap {
  let { path } = a;
  while (!isWithin(b.path, path)) path = parentOf(path);
  return { ...a, path, isFolder: a.isFolder || path !== a.path, isNew: a.isNew && b.isNew };
}
