import { POLICIES } from '../scan/reasons.js';
import type { BytePath } from '../base/paths.js';
import { isSaved, type Entry, type Reason, type UnknownEntry } from '../store/entry.js';
import type { Trees } from '../store/trees.js';
import { changesPath, keep, type Decision, type Situation } from './decision.js';

/** Only absence licenses a delete, and the unknown is never touched. */
export function weighUnknown(situation: Situation, decision: Decision): void {
  const { want, lost } = decision;
  if (lost) {
    if (want.kind === 'unknown' && isStillThere(situation, decision.path, lost)) decision.lost = undefined;
    else noteGap(decision, lost.reason);
    if (want.kind === 'unknown') return keep(decision, undefined);
  }
  const reason = leftOutFor(decision);
  if (!reason) return;
  if (changesPath(decision)) return weighReplacing(situation, decision, reason);
  decision.disposable = reason === 'cache';
  decision.quiet ||= POLICIES[reason].change !== 'loss';
}

/** Why what is there now is unknown, or was until a moment ago. */
export function leftOutFor({ now, edits }: Decision): Reason | undefined {
  if (now.kind === 'unknown') return now.reason;
  if (now.kind === 'absent' || edits[0]!.before.kind === 'folder') return undefined;
  return edits.find(edit => edit.opaque)?.opaque;
}

/** Why some of a folder is not saved, if that is so. */
export function unknownIn(trees: Trees, path: BytePath, folder: Entry): Reason | undefined {
  let reason: Reason | undefined;
  trees.walk(path, folder, (_, entry) => {
    if (entry.kind === 'unknown' && !(entry.reason === 'special' && !entry.stamp)) reason ??= entry.reason;
    return reason === undefined;
  });
  return reason;
}

export function noteGap(decision: Decision, reason: Reason): void {
  const { change } = POLICIES[reason];
  if (change === 'reinstall') decision.reinstall = true;
  else if (change !== 'nothing') decision.gap = reason;
}

function isStillThere({ facts }: Situation, path: BytePath, { stamp, reason }: UnknownEntry): boolean {
  const stat = facts.statOf(path);
  return stamp ? stamp === stat?.stamp : stat !== undefined && POLICIES[reason].change !== 'loss';
}

/** What is left out for `reason` should go: it is saved first, or it stays. */
function weighReplacing({ unsavable }: Situation, decision: Decision, reason: Reason): void {
  const { path, now, want } = decision;
  const { change, overridable } = POLICIES[reason];
  const mustGo = isSaved(want) || change === 'loss';
  if (isSaved(want) && now.kind !== 'unknown') return;
  if (mustGo && now.kind === 'unknown' && overridable && !unsavable.has(path)) {
    decision.unsaved = true;
    return;
  }
  keep(decision, undefined);
  decision.disposable = !mustGo && (reason === 'cache' || reason === 'dependency');
  if (isSaved(want) && reason === 'outside') decision.gap = 'blocked';
  else noteGap(decision, reason);
}
