import { CodexrError, explain, hasErrno, UNWRITABLE } from '../base/errors.js';
import { isWithin, overlap, parentOf, toNative, type BytePath } from '../base/paths.js';
import { neighboursOf } from '../history/overlaps.js';
import { spansOf, type Present, type Span } from '../history/spans.js';
import { trailsOf, type Trails } from '../history/trails.js';
import type { Situation } from '../restore/decide.js';
import { changesBetween, checkObjects } from '../restore/journal.js';
import { Texts } from '../restore/merge-entries.js';
import { planRestore } from '../restore/planner.js';
import { isGitPath } from '../scan/scope.js';
import { trackNamed } from '../scan/tracker.js';
import { isContent, OUTSIDE_SPEC, toSpec } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Snapshot } from '../store/records.js';
import { unlessDamaged } from '../store/verify.js';
import type { Place, Plan, PlannedPath, PlanRequest } from './api.js';
import type { Core } from './core.js';
import { endDeadTurns } from './dead-turns.js';
import { factsOf } from './facts.js';
import { reachOf, type Reach } from './goals.js';
import { projectOfRestore } from './lookups.js';
import type { Project } from './projects.js';
import { hold, scan, withStamps, type Bench } from './workspace.js';

/** Observes the disk, and says what the goal would do to it. Nothing in the workspace changes. */
export async function plan(core: Core, place: Place, request: PlanRequest): Promise<Plan> {
  const { goal } = request;
  const [project, snapshot] = await locate(core, place, request);
  return orInMemory(core, project, async unwritable => {
    const { store, ledger } = project;
    const reach = reachOf(ledger, goal, place.conversation, snapshot);
    const observe = (): Promise<Plan> => observeAndPlan(core, project, place, request, reach, !unwritable);
    const check = ({ before, after, renames }: Plan, side: 'before' | 'after'): true => {
      checkObjects(store, changesBetween(store.trees, before, after, renames), side);
      return true;
    };
    let made = await observe();
    if (request.check) check(made, 'after');
    if (request.open === 'ignore' || unwritable) return { ...made, unwritable };
    // What would be replaced is read back first. If that fails, the files are still there to be saved again.
    if (!unlessDamaged(() => check(made, 'before'))) check((made = await observe()), 'before');
    await hold(core.workspace.current!, [made.before, made.after, made.unpinned ?? made.before]);
    return made;
  });
}

/** Where the store cannot be written, what was asked is still answered. `task` is then given the cause. */
export async function orInMemory<T>(
  core: Core,
  project: Project,
  task: (unwritable?: string) => Promise<T>,
): Promise<T> {
  try {
    return await core.write(project, [], () => task());
  } catch (error) {
    if (!hasErrno(error, ...UNWRITABLE)) throw error;
    return project.store.read(() => task(explain(error)));
  }
}

async function locate(core: Core, place: Place, { goal }: PlanRequest): Promise<[Project, Snapshot?]> {
  if (goal.kind === 'switch') return [await core.projects.of(place)];
  if (goal.kind === 'redo') return [await projectOfRestore(core, place, goal.restore)];
  return core.projects.withSnapshot(place, goal.snapshot);
}

