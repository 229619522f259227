import { isWithin, type BytePath } from '../base/paths.js';
import { isSame, type Edit } from '../history/trails.js';
import { POLICIES } from '../scan/reasons.js';
import { isGitPath } from '../scan/scope.js';
import { isSaved, type Entry, type Reason, type UnknownEntry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Trees } from '../store/trees.js';
import type { Texts } from './merge-entries.js';
import type { Choices, Obstacle, Why } from './plan.js';

/** What the planner may ask of the disk. It changes nothing there. */
export interface Facts {
  /** Rules and permissions that forbid touching the path. */
  bars(path: BytePath, isFolder: boolean): boolean;
  /** The user's tools change it all the time, so their changes are neither listed nor taken back. */
  isIncidental(path: BytePath): boolean;
  statOf(path: BytePath): { inode: number; born: number; stamp: string | undefined } | undefined;
  isDatabase(...entries: Entry[]): boolean;
  /** For each of these files that is open, a process that has it so. */
  holdersOf(paths: Set<BytePath>): Map<BytePath, { name: string; writes: boolean }>;
}

export interface Situation {
  trees: Trees;
  texts: Texts;
  facts: Facts;
  now: Hash;
  choices: Choices;
  /** Whether the goal is to take this edit back. */
  isGoal(edit: Edit): boolean;
  /** The goal is a snapshot as it stands, with no regard to authors. */
  exact: boolean;
  /** What others changed is listed. An undo has no business with it. */
  listsOthers: boolean;
  /** Paths that the planner asked to have saved, and that could not be. */
  unsavable: Set<BytePath>;
}

/** What should become of one path. The steps after `decide` revise it. */
export interface Decision {
  path: BytePath;
  edits: Edit[];
  /** Those of `edits` that are taken back. */
  taken: Edit[];
  now: Entry;
  want: Entry;
  why?: Why;
  /** The user asked for it to be restored, whatever the cost. */
  forced?: boolean;
  merged?: boolean;
  canMark?: boolean;
  holder?: string;
  /** The state that it should have was never saved. */
  lost?: UnknownEntry;
  gap?: Obstacle;
  /** It has to be saved before it can be replaced. */
  unsaved?: boolean;
  /** A cache or new dependencies. It stays, unless it alone would keep its folder alive. */
  disposable?: boolean;
  reinstall?: boolean;
  /** `want` stands for all that the folder holds. */
  whole?: boolean;
  movesTo?: BytePath;
  movesFrom?: BytePath;
  quiet?: boolean;
}

export type Decisions = Map<BytePath, Decision>;

export const changesPath = ({ path, now, want }: Decision): boolean => !isSame(path, now, want);

export function keep(decision: Decision, why: Why | undefined): void {
  Object.assign(decision, { want: decision.now, why, merged: false, unsaved: false, whole: false });
}

/** Takes back a path's chosen edits, latest first, and merges those that stay. */
export function decide(situation: Situation, path: BytePath, edits: Edit[]): Decision | undefined {
  const { trees, facts, choices, exact, listsOthers } = situation;
  const now = trees.lookup(situation.now, path);
  const decision: Decision = { path, edits, taken: [], now, want: now };
  const isFolder = [now, edits[0]!.before].some(entry => entry.kind === 'folder');
  const isSelected = choices.only?.some(chosen => isWithin(path, chosen)) ?? true;
  if (!isSelected || facts.bars(path, isFolder)) return { ...decision, quiet: true };

  const tick = choices.ticks?.[path];
  const isOurs = edits.some(situation.isGoal);
  if (!isOurs && tick !== true && (!listsOthers || facts.isIncidental(path))) return asIncidental(decision);
  if (tick === false) return isSame(path, edits[0]!.before, now) ? undefined : { ...decision, why: 'unticked' };

  decision.forced = tick === true || choices.all === true;
  decision.taken = edits.filter(edit => situation.isGoal(edit) || (listsOthers && isLikelyLoss(edit)));
  if (!isGitPath(path) || now.kind !== 'folder') takeBack(situation, decision, tick === 'markers');
  if (decision.forced && (listsOthers || decision.why === 'conflict')) force(situation, decision);
  else decision.why ??= whyOf(decision);
  if (decision.want.kind !== 'unknown' && now.kind !== 'unknown' && !changesPath(decision) && !decision.lost) {
    const isBackAnyway = !isGitPath(path) && isSame(path, edits[0]!.before, now);
    if (isBackAnyway || (decision.why !== 'conflict' && isOurs && !exact && !decision.why)) decision.quiet = true;
  }
  weighUnknown(situation, decision);
  return decision;
}

/** Where nobody knows who deleted a file, bringing it back can do no harm. */
const isLikelyLoss = ({ by, after }: Edit): boolean => by === 'unsure' && after.kind === 'absent';

function asIncidental(decision: Decision): Decision {
  return { ...decision, quiet: true, disposable: leftOutFor(decision) === 'cache' };
}

