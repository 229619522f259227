import { families, inFamily, undoable } from '../history/lineage.js';
import { canonical } from '../scan/expand.js';
import { openJournals } from '../store/journals.js';
import type { Branch, Place, Restore } from './api.js';
import type { Core } from './core.js';
import type { Project } from './projects.js';

export interface TurnSnapshots {
  /** The id of the snapshot before it. */
  before: string;
  late?: boolean;
  steps: { id: string; label?: string }[];
}

export async function readIn<T>(core: Core, place: Place, task: (project: Project) => T): Promise<T> {
  const project = await core.projects.of(place);
  return project.store.read(() => task(project));
}

/** Ends any restore here whose process died. Everything that looks at the disk does so too. */
export async function recover(core: Core, place: Place): Promise<void> {
  for (const project of await projectsNear(core, place))
    if (openJournals(project.store.layout).length > 0) await project.store.write(() => core.recover(project, false));
}

export function hasSnapshots(core: Core, place: Place): Promise<boolean> {
  return readIn(core, place, ({ ledger }) => [...ledger.snapshots.values()].some(inFamily(ledger, place.conversation)));
}

/** Undefined for a turn that has no snapshot. */
export function turnsOf(core: Core, place: Place, turns: string[]): Promise<(TurnSnapshots | undefined)[]> {
  return readIn(core, place, ({ ledger }) =>
    turns.map(id => {
      const { before, steps = [] } = ledger.turn(id) ?? {};
      if (!before || before.deleted) return undefined;
      const kept = steps.filter(step => !step.deleted).map(step => ({ id: step.id, label: step.label }));
      return { before: before.id, late: before.kind === 'turn' && before.late, steps: kept };
    }),
  );
}

export async function restoreOf(core: Core, place: Place, id: string): Promise<Restore | undefined> {
  const { store, ledger } = await projectOfRestore(core, place, id);
  return store.read(() => ledger.restores.get(id));
}

/** Latest first: in the conversation's project, or without one in the nearest folder that has snapshots. */
export async function redoStack(core: Core, place: Place, half: 'files' | 'both'): Promise<Restore[]> {
  if (place.conversation) return readIn(core, place, ({ ledger }) => undoable(ledger, half));
  const [root, projects] = await core.projects.nearest(canonical(place.roots[0]!), ({ ledger }, folder) =>
    [...ledger.snapshots.values(), ...ledger.restores.values()].some(({ roots }) => roots.includes(folder)),
  );
  const restores = projects.flatMap(({ ledger }) => undoable(ledger, half));
  return restores.filter(({ roots }) => roots.includes(root)).sort((a, b) => b.time - a.time);
}

/** The attempts of the conversation, oldest first. None if it was never rewound. */
export function branches(core: Core, place: Place): Promise<Branch[]> {
  return readIn(core, place, ({ ledger }) => {
    const familyOf = families(ledger);
    return [...ledger.branches.values()].filter(({ id }) => familyOf(id) === familyOf(place.conversation!.thread));
  });
}

export async function projectOfRestore(core: Core, place: Place, id: string): Promise<Project> {
  const projects = await projectsNear(core, place);
  for (const project of projects) {
    const reading = project.store.read(() => project.ledger.restores.has(id));
    if (await (project === projects[0] ? reading : core.projects.unlessBroken(project, reading))) return project;
  }
  return projects[0]!;
}

export async function projectsNear({ projects }: Core, place: Place): Promise<Project[]> {
  return [...new Set([await projects.of(place), ...place.roots.flatMap(root => projects.around(canonical(root)))])];
}
