import { CodexrError } from '../base/errors.js';
import { OUTSIDE_SPEC, toSpec, type UnknownEntry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { toNative, type BytePath } from '../base/paths.js';
import { newId, type Restore, type Snapshot } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Change } from '../store/trees.js';
import type { Progress } from '../store/verify.js';
import { History } from '../history/authorship.js';
import { snapshotIgnoreRules } from '../scan/ignore-rules.js';
import { changesBetween, checkObjects, runRestore } from '../restore/journal.js';
import { belongsTo, overlap, type Conversation } from '../history/lineage.js';
import { withOverlaps } from '../history/overlaps.js';
import { planRestore, type Choices, type Facts, type PlannedPath } from '../restore/plan.js';
import type { Scanner } from '../scan/scanner.js';
import { BY_DESIGN, isRacy, stampOf, statOf } from '../scan/scope.js';
import type { Workspace } from './workspace.js';

export interface RestoreRequest extends Choices {
  snapshot: string;
  /** Whose turns count as the agent's. By default, the conversation that the snapshot belongs to. */
  conversation?: Conversation;
  /** The times of that conversation's turns that have no snapshots. */
  blind?: number[];
  /** Treat the snapshot as one of a redo: undo its restore, and keep what others did since. */
  redo?: boolean;
  /** A sweep of so many milliseconds ago, with what the watcher has reported since, will do. */
  sweptWithin?: number;
}

export interface Preview {
  paths: PlannedPath[];
  roots: BytePath[];
  movedHeads: BytePath[];
}

/** How the restore is to stand in the redo stack. */
export type RestoreFields = Partial<Pick<Restore, 'id' | 'thread' | 'from' | 'undoes'>>;

export interface Prepared {
  preview: Preview;
  scanner: Scanner;
  before: Hash;
  after: Hash;
  /** The snapshot's tree, with the paths that were first saved after it. */
  target: Hash;
  changes: Change[];
}

export function findSnapshot(store: Store, id: string): Snapshot {
  const exact = store.snapshots.get(id);
  const matches = exact
    ? [exact]
    : [...store.snapshots.values()].filter(snapshot => id.length >= 4 && snapshot.id.startsWith(id));
  if (matches.length === 1) return matches[0]!;
  const problem = matches.length === 0 ? `There is no snapshot ${id}` : `More than one snapshot begins with ${id}`;
  throw new CodexrError('not-found', problem, { hint: '`codexr snapshots list` shows the ids.' });
}

/** Scans the disk and plans from it. Nothing in the workspace changes. */
export async function prepareRestore(store: Store, workspace: Workspace, request: RestoreRequest): Promise<Prepared> {
  const { trees } = store;
  const target = findSnapshot(store, request.snapshot);
  const attributed = request.redo === true || (target.kind !== 'manual' && target.kind !== 'safety');
  const conversation = request.conversation ?? (attributed && target.thread ? { thread: target.thread } : undefined);
  const belongs = belongsTo(store, conversation);
  const isOwn = (snapshot: Snapshot): boolean => belongs(snapshot) || snapshot.turn === target.id;
  const all = [...store.snapshots.values()];
  const later = attributed
    ? all.slice(all.indexOf(target) + 1).filter(snapshot => snapshot.kind !== 'draft' && isOwn(snapshot))
    : [];
  const chain: [Snapshot, ...Snapshot[]] = [target, ...later];
  const roots = [...new Set(chain.flatMap(snapshot => snapshot.roots))];

  const scanner = await workspace.enter({ roots, conversation }, true);
  const last = chain.at(-1)!;
  const { tree: before } = await workspace.scan(scanner, Date.now() - scanner.sweptAt >= (request.sweptWithin ?? 0), [
    ...new Set([target.tree, last.after ?? last.tree]),
  ]);

  const history = attributed ? new History(trees, chain, before, request.blind) : undefined;
  const others = all.filter(snapshot => snapshot !== target && !isOwn(snapshot) && overlap(snapshot.roots, roots));
  const rules = snapshotIgnoreRules(roots);
  const facts: Facts = {
    authorOf: history && withOverlaps(trees, history, chain, others, before),
    ignores: (path, isFolder) => rules.ignores(path, isFolder),
    isUnchanged: (path, then) => isUnchanged(path, then, target.time),
    emptyTree: rest => trees.write(rest, [], () => rest),
  };
  const goal = history?.target ?? target.tree;
  for (const path of request.only ?? []) {
    if (
      [before, goal].some(
        tree => trees.lookup(tree, path).kind !== 'absent' && toSpec(trees.lookup(tree, path)) !== OUTSIDE_SPEC,
      )
    )
      continue;
    throw new CodexrError(
      'not-found',
      `${toNative(path)} is neither in snapshot ${target.id} nor in its workspace now`,
      { path: toNative(path) },
    );
  }
  const { edits, paths } = planRestore(trees, before, goal, facts, request);
  for (const [path, obstacle] of history?.savedTooLate ?? [])
    paths.push({ path, isFolder: false, action: 'gap', obstacle, expected: false });

  const after = trees.patch(before, edits);
  const heads = scanner.heads() ?? {};
  const movedHeads = Object.entries(target.heads ?? {}).flatMap(([root, head]) =>
    root in heads && heads[root] !== head ? [root] : [],
  );
  return {
    preview: { paths, roots, movedHeads },
    scanner,
    before,
    after,
    target: goal,
    changes: changesBetween(store, before, after),
  };
}

/** Of a folder that is left out by design, only its being there is known. */
function isUnchanged(path: BytePath, { reason, stamp }: UnknownEntry, since: number): boolean {
  const stat = statOf(path);
  if (!stat) return false;
  if (stamp) return stamp === stampOf(stat);
  return BY_DESIGN.has(reason) ? stampOf(stat) === undefined : !isRacy(stat, since);
}

/** Plans, checks, saves the present state, and then restores. */
export async function restore(
  store: Store,
  workspace: Workspace,
  request: RestoreRequest,
  fields: RestoreFields,
  progress?: Progress,
): Promise<Preview & { safety: string }> {
  let prepared = await prepareRestore(store, workspace, request);
  await store.commit();
  try {
    checkObjects(store, prepared.changes, 'before');
  } catch (error) {
    if (!(error instanceof CodexrError && error.code === 'store-damaged')) throw error;
    // The files themselves are still there, and the next scan saves again what the store has lost.
    prepared = await prepareRestore(store, workspace, request);
    await store.commit();
    checkObjects(store, prepared.changes, 'before');
  }
  const { preview, scanner, before, after, changes } = prepared;
  const thread = fields.thread ?? findSnapshot(store, request.snapshot).thread;
  const label = fields.undoes ? 'before a redo' : 'before a restore';
  const safety = { ...workspace.describe(scanner, before, { kind: 'safety', label, thread }), after };
  const record: Restore = {
    ...fields,
    type: 'restore',
    id: fields.id ?? newId(),
    time: safety.time,
    state: 'started',
    roots: preview.roots,
    safety: safety.id,
    thread,
  };
  const skipped = new Set(await runRestore(store, record, safety, { changes, scannedAt: scanner.sweptAt, progress }));
  const gaps = [...skipped].map((path): PlannedPath => ({
    path,
    isFolder: false,
    action: 'gap',
    obstacle: 'changed-meanwhile',
    expected: false,
  }));
  return { ...preview, paths: [...preview.paths.filter(({ path }) => !skipped.has(path)), ...gaps], safety: safety.id };
}
