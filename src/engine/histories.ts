import { isWithin, overlap, type BytePath } from '../base/paths.js';
import { neighboursOf } from '../history/overlaps.js';
import { spansOf, type Present, type Span } from '../history/spans.js';
import { trailsOf, type Trails } from '../history/trails.js';
import { isGitPath } from '../scan/scope.js';
import { ABSENT_SPEC } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Snapshot } from '../store/records.js';
import type { Trees } from '../store/trees.js';
import type { PlanRequest } from './api.js';
import type { Project } from './projects.js';

/** What the planner is given of the past. */
interface History {
  spans: Span[];
  trails: Trails;
}

/** From the chain's first snapshot until now, with what other conversations did meanwhile. */
export function asItCame(
  { ledger, store: { trees } }: Project,
  chain: Snapshot[],
  present: Present,
  { goal, unrecorded }: PlanRequest,
): History {
  const [own, roots] = [new Set(chain.map(({ id }) => id)), chain[0]!.roots];
  const turns = new Set(chain.flatMap(one => ('turn' in one ? one.turn : [])));
  const isOther = (one: Snapshot): boolean =>
    !own.has(one.id) && !('turn' in one && turns.has(one.turn)) && overlap(one.roots, roots);
  const others = [...ledger.snapshots.values()].filter(isOther);
  const spans = spansOf(ledger, chain, present, unrecorded);
  const neighbours = neighboursOf(trees, ledger, others, chain[0]!.time, present);
  return { spans, trails: trailsOf(trees, spans, neighbours, goal.kind === 'undo') };
}

/** Nobody's turn is known here, so what lies around the roots goes back only if asked for, or if it is a lost `.git`. */
export function asItStands(
  { store: { trees } }: Project,
  { tree, time, roots }: Snapshot,
  present: Present,
  { only = [] }: PlanRequest,
): History {
  const [to, revealed] = [present.unpinned ?? present.tree, present.unpinned && present.tree];
  const spans: Span[] = [{ from: tree, to, revealed, start: time, end: present.time, by: 'turn' }];
  const trails = trailsOf(trees, spans);
  const isAround = (path: BytePath): boolean => !overlap([...roots, ...only], [path]) && !isGitPath(path);
  const repository = roots.map(root => enclosingIn(trees, tree, root));
  for (const path of trails.keys())
    if (isAround(path) && repository.some(top => top !== undefined && isWithin(path, top))) trails.delete(path);
  return { spans, trails };
}

/** The highest folder above a root that the snapshot lists. */
function enclosingIn(trees: Trees, tree: Hash, root: BytePath): BytePath | undefined {
  const above = root.split('/').map((_, index, names) => names.slice(0, index).join('/'));
  return above.find(folder => folder !== '' && trees.inside(trees.lookup(tree, folder)).rest === ABSENT_SPEC);
}