async function observeAndPlan(
  core: Core,
  project: Project,
  place: Place,
  request: PlanRequest,
  reach: Reach,
  isWritable: boolean,
): Promise<Plan> {
  const { ledger, store } = project;
  const { first, conversation, exact = false } = reach;
  const ownSince = (): Snapshot[] => {
    const all = [...ledger.snapshots.values()];
    const later = all.slice(all.findIndex(({ id }) => id === first.id) + 1);
    return [first, ...later.filter(one => one.kind !== 'draft' && reach.isOwn(one))];
  };
  const roots = [...new Set(ownSince().flatMap(one => one.roots))];
  const bench = core.workspace.enter(project, { roots, conversation, denied: place.denied }, true);
  if (isWritable) await endDeadTurns(bench);
  const [chain, { scanner }] = [ownSince(), bench];
  const latest = exact ? first.tree : ledger.treeAfter(chain.at(-1)!);
  const { tree: scanned } = await scan(bench, Date.now() - scanner.sweptAt >= (request.sweptWithin ?? 0), [
    first.tree,
    latest,
  ]);
  // Only its content can tell whether a large file that was written again is any different.
  const wasSaved = (path: BytePath): boolean => store.trees.lookup(latest, path).kind === 'file';
  const seen = scanner.hasBulk && isWritable ? await scanner.saveBulk(wasSaved) : scanned;
  const unpinned = withStamps(project, latest, seen);
  requireKnown(project, request.only ?? [], [seen, ...chain.map(({ tree }) => tree)], first);

  const asked = new Set<BytePath>();
  for (let now = seen; ;) {
    const present: Present = { tree: now, unpinned: unpinned === now ? undefined : unpinned, time: Date.now() };
    const { spans, trails } = exact
      ? asItStands(project, first, present, request)
      : asItCame(project, chain, present, request);
    const situation: Situation = {
      ...{ trees: store.trees, texts: new Texts(store.objects), facts: factsOf(store.objects, scanner, request.open) },
      ...{ now, choices: request, exact, listsOthers: !reach.alone, unsavable: asked },
      isGoal: ({ by, span }) => by === span.by && reach.takes(span),
    };
    const draft = planRestore(situation, trails, spans.filter(reach.takes), roots);
    if (!('unsaved' in draft)) {
      const observed = { before: now, unpinned: present.unpinned, scannedAt: scanner.sweptAt };
      const paths = [...draft.paths, ...unreachable(project, first, now)];
      return {
        ...draft,
        ...observed,
        paths,
        project: project.key,
        isUndo: reach.alone,
        target: { snapshot: first.id, alone: reach.alone },
        roots,
        thread: conversation?.thread ?? first.thread,
      };
    }
    const fresh = draft.unsaved.filter(path => !asked.has(path));
    if (fresh.length === 0)
      throw new CodexrError('io', `${toNative(draft.unsaved[0]!)} is in the way, and cannot be saved`, {
        hint: 'Move it away, or leave it out of the restore.',
      });
    for (const path of fresh) asked.add(path);
    now = await save(bench, fresh, path => trails.get(path)?.some(({ before }) => isContent(before)) ?? false);
  }
}

function asItCame(
  { ledger, store: { trees } }: Project,
  chain: Snapshot[],
  present: Present,
  { goal, unrecorded }: PlanRequest,
): { spans: Span[]; trails: Trails } {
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
function asItStands(
  { store: { trees } }: Project,
  { tree, time, roots }: Snapshot,
  present: Present,
  { only = [] }: PlanRequest,
): { spans: Span[]; trails: Trails } {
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
function enclosingIn(trees: Project['store']['trees'], tree: Hash, root: BytePath): BytePath | undefined {
  const above = root.split('/').map((_, index, names) => names.slice(0, index).join('/'));
  return above.find(folder => folder !== '' && trees.inside(trees.lookup(tree, folder)).rest === 'a');
}

/** What has to make way for a saved file is saved at any size. What is merely to be removed, only within a limit. */
async function save({ scanner }: Bench, paths: BytePath[], isInTheWay: (path: BytePath) => boolean): Promise<Hash> {
  const removable = paths.filter(path => !isInTheWay(path));
  trackNamed(scanner, paths.filter(isInTheWay));
  trackNamed(scanner, removable, scanner.scope.limits);
  const { tree } = await scanner.scan(false);
  return scanner.hasBulk ? scanner.saveBulk(path => paths.some(one => isWithin(path, one))) : tree;
}

/** A root that a link or a file now stands in the way of. Nothing is ever written through that. */
function unreachable({ store: { trees } }: Project, { roots }: Snapshot, now: Hash): PlannedPath[] {
  const isUnseen = (path: BytePath): boolean => toSpec(trees.lookup(now, path)) === OUTSIDE_SPEC;
  return roots.filter(isUnseen).map(path => {
    while (isUnseen(parentOf(path))) path = parentOf(path);
    return { path, isFolder: true, action: 'gap', obstacle: 'blocked', expected: false };
  });
}

function requireKnown({ store: { trees } }: Project, paths: BytePath[], among: Hash[], { id }: Snapshot): void {
  const isIn = (tree: Hash, path: BytePath): boolean => !['a', OUTSIDE_SPEC].includes(toSpec(trees.lookup(tree, path)));
  const path = paths.find(one => !among.some(tree => isIn(tree, one)));
  if (path === undefined) return;
  throw new CodexrError('not-found', `${toNative(path)} is neither in snapshot ${id} nor in its workspace now`, {
    path: toNative(path),
  });
}
