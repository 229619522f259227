import type { Branch, LogRecord, Restore, Snapshot, SnapshotOf, Survey } from '../store/records.js';
import { Chronology } from './chronology.js';

/** A snapshot that a conversation took. */
export type Moment = SnapshotOf<'draft' | 'turn' | 'step' | 'pause' | 'end'>;

/** One prompt and all that came of it. A draft that never became a turn stands for itself. */
export interface Turn {
  id: string;
  before: SnapshotOf<'draft' | 'turn'>;
  steps: SnapshotOf<'step'>[];
  /** Undefined while it runs, or if its process died and no other has noticed yet. */
  after: SnapshotOf<'end'> | undefined;
  /** All of its snapshots in order, pauses included. */
  moments: Moment[];
}

export const isMoment = (snapshot: Snapshot): snapshot is Moment =>
  snapshot.kind !== 'manual' && snapshot.kind !== 'safety';

export function turnIdOf(snapshot: Snapshot): string | undefined {
  if (!isMoment(snapshot)) return undefined;
  return snapshot.kind === 'draft' ? snapshot.id : snapshot.turn;
}

/** Those that the user chooses among: no steps, and no ends of turns. */
export const isMilestone = ({ kind, deleted }: Snapshot): boolean =>
  !deleted && kind !== 'step' && kind !== 'pause' && kind !== 'end';

/** A project's records, indexed. Each map is in the order in which its records first came. */
export class Ledger {
  readonly snapshots = new Map<string, Snapshot>();
  readonly restores = new Map<string, Restore>();
  readonly branches = new Map<string, Branch>();
  readonly surveys = new Map<string, Survey>();
  /** For each conversation whose rollouts are not to be found, since when. */
  readonly missing = new Map<string, number>();
  private readonly idsByTurn = new Map<string, Set<string>>();
  private readonly restoreBySafety = new Map<string, string>();
  private readonly lastByWriter = new Map<string, string>();
  private byTime: Chronology | undefined;

  get chronology(): Chronology {
    return (this.byTime ??= new Chronology(this.snapshots.values()));
  }

  restart(): void {
    this.byTime = undefined;
    const { snapshots, restores, branches, surveys, missing, idsByTurn, restoreBySafety, lastByWriter } = this;
    for (const map of [snapshots, restores, branches, surveys, missing, idsByTurn, restoreBySafety, lastByWriter])
      map.clear();
  }

  accept(record: LogRecord): void {
    this.byTime = undefined;
    if (record.type === 'snapshot') this.acceptSnapshot(record);
    else if (record.type === 'branch') this.branches.set(record.id, record);
    else if (record.type === 'survey') this.surveys.set(record.id, record);
    else if (record.type === 'restore') this.acceptRestore(record);
    else if (record.type === 'missing') this.missing.set(record.id, record.time);
    else if (record.type === 'drop')
      for (const map of [this.snapshots, this.restores, this.branches, this.surveys, this.missing])
        map.delete(record.id);
  }

  turn(id: string | undefined): Turn | undefined {
    const moments = [...(this.idsByTurn.get(id!) ?? [])]
      .map(snapshot => this.snapshots.get(snapshot))
      .filter((snapshot): snapshot is Moment => snapshot !== undefined && turnIdOf(snapshot) === id);
    const [before] = moments;
    if (before?.kind !== 'turn' && before?.kind !== 'draft') return undefined;
    const steps = moments.filter(moment => moment.kind === 'step');
    return { id: id!, before, steps, after: moments.findLast(moment => moment.kind === 'end'), moments };
  }

  turns(): Turn[] {
    return [...this.snapshots.values()].flatMap(snapshot =>
      snapshot.kind === 'turn' || snapshot.kind === 'draft' ? (this.turn(turnIdOf(snapshot)) ?? []) : [],
    );
  }

  /** The finished restore that this snapshot was taken for. */
  restoreAfter({ id }: Snapshot): Restore | undefined {
    return this.restores.get(this.restoreBySafety.get(id)!);
  }

  /** The tree that the workspace had once the snapshot, and any restore that it was taken for, was done. */
  treeAfter(snapshot: Snapshot): string {
    return (snapshot.kind === 'safety' && this.restoreAfter(snapshot) && snapshot.after) || snapshot.tree;
  }

  /** For each process and thread, the last snapshot if something was still going on then. */
  unfinished(): Exclude<Moment, { kind: 'draft' }>[] {
    return [...this.lastByWriter.values()].flatMap(id => {
      const last = this.snapshots.get(id);
      if (!last || !isMoment(last) || last.kind === 'draft') return [];
      return last.next !== 'user' || (last.kind !== 'end' && !this.turn(last.turn)?.after) ? [last] : [];
    });
  }

  private acceptSnapshot(snapshot: Snapshot): void {
    const known = this.snapshots.get(snapshot.id);
    this.snapshots.set(snapshot.id, snapshot);
    if (!isMoment(snapshot)) return;
    const turn = turnIdOf(snapshot)!;
    this.idsByTurn.getOrInsertComputed(turn, () => new Set()).add(snapshot.id);
    if (snapshot.writer && snapshot.kind !== 'draft' && (!known || known.kind === 'draft'))
      this.lastByWriter.set(`${snapshot.writer} ${snapshot.thread}`, snapshot.id);
  }

  private acceptRestore(restore: Restore): void {
    this.restores.set(restore.id, restore);
    if (restore.safety) this.restoreBySafety.set(restore.safety, restore.id);
  }
}
