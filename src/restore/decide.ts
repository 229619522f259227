import { isWithin, type BytePath } from '../base/paths.js';
import { isSame, type Edit } from '../history/trails.js';
import { isGitPath } from '../scan/scope.js';
import { isSaved, type Entry, type UnknownEntry } from '../store/entry.js';
import { changesPath, hasOnlyGrown, keep, untouched, type Decision, type Situation } from './decision.js';
import type { Why } from './plan.js';
import { leftOutFor, weighUnknown } from './unknowns.js';

// The user's dev server writes these whenever it is used.
const LOG = /\.(log|pid)$/;
const DATABASE = /\.(db|sqlite3?)$/;

/** Edits in a row, which are taken back as one. */
interface Run {
  before: Entry;
  after: Entry;
  /** It began with the unknown, so `before` is only as far back as is known. */
  lost?: UnknownEntry;
}

/** Takes back a path's chosen edits, latest first, and merges those that stay. */
export function decide(situation: Situation, path: BytePath, edits: Edit[]): Decision | undefined {
  const { trees, facts, choices, listsOthers } = situation;
  const now = trees.lookup(situation.now, path);
  const decision: Decision = { path, edits, taken: [], now, want: now };
  const isFolder = [now, edits[0]!.before].some(entry => entry.kind === 'folder');
  const isSelected = choices.only?.some(chosen => isWithin(path, chosen)) ?? true;
  if (!isSelected || facts.bars(path, isFolder)) return { ...decision, quiet: true };

  const tick = choices.ticks?.[path];
  const isOurs = edits.some(situation.isGoal);
  if (!isOurs && tick !== true && (!listsOthers || facts.isIncidental(path) || LOG.test(path)))
    return { ...decision, quiet: true, disposable: leftOutFor(decision) === 'cache' || facts.isInCache(path) };
  if (tick === false) return isAsItBegan(decision) ? undefined : { ...decision, why: 'unticked' };

  decision.forced = tick === true || choices.all === true;
  decision.taken = edits.filter(edit => situation.isGoal(edit) || (listsOthers && isLikelyLoss(edit)));
  if (!isLivingGitFolder(decision)) takeBack(situation, decision, tick === 'markers');
  if (decision.forced && (listsOthers || decision.why === 'conflict')) takeBackOthersToo(situation, decision);
  else decision.why ??= whyOf(decision);
  const isShared = decision.why === 'conflict' || (decision.merged === true && tick === undefined);
  if (isShared && facts.isInCache(path)) return { ...untouched(path, now), edits, disposable: true };
  if (isShared && LOG.test(path) && hasOnlyGrown(decision)) keep(decision, 'outside');
  decision.routine = decision.why === 'outside' && (LOG.test(path) || DATABASE.test(path));
  decision.quiet = hasNothingToTell(situation, decision);
  weighUnknown(situation, decision);
  return decision;
}

/** Where nobody knows who deleted a file, bringing it back can do no harm. */
const isLikelyLoss = ({ by, after }: Edit): boolean => by === 'unsure' && after.kind === 'absent';

/** What is in one is never restored file by file. */
const isLivingGitFolder = ({ path, now }: Decision): boolean => isGitPath(path) && now.kind === 'folder';

const isAsItBegan = ({ path, edits, now }: Decision): boolean => isSame(path, edits[0]!.before, now);

function hasNothingToTell({ isGoal, exact }: Situation, decision: Decision): boolean {
  const { path, edits, now, want, lost, why } = decision;
  if (want.kind === 'unknown' || now.kind === 'unknown' || lost || changesPath(decision)) return false;
  if (!isGitPath(path) && isAsItBegan(decision)) return why !== 'conflict' || !replacedOthersWork(decision);
  return why === undefined && !exact && edits.some(isGoal);
}

/** An edit that is taken back came after one that stays. */
const replacedOthersWork = ({ edits, taken }: Decision): boolean => edits.indexOf(taken.at(-1)!) >= taken.length;

function takeBack(situation: Situation, decision: Decision, withMarkers: boolean): void {
  const keptHunks = situation.choices.keptHunks?.[decision.path] ?? [];
  const keepsHunks = keptHunks.length > 0 && decision.taken.length > 0;
  const runs = keepsHunks ? [runWithHunks(situation, decision, keptHunks)] : runsOf(decision);
  for (const run of runs.reverse()) {
    if (!takeBackRun(situation, decision, run, withMarkers)) return;
    decision.lost = run.lost;
    if (run.lost) return;
  }
}

/** False on a conflict. */
function takeBackRun({ texts }: Situation, decision: Decision, { before, after }: Run, withMarkers: boolean): boolean {
  const { path, want } = decision;
  if (isSame(path, want, after) || (isGitPath(path) && want.kind === after.kind)) {
    decision.want = before;
    return true;
  }
  if (isSame(path, want, before) || isSame(path, before, after)) return true;
  const { entry, marked } = texts.merge(after, want, before);
  const merged = entry ?? (withMarkers ? marked?.() : undefined);
  if (merged) Object.assign(decision, { want: merged, merged: want.kind === 'file' });
  else Object.assign(decision, { why: 'conflict', canMark: marked !== undefined });
  return merged !== undefined;
}

function runsOf({ edits, taken }: Decision): Run[] {
  const runs: Run[] = [];
  const isTaken = new Set(taken);
  let run: Run | undefined;
  for (const edit of edits) {
    const { before, after } = edit;
    if (!isTaken.has(edit)) {
      run = undefined;
    } else if (run) {
      if (run.before.kind === 'unknown' && isSaved(before)) run.before = before;
      run.after = after;
    } else {
      run = { before, after, lost: before.kind === 'unknown' ? before : undefined };
      runs.push(run);
    }
  }
  return runs;
}

/** The whole turn as one run, which leads back to a file that still has the chosen hunks of its diff. */
function runWithHunks({ texts }: Situation, { edits, taken }: Decision, hunks: number[]): Run {
  const during = edits.slice(edits.indexOf(taken[0]!), edits.indexOf(taken.at(-1)!) + 1);
  const { after } = during.at(-1)!;
  const start = texts.startOf(during.map(edit => ({ ...edit, isOwn: taken.includes(edit) })));
  return { before: texts.withHunks(start, after, hunks), after };
}

function takeBackOthersToo({ listsOthers }: Situation, decision: Decision): void {
  const { edits, taken } = decision;
  if (taken.length === edits.length) return;
  decision.taken = edits.slice(listsOthers ? 0 : edits.indexOf(taken[0]!));
  if (isLivingGitFolder(decision)) return;
  const { before, lost } = runsOf(decision)[0]!;
  Object.assign(decision, { want: before, lost, merged: false, why: taken.length > 0 ? 'both' : 'outside' });
}

function whyOf({ edits, taken, merged }: Decision): Why | undefined {
  const isBy = (author: Edit['by'], among: Edit[]): boolean => among.some(({ by }) => by === author);
  if (taken.length > 0) return isBy('unsure', merged ? edits : taken) ? 'unsure' : undefined;
  return (['overlap', 'unsure'] as const).find(author => isBy(author, edits)) ?? 'outside';
}
