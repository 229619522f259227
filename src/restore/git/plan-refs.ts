import { clashFinder } from './clashes.js';
import type { ObjectSupply } from './lost-objects.js';
import { isSameOperation, objectsOf, operationIn, rebasedBranch, type Operation } from './operation.js';
import { BRANCHES, HEAD, isId, resolveRef, symbolicTarget, type RefChange, type Refs, type RefValue } from './refs.js';
import type { GitSpan, GitView, Timeline } from './types.js';
import { quoted, refTitle, shortId, shortName } from './wording.js';
import { branchesInOtherWorkTrees } from './work-trees.js';

/** A span, with what it did to the refs that can go back. */
export type Step = GitSpan & { changes: RefChange[] };

export interface RefPlan {
  /** What each ref goes back to, and the view in which it was so. */
  targets: Map<string, { value: RefValue; view: GitView }>;
  /** For each step, the commit that is checked out once that step and all later ones are taken back. */
  heads: (string | undefined)[];
  operation: Operation | undefined;
  /** HEAD, its branch and the index belong to an operation that has to stay. */
  isBusy: boolean;
  /** The changes that the user has not undone already, oldest first. */
  standing: RefChange[];
  lasting: string[];
}

type Sources = { timeline: Timeline; refs: Refs; objects: ObjectSupply };

/** A ref goes back only from the very value that a turn left it at, so no commit of the user's is taken off. */
export function planRefs(sources: Sources, steps: Step[]): RefPlan {
  const { timeline, refs } = sources;
  const { now, gitDir } = timeline;
  const held = new Map<string, string>();
  let isBusy = false;
  // Holding one ref can strand another, as when HEAD would be left on a branch that cannot come back.
  for (;;) {
    const plan = takeBack(sources, steps, held, isBusy);
    if (plan.isBusy && !isBusy) {
      isBusy = true;
      const why = `the ${plan.operation?.name} in progress has your work in it, so HEAD and the index stay: finish or abort it first`;
      for (const name of [HEAD, symbolicTarget(refs.value(now, HEAD)), rebasedBranch(now, gitDir)])
        if (name) held.set(name, why);
      continue;
    }
    const obstacles = findObstacles(sources, plan);
    if (obstacles.length === 0) return plan;
    for (const [name, why] of obstacles) held.set(name, why);
  }
}

function takeBack(sources: Sources, steps: Step[], held: Map<string, string>, isBusy: boolean): RefPlan {
  const { timeline, refs, objects } = sources;
  const { now, gitDir } = timeline;
  const operation = operationIn(now, gitDir);
  const plan: RefPlan = { targets: new Map(), heads: [], operation, isBusy, standing: [], lasting: [] };
  const valueOf = valuesAfter(plan, refs, now);
  const movedByUser = new Set<string>();

  for (const step of steps.toReversed()) {
    const [before, after] = [operationIn(step.before, gitDir), operationIn(step.after, gitDir)];
    const isUsersOperation = plan.operation && !isSameOperation(plan.operation, after);
    if (isUsersOperation && isSameOperation(plan.operation, operation) && !isSameOperation(plan.operation, before))
      plan.isBusy = true;
    const committedSince = resolveRef(HEAD, valueOf) !== refs.headCommit(step.after);

    for (const change of step.changes.toReversed()) {
      const { name } = change;
      if (valueOf(name) === change.before && !movedByUser.has(name)) continue;
      plan.standing.push(change);
      if (valueOf(name) !== change.after || (name === HEAD && committedSince)) movedByUser.add(name);
      if (held.has(name)) plan.lasting.push(held.get(name)!);
      else if (movedByUser.has(name)) plan.lasting.push(movedSince(change));
      else plan.targets.set(name, { value: change.before, view: step.before });
    }

    const head = resolveRef(HEAD, valueOf);
    plan.heads.push(head);
    if (isBusy || isSameOperation(before, after) || !isSameOperation(plan.operation, after)) continue;
    if (!before || (head === refs.headCommit(step.before) && objectsOf(before).every(id => objects.secure(id))))
      plan.operation = before;
    else plan.lasting.push(`the ${before.name} that was in progress cannot be taken up again: start it anew`);
  }

  for (const [name, { value }] of plan.targets) if (value === refs.value(now, name)) plan.targets.delete(name);
  plan.heads.reverse();
  plan.standing.reverse();
  return plan;
}

export function valuesAfter(
  { targets }: Pick<RefPlan, 'targets'>,
  refs: Refs,
  now: GitView,
): (name: string) => RefValue {
  return name => (targets.has(name) ? targets.get(name)!.value : refs.value(now, name));
}

function movedSince({ name, before }: RefChange): string {
  if (name === HEAD) return 'HEAD stays where it is, as you have moved it since';
  const past = isId(before) ? `it was at ${shortId(before)}` : 'it did not exist before';
  return `${refTitle(name)} stays, as you have changed it since (${past})`;
}

/** The refs that must not go where the plan has them going, each with the reason. */
function findObstacles({ timeline, refs, objects }: Sources, plan: RefPlan): [string, string][] {
  if (plan.targets.size === 0) return [];
  const { now } = timeline;
  const valueOf = valuesAfter(plan, refs, now);
  const elsewhere = branchesInOtherWorkTrees(timeline);
  const remaining = refs.names(now).filter(name => !plan.targets.has(name));
  const clashWith = clashFinder(remaining);

  function obstacle(name: string, value: RefValue, view: GitView): string | undefined {
    const title = refTitle(name);
    const isNew = refs.value(now, name) === undefined;
    if (value === undefined ? name === HEAD : !isId(value) && !symbolicTarget(value))
      return `${title} stays, as it was damaged before`;
    if (elsewhere.has(name) && !isNew)
      return `${title} is checked out in ${elsewhere.get(name)}, and goes back only with that work tree`;
    if (isId(value) && !objects.secure(value)) {
      const command = name.startsWith(BRANCHES)
        ? `git branch -f ${quoted(shortName(name))}`
        : `git update-ref ${quoted(name)}`;
      return `${title} cannot go back, as its objects were not saved: if git or a remote still has them, run \`${command} ${value}\``;
    }
    if (name === HEAD && !resolveRef(HEAD, valueOf) && refs.headCommit(view))
      return 'HEAD stays where it is, as the branch it was on is gone';
    if (value === undefined && symbolicTarget(valueOf(HEAD)) === name) {
      const wasUnborn = symbolicTarget(refs.value(view, HEAD)) === name;
      if (!wasUnborn) return `${title} stays, as it is checked out`;
    }
    const clash = isNew ? clashWith(name) : undefined;
    return clash && `${title} cannot come back while ${refTitle(clash)} exists (it was at ${shortId(value ?? '')})`;
  }

  return [...plan.targets].flatMap(([name, { value, view }]): [string, string][] => {
    const why = obstacle(name, value, view);
    return why ? [[name, why]] : [];
  });
}
