import type { Hash } from '../store/hash.js';
import { isWithin, type BytePath } from '../base/paths.js';
import type { Snapshot } from '../store/records.js';
import type { Trees } from '../store/trees.js';
import type { Author, History } from './authorship.js';

// A turn with no end is either still running or was killed. After this long it counts as killed.
const LONGEST_TURN_MS = 12 * 60 * 60 * 1000;

/**
 * Turns that run at once in one folder each see the other's changes. A path that only one of them
 * named in a tool call is that one's; for the rest the user has to be asked.
 */
export function withOverlaps(
  trees: Trees,
  history: History,
  own: Snapshot[],
  others: Snapshot[],
  now: Hash,
): (path: BytePath) => Author {
  const turns = new Map<string, Snapshot[]>();
  for (const snapshot of others) {
    if (!snapshot.turn) continue;
    if (!turns.has(snapshot.turn)) turns.set(snapshot.turn, []);
    turns.get(snapshot.turn)!.push(snapshot);
  }
  const shared = new Set<BytePath>();
  const namedByOthers: BytePath[] = [];
  for (const snapshots of turns.values()) {
    const first = snapshots.find(snapshot => snapshot.kind === 'step') ?? snapshots[0]!;
    const last = snapshots.at(-1)!;
    const ended = last.kind === 'end';
    const until = ended ? last.time : last.time + LONGEST_TURN_MS;
    if (!history.busy.some(([from, to]) => from < until && first.time < to)) continue;
    if (!ended && others.some(later => later.thread === last.thread && later.time > last.time)) continue;
    for (const { path } of trees.diff(first.tree, ended ? last.tree : now)) shared.add(path);
    namedByOthers.push(...snapshots.flatMap(snapshot => snapshot.named ?? []));
  }
  const namedByUs = own.flatMap(snapshot => snapshot.named ?? []);
  return path => {
    const author = history.authorOf(path);
    if (author === 'outside' || !shared.has(path)) return author;
    const [us, them] = [namedByUs, namedByOthers].map(named =>
      named.some(other => isWithin(path, other) || isWithin(other, path)),
    );
    if (us === them) return 'overlap';
    return us ? author : 'outside';
  };
}
