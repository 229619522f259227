import { count } from '../../session/wording.js';
import { toNative } from '../../base/paths.js';
import type { Snapshot } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { oneLine } from '../../terminal/text.js';
import { isMilestone } from '../../engine/engine.js';
import { countChanges, snapshotsByTurn, unlessDamaged } from '../../engine/turns.js';
import { fileChanges } from './unified-diff.js';
import { takenHere, type Context } from './context.js';

const KINDS = { manual: 'manual', draft: 'prompt', turn: 'prompt', step: 'step', end: 'end', safety: 'restore' };

export function list(
  { engine: { store }, out, cwd }: Context,
  { steps, all }: { steps?: boolean; all?: boolean },
): Promise<void> {
  return store.read(() => {
    const snapshots = all ? [...store.snapshots.values()] : takenHere([...store.snapshots.values()], cwd);
    const changedBy = changeCounter(store, snapshots);
    const shown = snapshots.filter(snapshot => steps || isMilestone(snapshot));
    if (shown.length === 0)
      out.emit(undefined, [
        all ? 'No snapshots.' : 'No snapshots for this directory. --all lists those of every directory.',
      ]);
    for (const snapshot of shown) {
      const { id, time, kind, label = '', thread, turn, roots } = snapshot;
      const [filesChanged, root] = [changedBy(snapshot), toNative(roots[0]!)];
      const changes = filesChanged === undefined ? '' : count(filesChanged, 'file');
      out.emit(
        {
          id,
          time: new Date(time).toISOString(),
          kind: KINDS[kind],
          [kind === 'manual' ? 'name' : KINDS[kind] === 'prompt' ? 'prompt' : 'label']: snapshot.label,
          filesChanged,
          root,
          thread,
          turn,
        },
        [
          [id, 'accent'],
          [`  ${localTime(time)}  ${KINDS[kind].padEnd(7)} ${changes.padStart(12)}  `, 'dim'],
          all ? `${root}  ` : '',
          isMilestone(snapshot) ? '' : '  ',
          oneLine(label).slice(0, 80),
        ],
      );
    }
  });
}

/** What a prompt, step or restore went on to change; for a manual snapshot, what changed since the one before it. */
function changeCounter(store: Store, snapshots: Snapshot[]): (snapshot: Snapshot) => number | undefined {
  const turns = snapshotsByTurn(store);
  const previous = new Map<Snapshot, Snapshot | undefined>();
  const latest = new Map<string, Snapshot>();
  for (const snapshot of snapshots) {
    previous.set(snapshot, latest.get(snapshot.roots[0]!));
    latest.set(snapshot.roots[0]!, snapshot);
  }
  const between = (from?: string, to?: string): number | undefined =>
    from && to ? unlessDamaged(() => fileChanges(store.trees.diff(from, to)).length) : undefined;
  return snapshot => {
    const [turn, before] = [turns.get(snapshot.turn ?? snapshot.id), previous.get(snapshot)];
    if (snapshot.kind === 'manual') return between(before?.after ?? before?.tree, snapshot.tree);
    if (snapshot.kind === 'safety') return between(snapshot.tree, snapshot.after);
    const next = turn?.[turn.indexOf(snapshot) + 1];
    return (
      next && (snapshot === turn[0] ? countChanges(store, turn) : between(snapshot.tree, next.unpinned ?? next.tree))
    );
  };
}

function localTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}
