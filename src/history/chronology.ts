import type { Snapshot } from '../store/records.js';

/** Snapshots by time, so that what went on during one turn is found without a look at all the others. */
export class Chronology {
  /** `until` is when its turn took the next one, and `reach` the latest `until` so far. */
  private readonly rows: { snapshot: Snapshot; until: number; reach: number }[];

  constructor(snapshots: Iterable<Snapshot>) {
    this.rows = [...snapshots]
      .sort((a, b) => a.time - b.time)
      .map(snapshot => ({ snapshot, until: snapshot.time, reach: 0 }));
    const latestOfTurn = new Map<string, { until: number }>();
    for (const row of this.rows) {
      if (!('turn' in row.snapshot)) continue;
      const earlier = latestOfTurn.get(row.snapshot.turn);
      if (earlier) earlier.until = row.snapshot.time;
      latestOfTurn.set(row.snapshot.turn, row);
    }
    let reach = 0;
    for (const row of this.rows) row.reach = reach = Math.max(reach, row.until);
  }

  /** Those taken in that time, and the last before it of each turn that went on into it. */
  during(start: number, end: number): Snapshot[] {
    const { rows } = this;
    let low = 0;
    for (let high = rows.length; low < high;) {
      const middle = (low + high) >> 1;
      if (rows[middle]!.reach < start) low = middle + 1;
      else high = middle;
    }
    const found: Snapshot[] = [];
    for (let at = low; at < rows.length && rows[at]!.snapshot.time <= end; at++)
      if (rows[at]!.until >= start) found.push(rows[at]!.snapshot);
    return found;
  }
}
