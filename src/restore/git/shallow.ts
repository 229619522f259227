import type { ObjectSupply } from './lost-objects.js';
import { isId } from './refs.js';
import type { Findings, GitView, Timeline } from './types.js';
import { exists, isSame, textOf, writeText } from './views.js';

/** `shallow` lists the commits whose parents were never fetched. A gc drops those that it prunes. */
export function planShallow({ spans, now, commonDir }: Timeline, objects: ObjectSupply): Findings {
  const path = `${commonDir}/shallow`;
  const changed = spans.filter(({ before, after }) => !isSame(before, after, path));
  if (changed.length === 0) return {};
  const idsIn = (view: GitView): string[] => (textOf(view, path) ?? '').split('\n').filter(isId);
  const returning = changed.flatMap(({ before }) => idsIn(before)).filter(id => objects.returns(id));
  const ids = [...new Set([...idsIn(now), ...returning])];
  const wasCut = exists(now, path) && changed.some(({ before }) => !exists(before, path));
  const sentences = wasCut ? ['the repository was made shallow: `git fetch --unshallow` gets its history again'] : [];
  return {
    remarks: sentences,
    lasting: sentences,
    edits: returning.length > 0 ? [writeText(path, `${ids.join('\n')}\n`)] : [],
  };
}