function takeBack({ texts, choices }: Situation, decision: Decision, withMarkers: boolean): void {
  const { path } = decision;
  const runs = runsOf(decision);
  const keptHunks = choices.keptHunks?.[path];
  if (keptHunks?.length && runs.length > 0) {
    const { edits, taken } = decision;
    const during = edits.slice(edits.indexOf(taken[0]!), edits.indexOf(taken.at(-1)!) + 1);
    const { after } = during.at(-1)!;
    const start = texts.startOf(during.map(edit => ({ ...edit, isOwn: taken.includes(edit) })));
    runs.splice(0, Infinity, { before: texts.withHunks(start, after, keptHunks), after });
  }
  for (const { before, after, lost } of runs.reverse()) {
    const isAsLeft = isSame(path, decision.want, after) || (isGitPath(path) && decision.want.kind === after.kind);
    if (isAsLeft) decision.want = before;
    else if (!isSame(path, decision.want, before) && !isSame(path, before, after)) {
      const { entry, marked } = texts.merge(after, decision.want, before);
      if (!entry && !(marked && withMarkers)) {
        [decision.why, decision.canMark] = ['conflict', marked !== undefined];
        return;
      }
      [decision.want, decision.merged] = [entry ?? marked!(), decision.want.kind === 'file'];
    }
    if (lost) return void (decision.lost = lost);
  }
}

/** Edits in a row are taken back as one. A run that began with the unknown goes back as far as is known. */
function runsOf({ edits, taken }: Decision): { before: Entry; after: Entry; lost?: UnknownEntry }[] {
  const runs: ReturnType<typeof runsOf> = [];
  const isTaken = new Set(taken);
  edits.forEach((edit, index) => {
    if (!isTaken.has(edit)) return;
    const run = isTaken.has(edits[index - 1]!) ? runs.at(-1)! : undefined;
    if (!run) return void runs.push({ ...edit, lost: edit.before.kind === 'unknown' ? edit.before : undefined });
    if (run.before.kind === 'unknown' && isSaved(edit.before)) run.before = edit.before;
    run.after = edit.after;
  });
  return runs;
}

function force({ listsOthers }: Situation, decision: Decision): void {
  const { edits, taken } = decision;
  const isOthersToo = taken.length < edits.length;
  if (isOthersToo) decision.taken = edits.slice(listsOthers ? 0 : edits.indexOf(taken[0]!));
  if (!isOthersToo || (isGitPath(decision.path) && decision.now.kind === 'folder')) return;
  const [{ before, lost }] = runsOf(decision) as [ReturnType<typeof runsOf>[number]];
  Object.assign(decision, { want: before, lost, merged: false, why: taken.length > 0 ? 'both' : 'outside' });
}

function whyOf({ edits, taken, merged }: Decision): Why | undefined {
  if (taken.some(({ by }) => by === 'unsure')) return 'unsure';
  if (taken.length > 0) return merged && edits.some(({ by }) => by === 'unsure') ? 'unsure' : undefined;
  return (['overlap', 'unsure'] as const).find(author => edits.some(({ by }) => by === author)) ?? 'outside';
}

/** Why what is there now is unknown, or was until a moment ago. */
function leftOutFor({ now, edits }: Decision): Reason | undefined {
  if (now.kind === 'unknown') return now.reason;
  return now.kind !== 'absent' && edits[0]!.before.kind !== 'folder'
    ? edits.find(edit => edit.opaque)?.opaque
    : undefined;
}

/** Only absence licenses a delete, and the unknown is never touched. */
function weighUnknown({ facts, unsavable }: Situation, decision: Decision): void {
  const { path, now, want, lost } = decision;
  const reason = leftOutFor(decision);
  if (lost) {
    const stat = facts.statOf(path);
    const isStillThere = lost.stamp ? lost.stamp === stat?.stamp : !!stat && POLICIES[lost.reason].change !== 'loss';
    if (isStillThere && want.kind === 'unknown') decision.lost = undefined;
    else noteGap(decision, lost.reason);
    if (want.kind === 'unknown') return keep(decision, undefined);
  }
  if (!reason) return;
  const { change, overridable } = POLICIES[reason];
  if (!changesPath(decision)) {
    decision.disposable = reason === 'cache';
    decision.quiet ||= change !== 'loss';
    return;
  }
  const mustGo = isSaved(want) || change === 'loss';
  if (mustGo && now.kind === 'unknown' && overridable && !unsavable.has(path)) return void (decision.unsaved = true);
  if (isSaved(want) && now.kind !== 'unknown') return;
  keep(decision, undefined);
  decision.disposable = !mustGo && (reason === 'cache' || reason === 'dependency');
  if (isSaved(want) && reason === 'outside') decision.gap = 'blocked';
  else noteGap(decision, reason);
}

function noteGap(decision: Decision, reason: Reason): void {
  const { change } = POLICIES[reason];
  if (change === 'reinstall') decision.reinstall = true;
  else if (change !== 'nothing') decision.gap = reason;
}
