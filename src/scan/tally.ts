import type { BytePath } from '../base/paths.js';
import { fromSpec, type Reason, type Spec } from '../store/entry.js';
import type { Coverage } from '../store/records.js';

const EXAMPLES = 5;
const LARGE_BYTES = 1024 * 1024;

/** Running totals of the model, so that nothing has to walk it. All of it is plain data, for the cache. */
export interface Tally {
  files: number;
  bytes: number;
  large: Map<BytePath, number>;
  leftOut: Map<BytePath, Reason>;
  /** Bulk that is still to be saved. */
  pending: Set<BytePath>;
  /** What counts against the budget. Until `exact`, files that git tracks count too: most projects fit anyway. */
  charged: { files: number; smallBytes: number; bulkBytes: number; exact: boolean };
}

export function newTally(): Tally {
  const charged = { files: 0, smallBytes: 0, bulkBytes: 0, exact: false };
  return { files: 0, bytes: 0, large: new Map(), leftOut: new Map(), pending: new Set(), charged };
}

/** `sign` is 1 for an entry that comes, and -1 for one that goes. Git's own files are not among the user's. */
export function countEntry(tally: Tally, path: BytePath, spec: Spec, sign: number, inGitFolder: boolean): void {
  if (spec === '' || spec[0] === 'd') return;
  const entry = fromSpec(spec);
  if (entry.kind === 'unknown' && entry.reason === 'pending') {
    if (sign > 0) tally.pending.add(path);
    else tally.pending.delete(path);
  } else if (entry.kind === 'unknown' && entry.reason !== 'outside') {
    if (sign > 0) tally.leftOut.set(path, entry.reason);
    else tally.leftOut.delete(path);
  }
  if (inGitFolder || (entry.kind !== 'file' && entry.kind !== 'link')) return;
  const size = entry.kind === 'file' ? entry.size : 0;
  tally.files += sign;
  tally.bytes += sign * size;
  if (size >= LARGE_BYTES && sign > 0) tally.large.set(path, size);
  else if (size >= LARGE_BYTES) tally.large.delete(path);
}

/** What the model holds, and what it leaves out and why. */
export function coverageOf({ files, bytes, large, leftOut }: Tally): Coverage {
  const groups = new Map<Reason, Coverage['leftOut'][number]>();
  for (const [path, reason] of leftOut) {
    const group = groups.getOrInsertComputed(reason, () => ({ reason, count: 0, examples: [] }));
    if (++group.count <= EXAMPLES) group.examples.push(path);
  }
  const largest = [...large].sort((a, b) => b[1] - a[1]).slice(0, EXAMPLES);
  return { files, bytes, leftOut: [...groups.values()], largest: largest.map(([path, size]) => ({ path, size })) };
}
