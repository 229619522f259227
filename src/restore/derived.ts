import { nameOf } from '../base/paths.js';
import { POLICIES } from '../scan/reasons.js';
import { sizeIn } from '../scan/stat.js';
import type { Entry } from '../store/entry.js';
import type { Decision, Decisions, Situation } from './decision.js';
import { keepOnlyCopy } from './only-copies.js';

const ARCHIVE = /\.(zip|tar|t?gz|t?bz2?|t?xz|zst|lz4|7z|rar|gpg|age|enc|bak|dump|bundle)$/i;
// A conversion may shrink a file a hundredfold, but what is smaller than this is most likely source code.
const MOST_SHRINKING = 100;
const SMALLEST_CONVERSION_BYTES = 64 * 1024;

/**
 * A turn that packs, converts or copies a file and then deletes it leaves the new file as the only copy. That is no
 * loss while the original comes back. Where it does not, the new files that could be such a copy stay.
 */
export function keepDerivedFiles({ choices }: Situation, decisions: Decisions): void {
  const all = [...decisions.values()];
  const losses = all.filter(({ gap, lost, movesFrom }) => gap && lost && !movesFrom);
  if (losses.length === 0) return;
  const dataLosses = losses.filter(({ lost }) => POLICIES[lost!.reason].change === 'loss');
  const sizes = new Set(dataLosses.map(({ lost }) => sizeOf(lost!)));
  const stems = new Set(dataLosses.map(stemOf));
  const smallest = [...sizes].reduce((a, b) => Math.min(a, b), Infinity);
  const largeFrom = Math.max(SMALLEST_CONVERSION_BYTES, smallest / MOST_SHRINKING);
  for (const decision of all.filter(isRemovedProduct)) {
    const { path, now } = decision;
    const size = sizeOf(now);
    const mayHoldLoss = ARCHIVE.test(path) || stems.has(stemOf(decision)) || sizes.has(size) || size >= largeFrom;
    if (mayHoldLoss && choices.ticks?.[path] !== true) keepOnlyCopy(decision, 'derived');
  }
}

const isRemovedProduct = ({ now, want, taken, movesTo }: Decision): boolean =>
  want.kind === 'absent' && sizeOf(now) > 0 && !movesTo && taken.some(({ by }) => by === 'turn');

const stemOf = ({ path }: Decision): string => nameOf(path).replace(/(?<=.)\..*/s, '');

function sizeOf(entry: Entry): number {
  if (entry.kind === 'unknown') return sizeIn(entry.stamp) || 0;
  return entry.kind === 'file' ? entry.size : 0;
}
