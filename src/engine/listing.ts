import type { BytePath } from '../base/paths.js';
import { changesOf } from '../history/changes.js';
import { isMilestone, turnIdOf, type Turn } from '../history/ledger.js';
import { abandonedTurns, families, inFamily } from '../history/lineage.js';
import { canonical } from '../scan/expand.js';
import { allProjects } from '../store/catalog.js';
import { toSpec } from '../store/entry.js';
import type { Snapshot } from '../store/records.js';
import { unlessDamaged } from '../store/verify.js';
import type { Coverage, Place } from './api.js';
import type { Core } from './core.js';
import { countFiles } from './counts.js';
import type { Project } from './projects.js';

export interface Listed extends Pick<Snapshot, 'id' | 'time' | 'kind' | 'label' | 'thread' | 'roots'> {
  turn?: string;
  /** The thread that its conversation began as, which all its branches share. */
  conversation?: string;
  /** Its turn is in no current branch. */
  abandoned?: boolean;
  /** What a prompt, step or restore went on to change; for a manual snapshot, what changed since the one before it. */
  filesChanged?: number;
}

export interface Status {
  /** Those that the user chooses among: the conversation's, or without one the folder's. */
  snapshots: number;
  /** What the project takes, or the projects if the folder has snapshots in several. */
  bytesOnDisk: number;
  projects: number;
  coverage?: Coverage;
}

/** The folder, from this one up, that has snapshots, and the projects that hold them. */
export function nearestWithSnapshots(core: Core, { roots }: Place): Promise<[BytePath, Project[]]> {
  return core.projects.nearest(canonical(roots[0]!), ({ ledger }, root) =>
    [...ledger.snapshots.values()].some(snapshot => !snapshot.deleted && snapshot.roots.includes(root)),
  );
}

/** Oldest first. With `only`, the prompts that changed those paths. */
export async function list(
  core: Core,
  place: Place,
  { steps = false, all, only }: { steps?: boolean; all?: boolean; only?: BytePath[] } = {},
): Promise<Listed[]> {
  const [root, projects] = all ? [undefined, core.projects.all()] : await nearestWithSnapshots(core, place);
  const isShown = (snapshot: Snapshot): boolean =>
    (isMilestone(snapshot) || (steps && !snapshot.deleted && snapshot.kind !== 'pause')) &&
    (root === undefined || snapshot.roots.includes(root));
  let listed: Listed[] = [];
  for (const project of projects) {
    const shown = async (): Promise<Listed[]> => {
      const turns = only && (await turnsThatChanged(project, only));
      const isChosen = (snapshot: Snapshot): boolean => isShown(snapshot) && (turns?.has(turnIdOf(snapshot)) ?? true);
      return describeAll(project, [...project.ledger.snapshots.values()].filter(isChosen));
    };
    listed = listed.concat((await core.projects.unlessBroken(project, project.store.read(shown))) ?? []);
  }
  return listed.sort((a, b) => a.time - b.time);
}

async function turnsThatChanged(project: Project, paths: BytePath[]): Promise<Set<string | undefined>> {
  const { filesOf, isAmong } = await import('./changes.js');
  const { ledger, store } = project;
  // A look-up in each snapshot rules out most turns, at far less than the cost of their changes.
  const mayHave = ({ moments }: Turn): boolean =>
    paths.some(
      path =>
        new Set(moments.map(({ tree }) => toSpec(store.trees.lookup(tree, path)))).size > 1 ||
        store.trees.lookup(moments[0]!.tree, path).kind === 'unknown',
    );
  const has = (turn: Turn): boolean => mayHave(turn) && filesOf(project, turn).some(change => isAmong(change, paths));
  return new Set(
    ledger
      .turns()
      .filter(has)
      .map(({ id }) => id),
  );
}

export async function describe(core: Core, place: Place, id: string): Promise<Listed> {
  const [project, snapshot] = await core.projects.withSnapshot(place, id);
  return project.store.read(() => describeAll(project, [snapshot])[0]!);
}

export function describeAll(project: Project, snapshots: Snapshot[]): Listed[] {
  const [familyOf, abandoned] = [families(project.ledger), abandonedTurns(project.ledger)];
  return snapshots.map(snapshot => {
    const { id, time, kind, label, thread, roots, keptBy = thread } = snapshot;
    const turn = 'turn' in snapshot ? snapshot.turn : undefined;
    const [conversation, filesChanged] = [keptBy && familyOf(keptBy), changedBy(project, snapshot)];
    return { id, time, kind, label, thread, roots, turn, conversation, abandoned: abandoned.has(turn!), filesChanged };
  });
}

function changedBy({ ledger, store: { trees } }: Project, snapshot: Snapshot): number | undefined {
  if (snapshot.kind === 'manual') return snapshot.changed;
  if (snapshot.kind === 'safety')
    return ledger.restoreAfter(snapshot) && (snapshot.changed ?? countFiles(trees, snapshot.tree, snapshot.after!));
  const turn = ledger.turn(turnIdOf(snapshot));
  const next = turn?.moments[turn.moments.indexOf(snapshot) + 1];
  if (!next || snapshot.kind === 'end') return undefined;
  if (snapshot !== turn.before) return countFiles(trees, snapshot.tree, next.unpinned ?? next.tree);
  return turn.after?.changed ?? unlessDamaged(() => changesOf(trees, ledger, turn).length);
}

/** Reads no tree: the scanner keeps a record of what it last covered. */
export async function status(core: Core, place: Place): Promise<Status> {
  const own = await core.projects.of(place);
  const [root, near] = place.conversation ? [] : await nearestWithSnapshots(core, place);
  const folder = near?.length ? root! : canonical(place.roots[0]!);
  const found: Status = { snapshots: 0, bytesOnDisk: 0, projects: allProjects(core.layout).length };
  for (const { store, ledger } of near?.length ? near : [own]) {
    await store.read(() => {
      const isHere = place.conversation
        ? inFamily(ledger, place.conversation)
        : ({ roots }: Snapshot) => roots.includes(folder);
      found.snapshots += [...ledger.snapshots.values()].filter(one => isMilestone(one) && isHere(one)).length;
      found.bytesOnDisk += store.bytesOnDisk();
      found.coverage ??= [...ledger.surveys.values()].findLast(({ roots }) => roots.includes(folder))?.coverage;
    });
  }
  return found;
}
