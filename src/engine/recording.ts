import { isWithin, toNative, type BytePath } from '../base/paths.js';
import { newId } from '../base/random.js';
import { changesOf } from '../history/changes.js';
import { isMoment, type Moment as Recorded } from '../history/ledger.js';
import { resolveNamed } from '../scan/expand.js';
import { POLICIES } from '../scan/reasons.js';
import { trackNamed } from '../scan/tracker.js';
import type { Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Snapshot } from '../store/records.js';
import { unlessDamaged } from '../store/verify.js';
import type { Actor, Captured, CaptureOptions, Moment, Place, Taken } from './api.js';
import type { Core } from './core.js';
import { countFiles } from './counts.js';
import { endDeadTurns } from './dead-turns.js';
import { scan, withStamps, writtenSince, type Bench } from './workspace.js';

// Enough to tell whose change a path is, without a glob's thousands of names in the log.
const NAMED_PATHS_KEPT = 100;
// Right after a snapshot, Codex needs the cores and the next hook needs the engine.
const BACKGROUND_DELAY_MS = 100;

async function atBench<T>(core: Core, place: Place, task: (bench: Bench) => Promise<T>): Promise<T> {
  const project = await core.projects.of(place);
  return core.write(project, [], async () => {
    const bench = core.workspace.enter(project, place);
    await core.projects.prepare(project, bench.scanner.scope.roots);
    await endDeadTurns(bench);
    return task(bench);
  });
}

/** Sweeps and saves without taking a snapshot, so that the next one has little left to do. */
export function warm(core: Core, place: Place): Promise<{ notice?: string }> {
  return atBench(core, place, async bench => {
    const { scanner, project } = bench;
    bench.writer.announce();
    await scan(bench, true);
    await project.store.note(...scanner.survey());
    saveRestLater(core, bench);
    return { notice: noticeOf(core, bench) };
  });
}

/** As `warm`, but only what the watcher has reported, so that it is over before the user can press Enter. */
export async function catchUp(core: Core, place: Place): Promise<void> {
  if (!core.workspace.current?.scanner.isWatching) return;
  await atBench(core, place, async bench => {
    await scan(bench, false);
    await bench.project.store.note(...bench.scanner.survey());
  });
}

/** All content is durable once it resolves. */
export function capture(core: Core, place: Place, moment: Moment, options: CaptureOptions = {}): Promise<Taken> {
  return atBench(core, place, async bench => {
    const { project, scanner, writer } = bench;
    const { store, ledger } = project;
    const { kind } = moment;
    writer.announce();
    const named = 'named' in moment && moment.named?.length ? resolveNamed(moment.named) : undefined;
    const { swept, ...seen } = await look(core, bench, named ?? [], options);
    const snapshot = {
      ...moment,
      ...seen,
      ...{ type: 'snapshot', id: newId(), roots: scanner.scope.roots, writer: writer.id },
      time: kind === 'step' ? (options.asOf ?? Date.now()) : Date.now(),
      next: moment.next ?? (kind === 'pause' || kind === 'end' ? 'user' : 'turn'),
      named: named?.slice(0, NAMED_PATHS_KEPT),
    } as Recorded;
    const turn = snapshot.kind === 'end' ? ledger.turn(snapshot.turn) : undefined;
    if (turn && snapshot.kind === 'end') {
      const whole = { ...turn, moments: [...turn.moments, snapshot] };
      snapshot.changed = unlessDamaged(() => changesOf(store.trees, ledger, whole).length);
    }
    const replaced = options.replaces ? [{ type: 'drop' as const, id: options.replaces }] : [];
    const isBetweenTools = kind === 'step' || kind === 'pause';
    if (isBetweenTools) await store.note(snapshot, ...replaced);
    else await store.commit(snapshot, ...replaced, ...(kind === 'end' ? scanner.survey() : []));
    core.projects.markUsed(project);
    if (kind !== 'draft') bench.last = snapshot;
    writer.setWorking(snapshot.next === 'turn');
    // A large file that changes all the time is saved once a turn.
    if (!isBetweenTools) saveRestLater(core, bench);
    return {
      id: snapshot.id,
      time: snapshot.time,
      label: snapshot.label,
      late: 'late' in moment && moment.late,
      swept,
    };
  });
}

/** Kept until it is deleted, and whole at once: no background is left to save its bulk in. */
export function captureByHand(core: Core, place: Place, label?: string, sweep = true): Promise<Captured> {
  return atBench(core, place, async bench => {
    const { project, scanner } = bench;
    const { ledger, store } = project;
    const { roots } = scanner.scope;
    const { tree: seen, swept } = await scan(bench, sweep);
    const tree = scanner.hasBulk ? await scanner.saveBulk() : seen;
    const previous = [...ledger.snapshots.values()].findLast(other => other.roots[0] === roots[0] && !other.deleted);
    const changed = previous && countFiles(store.trees, ledger.treeAfter(previous), tree);
    const snapshot: Snapshot = {
      type: 'snapshot',
      kind: 'manual',
      id: newId(),
      time: Date.now(),
      roots,
      tree,
      label,
      changed,
    };
    await store.commit(snapshot, ...scanner.survey());
    core.projects.markUsed(project);
    return { id: snapshot.id, time: snapshot.time, label, swept, coverage: scanner.coverage };
  });
}

