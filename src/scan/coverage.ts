import { isContent, type Reason } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { BytePath } from '../base/paths.js';
import { topOf, type Trees } from '../store/trees.js';

const EXAMPLES = 5;

export interface Coverage {
  files: number;
  bytes: number;
  leftOut: { reason: Reason; count: number; examples: BytePath[] }[];
}

/** What a snapshot holds, and what it leaves out and why. */
export function coverageOf(trees: Trees, tree: Hash): Coverage {
  const coverage: Coverage = { files: 0, bytes: 0, leftOut: [] };
  const leaveOut = (reason: Reason, path: BytePath): void => {
    let group = coverage.leftOut.find(known => known.reason === reason);
    if (!group) coverage.leftOut.push((group = { reason, count: 0, examples: [] }));
    if (++group.count <= EXAMPLES) group.examples.push(path);
  };
  trees.walk('', topOf(tree), (path, entry) => {
    if (isContent(entry)) coverage.files++;
    if (entry.kind === 'file') coverage.bytes += entry.size;
    if (entry.kind === 'unknown' && entry.reason !== 'outside') leaveOut(entry.reason, path);
    if (entry.kind === 'folder' && trees.restOf(entry.hash) === 'u over-budget') leaveOut('over-budget', path);
  });
  return coverage;
}
