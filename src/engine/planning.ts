import { CodexrError, explain, hasErrno, UNWRITABLE } from '../base/errors.js';
import { isWithin, parentOf, toNative, type BytePath } from '../base/paths.js';
import type { Ledger } from '../history/ledger.js';
import type { Present } from '../history/spans.js';
import type { Situation } from '../restore/decision.js';
import { changesBetween, checkObjects } from '../restore/journal.js';
import { Texts } from '../restore/merge-entries.js';
import { planRestore } from '../restore/planner.js';
import { isGitPath } from '../scan/scope.js';
import { sizeIn } from '../scan/stat.js';
import { trackNamed } from '../scan/tracker.js';
import { ABSENT_SPEC, isContent, OUTSIDE_SPEC, toSpec } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Snapshot } from '../store/records.js';
import type { Change } from '../store/trees.js';
import { unlessDamaged } from '../store/verify.js';
import type { Place, Plan, PlannedPath, PlanRequest } from './api.js';
import type { Core } from './core.js';
import { endDeadTurns } from './dead-turns.js';
import { factsOf } from './facts.js';
import { reachOf, type Reach } from './goals.js';
import { asItCame, asItStands } from './histories.js';
import { projectOfRestore } from './lookups.js';
import type { Project } from './projects.js';
import { hold, scan, withStamps, type Bench } from './workspace.js';

interface Job {
  place: Place;
  request: PlanRequest;
  reach: Reach;
  isWritable: boolean;
}

/** Observes the disk, and says what the goal would do to it. Nothing in the workspace changes. */
export async function plan(core: Core, place: Place, request: PlanRequest): Promise<Plan> {
  const { goal } = request;
  const [project, snapshot] = await locate(core, place, request);
  return orInMemory(core, project, async unwritable => {
    const { store, ledger } = project;
    const reach = reachOf(ledger, goal, place.conversation, snapshot);
    const job: Job = { place, request, reach, isWritable: !unwritable };
    const check = ({ before, after, renames }: Plan, side: 'before' | 'after'): true => {
      checkObjects(store, changesBetween(store.trees, before, after, renames), side);
      return true;
    };
    let made = await observeAndPlan(core, project, job);
    if (request.check) check(made, 'after');
    if (request.open === 'ignore' || unwritable) return { ...made, unwritable };
    // What would be replaced is read back first. If that fails, the files are still there to be saved again.
    if (!unlessDamaged(() => check(made, 'before'))) {
      made = await observeAndPlan(core, project, job);
      check(made, 'before');
    }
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

/** One look at the disk, with the history that led to it. */
interface Observation {
  bench: Bench;
  roots: BytePath[];
  /** The conversation's snapshots, from the goal's first. */
  chain: Snapshot[];
  tree: Hash;
  /** The same moment, with what was saved only for this plan still unknown. */
  unpinned: Hash;
}

async function observe(core: Core, project: Project, job: Job): Promise<Observation> {
  const { ledger } = project;
  const { place, request, reach, isWritable } = job;
  const roots = [...new Set(chainOf(ledger, reach).flatMap(one => one.roots))];
  const bench = core.workspace.enter(project, { roots, conversation: reach.conversation, denied: place.denied }, true);
  if (isWritable) await endDeadTurns(bench);
  const chain = chainOf(ledger, reach);
  const latest = reach.exact ? reach.first.tree : ledger.treeAfter(chain.at(-1)!);
  const needsSweep = Date.now() - bench.scanner.sweptAt >= (request.sweptWithin ?? 0);
  const scanned = await scan(bench, needsSweep, [reach.first.tree, latest]);
  const tree = isWritable ? await saveRewritten(bench, latest, scanned.tree) : scanned.tree;
  requireKnown(project, request.only ?? [], [tree, ...chain.map(one => one.tree)], reach.first);
  return { bench, roots, chain, tree, unpinned: withStamps(project, latest, tree) };
}

function chainOf(ledger: Ledger, { first, isOwn }: Reach): Snapshot[] {
  const all = [...ledger.snapshots.values()];
  const later = all.slice(all.findIndex(({ id }) => id === first.id) + 1);
  return [first, ...later.filter(one => one.kind !== 'draft' && isOwn(one))];
}

/** Only its content can tell whether a large file that was written again is any different. */
async function saveRewritten({ scanner, project }: Bench, latest: Hash, now: Hash): Promise<Hash> {
  const { trees } = project.store;
  const mayBeSame = ({ before, after }: Change): boolean =>
    before.kind === 'file' && after.kind === 'unknown' && sizeIn(after.stamp) === before.size;
  const doubtful = unlessDamaged(() => trees.diff(latest, now, isGitPath).filter(mayBeSame)) ?? [];
  const paths = doubtful.map(({ path }) => path);
  const tree = trackNamed(scanner, paths) ? (await scanner.scan(false)).tree : now;
  return scanner.hasBulk ? scanner.saveBulk(path => trees.lookup(latest, path).kind === 'file') : tree;
}

/** Plans, and saves what the planner asks for, until it asks for no more. */
async function observeAndPlan(core: Core, project: Project, job: Job): Promise<Plan> {
  const { request, reach } = job;
  const { trees, objects } = project.store;
  const { bench, roots, chain, tree, unpinned } = await observe(core, project, job);
  const asked = new Set<BytePath>();
  const setting: Omit<Situation, 'now'> = {
    trees,
    texts: new Texts(objects),
    facts: factsOf(objects, bench.scanner, request.open),
    choices: request,
    exact: reach.exact ?? false,
    listsOthers: !reach.alone,
    unsavable: asked,
    isGoal: ({ by, span }) => by === span.by && reach.takes(span),
  };
  for (let now = tree; ;) {
    const present: Present = { tree: now, unpinned: unpinned === now ? undefined : unpinned, time: Date.now() };
    const { spans, trails } = reach.exact
      ? asItStands(project, reach.first, present, request)
      : asItCame(project, chain, present, request);
    const draft = planRestore({ ...setting, now }, trails, spans.filter(reach.takes), roots);
    if ('unsaved' in draft) {
      const isInTheWay = (path: BytePath): boolean =>
        trails.get(path)?.some(({ before }) => isContent(before)) ?? false;
      now = await save(bench, notYetAsked(draft.unsaved, asked), isInTheWay);
      continue;
    }
    return {
      ...draft,
      paths: [...draft.paths, ...unreachable(project, reach.first, now)],
      before: now,
      unpinned: present.unpinned,
      scannedAt: bench.scanner.sweptAt,
      project: project.key,
      isUndo: reach.alone,
      target: { snapshot: reach.first.id, alone: reach.alone },
      roots,
      thread: reach.conversation?.thread ?? reach.first.thread,
    };
  }
}

/** Adds them to `asked`. Asking twice for the same paths would never end. */
function notYetAsked(paths: BytePath[], asked: Set<BytePath>): BytePath[] {
  const fresh = paths.filter(path => !asked.has(path));
  if (fresh.length === 0)
    throw new CodexrError('io', `${toNative(paths[0]!)} is in the way, and cannot be saved`, {
      hint: 'Move it away, or leave it out of the restore.',
    });
  for (const path of fresh) asked.add(path);
  return fresh;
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
  const isIn = (tree: Hash, path: BytePath): boolean =>
    ![ABSENT_SPEC, OUTSIDE_SPEC].includes(toSpec(trees.lookup(tree, path)));
  const path = paths.find(one => !among.some(tree => isIn(tree, one)));
  if (path === undefined) return;
  throw new CodexrError('not-found', `${toNative(path)} is neither in snapshot ${id} nor in its workspace now`, {
    path: toNative(path),
  });
}
