import { isGitPath } from '../scan/scope.js';
import { isContent } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Change, Trees } from '../store/trees.js';
import { unlessDamaged } from '../store/verify.js';

/** The changes that have something to show: no folders, and nothing unknown. */
export const isFileChange = ({ before, after }: Change): boolean =>
  (isContent(before) || isContent(after)) && before.kind !== 'unknown' && after.kind !== 'unknown';

/** Undefined where the store is damaged: that must fail neither a new snapshot nor the list that shows the way out. */
export const countFiles = (trees: Trees, before: Hash, after: Hash): number | undefined =>
  unlessDamaged(() => trees.diff(before, after, isGitPath).filter(isFileChange).length);
