import type { Step } from './plan-refs.js';
import { linesNotIn, readLog } from './reflog.js';
import { isId, type Refs } from './refs.js';
import type { Findings, Timeline } from './types.js';
import { isSame, textOf } from './views.js';
import { quoted, shortId, shortName, someOf } from './wording.js';

const REMOTES = 'refs/remotes/';

/** The tags that the turns only fetched. */
export function fetchedTags({ spans, gitDir }: Timeline, refs: Refs): Set<string> {
  const path = `${gitDir}/FETCH_HEAD`;
  const fetched = new Set<string>();
  for (const { before, after } of spans) {
    if (isSame(before, after, path)) continue;
    for (const [, tag] of (after.read(path)?.toString('latin1') ?? '').matchAll(/\ttag '([^ \n]+)' of /g))
      if (refs.value(before, `refs/tags/${tag}`) === undefined) fetched.add(`refs/tags/${tag}`);
  }
  return fetched;
}

/** A push shows only in a remote-tracking branch and its reflog. Nothing here can take it back. */
export function describePushes({ gitDir, commonDir, now }: Timeline, refs: Refs, steps: Step[]): Findings {
  const pushed = new Map<string, string>();
  const deleted = new Map<string, string>();
  for (const step of steps) {
    const hasFetched = !isSame(step.before, step.after, `${gitDir}/FETCH_HEAD`);
    for (const { name, before, after } of step.changes.filter(change => change.name.startsWith(REMOTES))) {
      const [remote = ''] = shortName(name).split('/');
      if (after === undefined) {
        const hasRemote = textOf(step.after, `${commonDir}/config`)?.includes(`[remote "${remote}"]`);
        if (isId(before) && hasRemote && !hasFetched && !refs.value(now, name)) deleted.set(name, before);
        continue;
      }
      const lines = linesNotIn(readLog(step.after, refs.logOf(name)), readLog(step.before, refs.logOf(name)));
      const push = lines.find(line => line.rest.endsWith('\tupdate by push'));
      const isUnlogged = lines.length === 0 && !hasFetched && isId(after);
      if (pushed.has(name) || !(push || isUnlogged)) continue;
      const branch = shortName(name).slice(remote.length + 1);
      const advice = isId(before)
        ? `it was at ${shortId(before)}; \`git revert\` and push again to undo it there`
        : `\`git push ${quoted(remote)} --delete ${quoted(branch)}\` removes it there`;
      pushed.set(name, `the push to ${shortName(name)} stays: ${advice}`);
    }
  }
  const sentences = [...pushed.values()];
  if (deleted.size > 0) {
    const names = someOf([...deleted].map(([name, id]) => `${shortName(name)} (${shortId(id)})`));
    sentences.push(`${names} may have been deleted on the remote: fetch to see, and push again if so`);
  }
  return { remarks: sentences, lasting: sentences };
}
