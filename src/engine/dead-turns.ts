import { newId } from '../base/random.js';
import type { Moment } from '../history/ledger.js';
import { overlap } from '../base/paths.js';
import type { Hash } from '../store/hash.js';
import type { Snapshot } from '../store/records.js';
import { scan, withStamps, writtenSince, type Bench } from './workspace.js';
import { isAlive, timeOfDeath } from './writer.js';

/**
 * A turn ends when its process dies. Whoever notices first records that: what was written until the death is the
 * turn's, and what came later is anybody's.
 */
export async function endDeadTurns(bench: Bench): Promise<void> {
  const { project, scanner, writer } = bench;
  const { ledger, store } = project;
  const dead = ledger
    .unfinished()
    .filter(last => last.writer !== writer.id && overlap(last.roots, scanner.scope.roots))
    .filter(last => !isAlive(store.layout, last.writer!));
  for (const last of dead) {
    const { roots, thread, keptBy, turn, next } = last;
    const closing = (kind: 'pause' | 'end', tree: Hash, time: number, then: Moment['next']): Snapshot & Moment => ({
      ...{ type: 'snapshot', id: newId(), time, roots, tree, thread, keptBy },
      ...{ kind, turn, next: then, writer: last.writer },
    });
    const kind = ledger.turn(turn)?.after ? 'pause' : 'end';
    if (next === 'user') {
      await store.commit(closing(kind, last.tree, last.time, 'user'));
      continue;
    }
    const { tree } = await scan(bench, true, [last.tree]);
    const unpinned = withStamps(project, last.tree, tree);
    const death = next === 'turn' ? timeOfDeath(store.layout, last.writer!) : undefined;
    const end = { ...closing(kind, tree, Date.now(), 'user'), unpinned: unpinned === tree ? undefined : unpinned };
    if (death === undefined) {
      await store.commit({ ...end, previous: 'unsure' });
    } else {
      const atDeath = store.trees.patch(unpinned, writtenSince(project, last.tree, unpinned, death));
      await store.commit(closing('pause', atDeath, Math.min(death, end.time), 'unsure'), end);
    }
    if (bench.last === last) bench.last = end;
  }
}
