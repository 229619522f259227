import type { BytePath } from '../base/paths.js';
import type { Hash } from '../store/hash.js';
import type { Actor, Arrival, Restore, Snapshot } from '../store/records.js';
import { isMoment, turnIdOf, type Ledger } from './ledger.js';

// A command that outlives its turn is the turn's for this long. After that the user is surely at work again.
const OUTLIVES_MS = 60_000;

/** The time between two snapshots, and whose it was. */
export interface Span {
  from: Hash;
  to: Hash;
  /** The same moment as `to`, with paths saved that were unknown there. */
  revealed?: Hash;
  start: number;
  end: number;
  by: Actor | 'restore';
  turn?: string;
  restore?: Restore;
  /** What the tool that opened it named. */
  named?: BytePath[];
  arrived?: Arrival[];
}

/** The disk as it is now. */
export type Present = Pick<Snapshot, 'tree' | 'unpinned' | 'time'> & { arrived?: Arrival[] };

/**
 * Divides the time from the first of one conversation's snapshots to the last, or to the present. `unrecorded` holds
 * the times of its turns that have no snapshots.
 */
export function spansOf(ledger: Ledger, chain: Snapshot[], present?: Present, unrecorded: number[] = []): Span[] {
  return chain.flatMap((last, index) => {
    const spans: Span[] = [];
    const [restore, from] = [ledger.restoreAfter(last), ledger.treeAfter(last)];
    if (restore) spans.push({ from: last.tree, to: from, start: last.time, end: last.time, by: 'restore', restore });
    const following = chain[index + 1];
    const next = following ?? present;
    if (!next) return spans;
    const actor = actorBetween(ledger, last, following, next.time);
    const isUnrecorded = actor === 'user' && unrecorded.some(time => time > last.time && time < next.time);
    spans.push({
      from,
      to: next.unpinned ?? next.tree,
      revealed: next.unpinned && next.tree,
      start: last.time,
      end: next.time,
      by: isUnrecorded ? 'unsure' : actor,
      turn: turnIdOf(last),
      named: isMoment(last) ? last.named : undefined,
      arrived: 'arrived' in next ? next.arrived : undefined,
    });
    return spans;
  });
}

function actorBetween(ledger: Ledger, last: Snapshot, next: Snapshot | undefined, end: number): Actor {
  if (!isMoment(last)) return 'user';
  const isSameTurn = next !== undefined && turnIdOf(next) === turnIdOf(last);
  const actor = (next && isMoment(next) && next.previous) || last.next;
  if (actor !== 'turn' || isSameTurn) return actor;
  if (ledger.turn(turnIdOf(last))?.after) return end - last.time < OUTLIVES_MS ? 'turn' : 'unsure';
  // A turn whose process has died is given an end before anything is planned, so this one is still running.
  const isRunning =
    last.writer !== undefined && last.kind !== 'draft' && (next === undefined || next.kind === 'safety');
  return isRunning ? 'turn' : 'unsure';
}
