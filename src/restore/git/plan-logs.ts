import type { BytePath } from '../../base/paths.js';
import type { ObjectSupply } from './lost-objects.js';
import { valuesAfter, type RefPlan } from './plan-refs.js';
import { isNull, linesNotIn, newLine, readLog, reinsert, timeOf, type LogLine } from './reflog.js';
import { BRANCHES, HEAD, isId, isRefName, resolveRef, type Refs } from './refs.js';
import type { Findings, GitSpan, Timeline } from './types.js';
import { changedFiles } from './views.js';
import { shortName, someOf } from './wording.js';

/** Git itself expires no line younger than this. */
const KEPT_SECONDS = 30 * 24 * 60 * 60;
/** A log this long that has grown is taken to have been added to, and is not read. */
const LONG_LOG = 16 << 10;

/** Each reflog that changes, by its ref's name. Undefined removes it. */
export type Logs = Map<string, LogLine[] | undefined>;

/** Reflogs only gain lines: those that the turns erased, and one for each move, which keeps the commits it leaves. */
export function planLogs(
  timeline: Timeline,
  { refs, objects }: { refs: Refs; objects: ObjectSupply },
  plan: RefPlan,
  droppedStashes: string[],
): Findings & { logs: Logs } {
  const { now, spans, commonDir } = timeline;
  const logs: Logs = new Map();
  const linesOf = (name: string): LogLine[] => logs.get(name) ?? readLog(now, refs.logOf(name));
  const isSound = ({ from, to }: LogLine): boolean => [from, to].every(id => isNull(id) || objects.secure(id));
  const valueOf = valuesAfter(plan, refs, now);

  const [erased, unsaved] = [new Set<string>(), new Set<string>()];
  for (const span of spans.toReversed()) {
    const branches = changedFiles(span, `${commonDir}/logs/refs/heads`).map(path =>
      path.slice(`${commonDir}/logs/`.length),
    );
    for (const name of [HEAD, ...branches.filter(isRefName)]) {
      const path = refs.logOf(name);
      if (!mayHaveLostLines(span, path) || valueOf(name) === undefined) continue;
      const old = readLog(span.before, path);
      const lost = linesNotIn(linesNotIn(old, readLog(span.after, path)), linesOf(name));
      const wasDeleted = refs.value(span.after, name) === undefined;
      const isRecent = lost.some(line => timeOf(line) > Date.now() / 1000 - KEPT_SECONDS);
      if (wasDeleted ? !plan.targets.has(name) : !isRecent) continue;
      if (!wasDeleted) erased.add(shortName(name));
      const sound = lost.filter(isSound);
      if (!wasDeleted && sound.length < lost.length) unsaved.add(shortName(name));
      if (sound.length > 0) logs.set(name, reinsert(linesOf(name), old, sound));
    }
  }

  const left = [...droppedStashes];
  for (const [name, { value }] of plan.targets) {
    if (!name.startsWith(BRANCHES)) continue;
    const current = refs.value(now, name);
    const from = isId(current) ? current : undefined;
    if (isId(value)) logs.set(name, [...linesOf(name), newLine(from, value, 'put back')]);
    else if (value === undefined) logs.set(name, undefined);
    if (value === undefined && from) left.push(from);
  }

  // A deleted branch or stash has no reflog of its own, so HEAD's keeps its commits.
  const [from, to] = [refs.headCommit(now), resolveRef(HEAD, valueOf)];
  if (left.length > 0 || from !== to) {
    const known = new Set([from, to, ...linesOf(HEAD).map(line => line.to)]);
    const kept = [...new Set(left)].filter(id => !known.has(id)).map(id => newLine(undefined, id, 'kept reachable'));
    const last = to && (from !== to || kept.length > 0) ? [newLine(from, to, 'put back')] : [];
    if (kept.length + last.length > 0) logs.set(HEAD, [...linesOf(HEAD), ...kept, ...last]);
  }
  const about = (names: Set<string>, what: string): string[] =>
    names.size > 0 ? [`reflog entries of ${someOf([...names])} ${what}`] : [];
  return {
    logs,
    remarks: about(erased, 'were erased'),
    lasting: about(unsaved, 'cannot come back, as their commits were not saved'),
  };
}

function mayHaveLostLines(span: GitSpan, path: BytePath): boolean {
  const [before, after] = [span.before.entry(path), span.after.entry(path)];
  if (before.kind !== 'file') return false;
  if (after.kind !== 'file') return after.kind !== 'unknown';
  return before.hash !== after.hash && (after.size <= before.size || before.size < LONG_LOG);
}
