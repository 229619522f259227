import { clashFinder } from './clashes.js';
import { pathLookup, SUBMODULE, type PathLookup } from './commits.js';
import * as file from './index-file.js';
import type { ObjectSupply } from './lost-objects.js';
import type { RefPlan } from './plan-refs.js';
import type { Refs } from './refs.js';
import type { Findings, GitSpan, GitView, Timeline } from './types.js';
import { bytesOf, cachedReader, isSame, Unreadable } from './views.js';
import { someOf } from './wording.js';

/** A path's entries: one, several in a conflict, or none. */
type Stages = file.IndexEntry[];
type Index = { version: number; paths: Map<string, Stages>; isDamaged?: boolean };
type Sources = { timeline: Timeline; refs: Refs; objects: ObjectSupply; idSize: number };

/** Takes the index back path by path, so that what the user has staged since stays staged. */
export function planIndex({ timeline, refs, objects, idSize }: Sources, spans: GitSpan[], plan: RefPlan): Findings {
  const { now, gitDir } = timeline;
  const path = `${gitDir}/index`;
  const { indexIn, isRefresh } = indexReader(gitDir, idSize);
  const lookUp = pathLookup(objects.read);
  const meaning = (stages: Stages = []): string =>
    stages
      .map(entry => file.meaningOf(entry, idSize))
      .sort()
      .join('\n');
  const targets = new Map<string, Stages>();
  const stuck = new Set<string>();

  for (const [position, span] of [...spans.entries()].reverse()) {
    if (isSame(span.before, span.after, path) || isRefresh(span)) continue;
    const [current, before, after] = [indexIn(now), indexIn(span.before), indexIn(span.after)];
    if (before.isDamaged || (current.isDamaged && !after.isDamaged)) throw new Unreadable(path, 'is damaged');
    const [head, formerHead] = [plan.heads[position], refs.headCommit(span.before)];
    for (const name of new Set([...before.paths.keys(), ...after.paths.keys()])) {
      const left = meaning(after.paths.get(name));
      const old = before.paths.get(name) ?? [];
      if (left === meaning(old) || left !== meaning(targets.get(name) ?? current.paths.get(name))) continue;
      // Under a HEAD that the user has moved, the old entry would stage the undoing of their commit.
      const [held, formerlyHeld] =
        head === formerHead ? [[], []] : [head, formerHead].map(id => inCommit(lookUp, id, name));
      if (held && formerlyHeld) targets.set(name, meaning(held) === meaning(formerlyHeld) ? old : held);
      else stuck.add(name);
    }
  }
  if (targets.size + stuck.size === 0) return {};

  const current = indexIn(now);
  for (const [name, stages] of targets) if (meaning(stages) === meaning(current.paths.get(name))) targets.delete(name);
  const head = refs.headCommit(now);
  const isHeadMoved = head !== plan.heads[0];
  const isStaged = [...targets.keys()].some(name => {
    const held = inCommit(lookUp, head, name);
    return held ? meaning(held) !== meaning(current.paths.get(name)) : !isHeadMoved;
  });
  const remarks = [];
  if (current.isDamaged) remarks.push('the index was damaged');
  else if (isStaged)
    remarks.push(current.paths.size > 0 ? 'the rewound change is still staged' : 'the index was emptied');
  else if (targets.size > 0 && !isHeadMoved) remarks.push('what was staged is no longer staged');
  if (plan.isBusy) return { remarks };

  const isThere = (entry: file.IndexEntry): boolean => {
    const { mode, id } = file.itemOf(entry, idSize);
    return mode === SUBMODULE || objects.secure(id);
  };
  for (const [name, stages] of targets) if (!stages.every(isThere)) stuck.add(name);
  for (const name of stuck) targets.delete(name);
  const kept = [...current.paths].filter(([name]) => !targets.has(name));
  const clashWith = clashFinder(kept.map(([name]) => name));
  const returning = [...targets]
    .filter(([name]) => !clashWith(name))
    .flatMap(([, stages]) => stages.map(file.forgetStat));
  const entries = [...file.forgetRacyStat(kept.flatMap(([, stages]) => stages)), ...returning];
  return {
    remarks,
    edits: targets.size > 0 ? [{ path, bytes: file.formatIndex({ version: current.version, entries }, idSize) }] : [],
    lasting: stuck.size > 0 ? [`the index stays as it is for ${someOf([...stuck])}: see \`git status\``] : [],
  };
}

function inCommit(lookUp: PathLookup, commit: string | undefined, path: string): Stages | undefined {
  const item = lookUp(commit, path);
  if (item === 'unreadable') return undefined;
  return item === 'absent' ? [] : [file.entryFor(path, item)];
}

function indexReader(
  gitDir: string,
  idSize: number,
): { indexIn(this: void, view: GitView): Index; isRefresh(this: void, span: GitSpan): boolean } {
  const path = `${gitDir}/index`;
  function parsed<T>(view: GitView, parse: (bytes: Buffer) => T): T | undefined {
    const bytes = bytesOf(view, path);
    try {
      return bytes && parse(bytes);
    } catch (error) {
      if (error instanceof RangeError) return undefined;
      throw error;
    }
  }

  const indexIn = cachedReader(path, (view): Index => {
    const readShared = (id: string): Buffer => bytesOf(view, `${gitDir}/sharedindex.${id}`) ?? Buffer.alloc(0);
    const index = parsed(view, bytes => file.parseIndex(bytes, idSize, readShared));
    const paths = new Map<string, Stages>();
    for (const entry of index?.entries ?? []) {
      const others = paths
        .get(entry.path)
        ?.filter(other => file.stageOf(other, idSize) !== file.stageOf(entry, idSize));
      paths.set(entry.path, [...(others ?? []), entry]);
    }
    return { version: index?.version ?? 2, paths, isDamaged: !index && view.entry(path).kind !== 'absent' };
  });
  const gist = cachedReader(path, view => parsed(view, bytes => file.withoutStat(bytes, idSize)));

  function isRefresh(span: GitSpan): boolean {
    const [after, before] = [gist(span.after), gist(span.before)];
    return before !== undefined && after !== undefined && before.equals(after);
  }
  return { indexIn, isRefresh };
}
