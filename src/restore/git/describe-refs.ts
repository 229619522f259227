import { countCommits } from './commits.js';
import type { Objects } from './objects.js';
import { BRANCHES, HEAD, isId, symbolicTarget, type RefChange, type RefValue } from './refs.js';
import { counted, headTitle, refTitle, shortId, shortName } from './wording.js';

type Read = Objects['read'];

/** What the turns did to refs, in git's words. `changes` are oldest first. */
export function describeRefs(changes: RefChange[], read: Read, valueNow: (name: string) => RefValue): string[] {
  const runs = joinChanges(changes);
  const net = [...runs.values()].map(list => ({ ...list[0]!, after: list.at(-1)!.after }));
  const renames = findRenames(net);
  const renamed = new Set([...renames].flat());
  const head = net.find(({ name }) => name === HEAD);

  return net.flatMap(({ name, before, after }) => {
    if (renames.has(name)) return [`${refTitle(name)} was renamed to ${shortName(renames.get(name)!)}`];
    if (renamed.has(name)) return [];
    if (name === HEAD && !(isId(before) && isId(after))) {
      const target = symbolicTarget(after);
      if (target && renames.get(symbolicTarget(before) ?? '') === target) return [];
      if (!target && !isId(after)) return ['HEAD was damaged'];
      return before === after ? [] : [`HEAD was switched from ${headTitle(before)} to ${headTitle(after)}`];
    }
    if (after === undefined) return before === undefined ? [] : [`${refTitle(name)} was deleted`];
    if (!isId(after)) return [`${refTitle(name)} was overwritten`];
    if (before === undefined) {
      const isFirstCommit = !head && symbolicTarget(valueNow(HEAD)) === name;
      if (!isFirstCommit) return valueNow(name) === undefined ? [] : [`${refTitle(name)} was created`];
    }
    const isBranch = name === HEAD || name.startsWith(BRANCHES);
    const moved = `${refTitle(name)} was moved${isId(before) ? ` from ${shortId(before)}` : ''} to ${shortId(after)}`;
    return (isBranch && describeCommits(runs.get(name)!, read, valueNow(name))) || [moved];
  });
}

/** Each ref's changes, with those that follow straight on from one another made one. */
function joinChanges(changes: RefChange[]): Map<string, RefChange[]> {
  const runs = new Map<string, RefChange[]>();
  for (const change of changes) {
    const list = runs.get(change.name) ?? [];
    const last = list.at(-1);
    if (last && last.after === change.before) last.after = change.after;
    else list.push({ ...change });
    runs.set(change.name, list);
  }
  for (const [name, list] of runs) if (list.every(({ before, after }) => before === after)) runs.delete(name);
  return runs;
}

function findRenames(changes: RefChange[]): Map<string, string> {
  const branches = changes.filter(({ name }) => name.startsWith(BRANCHES));
  const created = new Map(branches.filter(change => !change.before).map(({ name, after }) => [after, name]));
  const renames = new Map<string, string>();
  for (const { name, before, after } of branches) {
    if (!before || after || !created.has(before)) continue;
    renames.set(name, created.get(before)!);
    created.delete(before);
  }
  return renames;
}

function describeCommits(runs: RefChange[], read: Read, now: RefValue): string[] | undefined {
  let [added, removed] = [0, 0];
  for (const { before, after } of runs) {
    const counts = isId(after) && (!before || isId(before)) && countCommits(read, before, after);
    if (!counts) return undefined;
    const droppedSince =
      isId(now) && now !== after && after === runs.at(-1)!.after ? countCommits(read, after, now) : undefined;
    added += Math.max(0, counts.added - (droppedSince?.removed ?? 0));
    removed += counts.removed;
  }
  const branch = runs[0]!.name === HEAD ? 'the detached HEAD' : shortName(runs[0]!.name);
  const stay = `${counted(added, '1 commit', 'commits')} on ${branch} ${added === 1 ? 'stays' : 'stay'}`;
  const taken = `${counted(removed, '1 commit was', 'commits were')} taken off ${branch}`;
  return [...(added > 0 ? [stay] : []), ...(removed > 0 ? [taken] : [])];
}
