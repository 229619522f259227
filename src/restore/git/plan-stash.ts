import type { ObjectSupply } from './lost-objects.js';
import { keyOf, linesNotIn, newLine, readLog, reinsert, type LogLine } from './reflog.js';
import { isId, STASH, type Refs } from './refs.js';
import type { Findings, GitView, Timeline } from './types.js';
import { isSame } from './views.js';
import { counted } from './wording.js';

export interface StashPlan extends Findings {
  /** The stash's ref and its whole list, oldest first, if they change. */
  target?: { top: string | undefined; log: LogLine[] };
  dropped: string[];
}

/** Stashes are taken back one by one, so the user's own keep their places in the list. */
export function planStash({ spans, now }: Timeline, refs: Refs, objects: ObjectSupply): StashPlan {
  const path = refs.logOf(STASH);
  const changed = spans.filter(
    ({ before, after }) => !isSame(before, after, path) || !isSame(before, after, refs.pathOf(STASH)),
  );
  if (changed.length === 0) return { dropped: [] };
  function listIn(view: GitView): LogLine[] {
    const top = refs.value(view, STASH);
    const lines = isId(top) ? readLog(view, path) : [];
    // Expiring the reflog empties the list, but the ref still holds the newest stash.
    return isId(top) && lines.length === 0 ? [{ from: top, to: top, rest: '' }] : lines;
  }

  const current = listIn(now);
  let list = current;
  for (const span of changed.toReversed()) {
    const [before, after] = [listIn(span.before), listIn(span.after)];
    list = reinsert(linesNotIn(list, linesNotIn(after, before)), before, linesNotIn(before, after));
  }

  const returning = linesNotIn(list, current);
  const ids = new Set(list.map(line => line.to));
  const made = linesNotIn(current, list).filter(line => line.rest || !ids.has(line.to));
  const lost = returning.filter(line => !objects.secure(line.to));
  const remarks = [];
  if (returning.length > 0) remarks.push(`${counted(returning.length, 'a stash was', 'stashes were')} dropped`);
  if (made.length > 0) remarks.push(counted(made.length, 'a new stash stays', 'new stashes stay'));
  const lasting = lost.map(
    ({ to }) =>
      `a stash cannot come back, as its objects were not saved: if git still has them, run \`git stash store ${to}\``,
  );

  list = linesNotIn(list, lost);
  if (list.map(keyOf).join('\n') === current.map(keyOf).join('\n')) return { remarks, lasting, dropped: [] };
  const log = list.map(({ to, rest }, position) => ({
    from: list[position - 1]?.to ?? '0'.repeat(to.length),
    to,
    rest: rest || newLine(undefined, to, 'kept').rest,
  }));
  const isUnlisted = list.length === 1 && !list[0]!.rest;
  const target = { top: list.at(-1)?.to, log: isUnlisted ? [] : log };
  return { remarks, lasting, target, dropped: made.map(line => line.to) };
}
