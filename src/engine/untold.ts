import { overlap, type BytePath } from '../base/paths.js';
import type { Ledger } from '../history/ledger.js';
import { isSame } from '../history/trails.js';
import { POLICIES } from '../scan/reasons.js';
import { isGitPath } from '../scan/scope.js';
import { isContent, type Entry } from '../store/entry.js';
import type { Change } from '../store/trees.js';
import { unlessDamaged } from '../store/verify.js';
import type { Place, Restore } from './api.js';
import type { Core } from './core.js';
import { readIn } from './lookups.js';
import type { Project } from './projects.js';

export interface MovedFile {
  path: BytePath;
  change: 'changed' | 'removed' | 'added';
}

/** Restores that moved files while their conversation stayed, and that its model has not heard of. */
const untoldIn = ({ restores }: Ledger): Restore[] =>
  [...restores.values()].filter(({ safety, from, told }) => safety && !from && !told);

/** False if `takeUntold` would give nothing, for any conversation of this project. */
export function hasUntold(core: Core, place: Place): Promise<boolean> {
  return readIn(core, place, ({ ledger }) => untoldIn(ledger).length > 0);
}

/** The net change that those restores made under a conversation. It is given once. */
export async function takeUntold(core: Core, place: Place): Promise<MovedFile[]> {
  const project = await core.projects.of(place);
  const { store, ledger } = project;
  const { thread, turns = [] } = place.conversation!;
  // A snapshot that was taken by hand is no conversation's, so its restore concerns the one that was working there.
  const concerns = (restore: Restore): boolean => {
    if (restore.thread) return restore.thread === thread;
    const earlier = turns.map(id => ledger.turn(id)?.before).find(first => first && first.time < restore.time);
    return earlier !== undefined && overlap(earlier.roots, restore.roots);
  };
  const untold = await store.read(() => untoldIn(ledger).filter(concerns));
  if (untold.length === 0) return [];
  return store.write(async () => {
    const moved = netChangeOf(project, untold);
    await store.note(...untold.map(restore => ({ ...restore, told: true })));
    return moved;
  });
}

function netChangeOf({ ledger, store: { trees } }: Project, restores: Restore[]): MovedFile[] {
  const net = new Map<BytePath, Change>();
  for (const restore of restores) {
    const safety = ledger.snapshots.get(restore.safety!);
    const changes = safety && unlessDamaged(() => trees.diff(safety.tree, ledger.treeAfter(safety), isGitPath));
    for (const { path, before, after } of changes ?? [])
      net.set(path, { path, before: net.get(path)?.before ?? before, after });
  }
  const isThere = (entry: Entry): boolean =>
    isContent(entry) || (entry.kind === 'unknown' && POLICIES[entry.reason].change !== 'nothing');
  return [...net.values()].flatMap(({ path, before, after }): MovedFile[] => {
    const [was, is] = [before, after].map(entry => isThere(entry) || (isGitPath(path) && entry.kind === 'folder'));
    if (isSame(path, before, after) || (!was && !is)) return [];
    if (was && is) return [{ path, change: 'changed' }];
    return [{ path, change: is ? 'added' : 'removed' }];
  });
}