async function look(
  core: Core,
  bench: Bench,
  named: BytePath[],
  { sweep = true, asOf, bulk }: CaptureOptions,
): Promise<Pick<Recorded, 'tree' | 'unpinned' | 'arrived'> & { swept: boolean }> {
  const { project, scanner, last } = bench;
  const { trees } = project.store;
  for (const path of named) scanner.touch(path);
  const { tree: unpinned, swept } = await scan(bench, sweep);
  const arrived = scanner.takeArrivals();
  let tree = unpinned;
  if (trackNamed(scanner, named, scanner.scope.limits)) {
    ({ tree } = await scanner.scan(false));
    scanner.takeArrivals();
  }
  if (scanner.hasBulk && (bulk || named.length > 0)) {
    const isWanted = (path: BytePath): boolean => bulk || named.some(one => isWithin(path, one));
    tree = await scanner.saveBulk(
      isWanted,
      core.pace(() => core.calls.running <= core.wishes.skipBulkUpTo),
    );
  }
  const earlier = last && project.ledger.treeAfter(last);
  const late = earlier && asOf !== undefined ? writtenSince(project, earlier, unpinned, asOf) : [];
  const asItWas = (hash: Hash): Hash => (late.length > 0 ? trees.patch(hash, late) : hash);
  const stamped = withStamps(project, earlier, asItWas(unpinned));
  tree = asItWas(tree);
  return {
    tree,
    unpinned: stamped === tree ? undefined : stamped,
    arrived: arrived.length ? arrived : undefined,
    swept,
  };
}

/** Changes a snapshot that this engine has just taken. Giving it a `turn` makes a draft that turn's. */
export async function amend(
  core: Core,
  id: string,
  fields: { turn?: string; thread?: string; keptBy?: string; label?: string; next?: Actor },
): Promise<void> {
  const bench = core.workspace.current;
  await bench?.project.store.write(async () => {
    const old = bench.project.ledger.snapshots.get(id);
    if (!old || !isMoment(old)) return;
    const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
    const snapshot = { ...old, ...given, kind: fields.turn && old.kind === 'draft' ? 'turn' : old.kind } as Recorded;
    await bench.project.store.note(snapshot);
    if (old.kind === 'draft' ? snapshot.kind === 'turn' : bench.last?.id === id) bench.last = snapshot;
    if (bench.last === snapshot) bench.writer.setWorking(snapshot.next === 'turn');
  });
}

/**
 * Sweeps, and corrects a snapshot that relied on the watcher. Only writes that no watcher sees (mmap, a new hard
 * link) are taken in: any other change may already be the next author's.
 */
export async function recheck(core: Core, id: string): Promise<void> {
  const bench = core.workspace.current;
  await bench?.project.store.write(async () => {
    const { store, ledger } = bench.project;
    const { trees } = store;
    const { tree, unreported } = await bench.scanner.scan(true);
    const snapshot = ledger.snapshots.get(id);
    if (!snapshot) return;
    const missed = unreported
      .map((path): [BytePath, Entry] => [path, trees.lookup(tree, path)])
      .filter(
        ([path, entry]) =>
          entry.kind !== 'absent' && entry.kind !== 'folder' && trees.lookup(snapshot.tree, path).kind === 'file',
      );
    const patched = missed.length > 0 ? trees.patch(snapshot.tree, missed) : snapshot.tree;
    if (patched === snapshot.tree) return;
    const corrected = {
      ...snapshot,
      tree: patched,
      unpinned: snapshot.unpinned && trees.patch(snapshot.unpinned, missed),
    };
    await store.commit(corrected);
    if (bench.last?.id === id) bench.last = corrected;
  });
}

/** Bulk, and then the cache. It gives way to any call, and goes on behind it. */
function saveRestLater(core: Core, bench: Bench): void {
  const { scanner, project } = bench;
  if (!core.options.watch || bench.isSavingRest || !(scanner.hasBulk || scanner.wantsCaching)) return;
  const save = async (): Promise<boolean> => {
    if (core.workspace.current?.scanner !== scanner || !project.store.exists()) return false;
    if (core.hasCallsWaiting) return true;
    return project.store.write(async () => {
      if (scanner.hasBulk && scanner.isWhole())
        await scanner.saveBulk(
          undefined,
          core.pace(() => core.hasCallsWaiting),
        );
      if (!core.hasCallsWaiting) await scanner.saveCache();
      return core.hasCallsWaiting;
    });
  };
  const finish = (gaveWay: boolean): void => {
    bench.isSavingRest = false;
    if (gaveWay) saveRestLater(core, bench);
  };
  bench.isSavingRest = true;
  // Whatever fails here is met again by the next snapshot that needs the bulk, where the user gets a say.
  setTimeout(() => void core.run(save).then(finish, () => finish(false)), BACKGROUND_DELAY_MS).unref();
}

function noticeOf(core: Core, { scanner }: Bench): string | undefined {
  const root = scanner.scope.roots[0]!;
  const group = scanner.coverage.leftOut.find(({ reason }) => reason === 'over-budget');
  if (!group || core.noticed.has(root)) return undefined;
  core.noticed.add(root);
  const { wording, advice } = POLICIES[group.reason];
  const names = group.examples.slice(0, 3).map(path => toNative(path).replace(`${toNative(root)}/`, ''));
  const more = group.count > names.length ? ` and ${group.count - names.length} more` : '';
  return `Not saved, being ${wording}: ${names.join(', ')}${more}. ${advice}`;
}
