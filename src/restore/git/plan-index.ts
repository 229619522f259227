import { clashFinder } from './clashes.js';
import { pathLookup, SUBMODULE, type PathLookup } from './commits.js';
import { entryFor, itemOf, meaningOf, type IndexEntry } from './index-file.js';
import { differingPaths, indexReader, stagesOf } from './index-reader.js';
import type { ObjectSupply } from './lost-objects.js';
import type { RefPlan } from './plan-refs.js';
import type { Refs } from './refs.js';
import type { Findings, GitSpan, Timeline } from './types.js';
import { isSame, Unreadable } from './views.js';
import { someOf } from './wording.js';
import { forgetRacyStat, forgetStat, formatIndex } from './write-index.js';

/** A path's entries: one, several in a conflict, or none. */
type Stages = IndexEntry[];
type Sources = { timeline: Timeline; refs: Refs; objects: ObjectSupply; idSize: number };

/** Takes the index back path by path, so that what the user has staged since stays staged. */
export function planIndex({ timeline, refs, objects, idSize }: Sources, spans: GitSpan[], plan: RefPlan): Findings {
  const { now, gitDir } = timeline;
  const path = `${gitDir}/index`;
  const { indexIn, isRefresh } = indexReader(gitDir, idSize);
  const lookUp = pathLookup(objects.read);
  const meaning = (stages: Stages = []): string =>
    stages
      .map(entry => meaningOf(entry, idSize))
      .sort()
      .join('\n');
  const targets = new Map<string, Stages>();
  const stuck = new Set<string>();

  for (const [position, span] of [...spans.entries()].reverse()) {
    if (isSame(span.before, span.after, path) || isRefresh(span)) continue;
    const [current, before, after] = [indexIn(now), indexIn(span.before), indexIn(span.after)];
    if (before.isDamaged || (current.isDamaged && !after.isDamaged)) throw new Unreadable(path, 'is damaged');
    const [head, formerHead] = [plan.heads[position], refs.headCommit(span.before)];
    for (const name of differingPaths(before, after)) {
      const left = meaning(stagesOf(after, name));
      const old = stagesOf(before, name);
      if (left === meaning(old) || left !== meaning(targets.get(name) ?? stagesOf(current, name))) continue;
      // Under a HEAD that the user has moved, the old entry would stage the undoing of their commit.
      const [held, formerlyHeld] =
        head === formerHead ? [[], []] : [head, formerHead].map(id => inCommit(lookUp, id, name));
      if (held && formerlyHeld) targets.set(name, meaning(held) === meaning(formerlyHeld) ? old : held);
      else stuck.add(name);
    }
  }
  if (targets.size + stuck.size === 0) return {};

  const current = indexIn(now);
  for (const [name, stages] of targets) if (meaning(stages) === meaning(stagesOf(current, name))) targets.delete(name);
  const head = refs.headCommit(now);
  const isHeadMoved = head !== plan.heads[0];
  const isStaged = [...targets.keys()].some(name => {
    const held = inCommit(lookUp, head, name);
    return held ? meaning(held) !== meaning(stagesOf(current, name)) : !isHeadMoved;
  });
  const remarks = [];
  if (current.isDamaged) remarks.push('the index was damaged');
  else if (isStaged)
    remarks.push(current.entries.length > 0 ? 'the rewound change is still staged' : 'the index was emptied');
  else if (targets.size > 0 && !isHeadMoved) remarks.push('what was staged is no longer staged');
  if (plan.isBusy) return { remarks };

  const isThere = (entry: IndexEntry): boolean => {
    const { mode, id } = itemOf(entry, idSize);
    return mode === SUBMODULE || objects.secure(id);
  };
  for (const [name, stages] of targets) if (!stages.every(isThere)) stuck.add(name);
  for (const name of stuck) targets.delete(name);
  const kept = current.entries.filter(entry => !targets.has(entry.path));
  const clashWith = clashFinder(kept.map(entry => entry.path));
  const returning = [...targets].filter(([name]) => !clashWith(name)).flatMap(([, stages]) => stages.map(forgetStat));
  const entries = [...forgetRacyStat(kept), ...returning];
  return {
    remarks,
    edits: targets.size > 0 ? [{ path, bytes: formatIndex({ version: current.version, entries }, idSize) }] : [],
    lasting: stuck.size > 0 ? [`the index stays as it is for ${someOf([...stuck])}: see \`git status\``] : [],
  };
}

function inCommit(lookUp: PathLookup, commit: string | undefined, path: string): Stages | undefined {
  const item = lookUp(commit, path);
  if (item === 'unreadable') return undefined;
  return item === 'absent' ? [] : [entryFor(path, item)];
}
