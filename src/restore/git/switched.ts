import { toText } from '../../base/paths.js';
import { isId } from './refs.js';
import type { GitPlan, GitView, Timeline } from './types.js';
import { cachedReader } from './views.js';
import { headTitle } from './wording.js';

/** The latest switch of branch that was the user's own, if some of the changes were made on another branch. */
export function findSwitch({ spans, now, gitDir }: Timeline): GitPlan['switched'] {
  const path = `${gitDir}/HEAD`;
  const headIn = cachedReader(path, (view: GitView) => view.read(path)?.toString('latin1').trim());
  const differ = (one?: string, other?: string): boolean =>
    !!one && !!other && one !== other && !(isId(one) && isId(other));
  const to = headIn(now);
  let expected = to;
  for (const { before, after } of spans.toReversed()) {
    const from = headIn(after);
    if (differ(from, expected) && differ(from, to)) return { from: toText(headTitle(from)), to: toText(headTitle(to)) };
    expected = headIn(before);
  }
  return undefined;
}
