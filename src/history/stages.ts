import { overlap, type BytePath } from '../base/paths.js';
import { toSpec } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Restore } from '../store/records.js';
import { turnIdOf, type Ledger } from './ledger.js';
import { spansOf, type Present, type Span } from './spans.js';
import type { TreeReader } from './trails.js';

/** One state of a project's files, whichever conversation saw it. */
export interface Stage {
  tree: Hash;
  snapshot?: string;
  /** The restore that led to it. */
  restore?: Restore;
  /** The turns' commands that ran since the stage before, oldest first. */
  running: Span[];
}

/** Oldest first, and the present last. `isAlive` says of a turn's writer whether it still runs. */
export function stagesOf(ledger: Ledger, present: Present, isAlive: (writer: string) => boolean): Stage[] {
  const opened = new Map<string, Span>();
  for (const { moments, after } of ledger.turns()) {
    const { writer } = moments.at(-1)!;
    const isRunning = !after && writer !== undefined && isAlive(writer);
    for (const [index, span] of spansOf(ledger, moments, isRunning ? present : undefined).entries())
      if (span.by === 'turn') opened.set(moments[index]!.id, span);
  }
  const running = new Map<string | undefined, Span>();
  const stages: Stage[] = [];
  // The order of the log, since a step's time can be earlier than the look that it took.
  for (const snapshot of ledger.snapshots.values()) {
    const { id, tree, deleted } = snapshot;
    const restore = ledger.restoreAfter(snapshot);
    if (!deleted) stages.push({ tree, snapshot: id, running: [...running.values()] });
    if (!deleted && restore) stages.push({ tree: ledger.treeAfter(snapshot), restore, running: [] });
    running.delete(turnIdOf(snapshot));
    if (!deleted && opened.has(id)) running.set(turnIdOf(snapshot), opened.get(id)!);
  }
  return [...stages, { tree: present.tree, running: [...running.values()] }];
}

/** The turn that changed a path on the way to this stage. Of several at once, it is the one whose tool named it. */
export function turnThatChanged(trees: TreeReader, { running }: Stage, path: BytePath): string | undefined {
  const suspects = running.filter(({ from, to, revealed = to }) => {
    const [before, after] = [trees.lookup(from, path), trees.lookup(revealed, path)];
    return before.kind !== 'unknown' && after.kind !== 'unknown' && toSpec(before) !== toSpec(after);
  });
  return (suspects.findLast(({ named = [] }) => overlap(named, [path])) ?? suspects.at(-1))?.turn;
}
