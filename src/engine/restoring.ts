import { CodexrError } from '../base/errors.js';
import { newId } from '../base/random.js';
import { branchesAfter } from '../history/lineage.js';
import { changesBetween, runRestore } from '../restore/journal.js';
import { canonical } from '../scan/expand.js';
import { isInGitFolder } from '../scan/scope.js';
import type { Restore, Snapshot } from '../store/records.js';
import { requireApplicable, type Outcome, type Passage, type Place, type Plan, type PlannedPath } from './api.js';
import type { Core } from './core.js';
import { isFileChange } from './counts.js';

/** Saves the state that the plan was made from, and carries it out. A path that has changed since is left alone. */
export async function apply(core: Core, plan: Plan, { beforeTurn, ...passage }: Passage = {}): Promise<Outcome> {
  requireApplicable(plan);
  const project = core.projects.open(plan.project);
  const { store, ledger } = project;
  const { roots, before, after, unpinned, renames, units, scannedAt } = plan;
  return core.write(project, [], async () => {
    if (![before, after].every(tree => store.objects.has(tree)))
      throw new CodexrError('store-damaged', 'The store has lost the present state since the plan was made', {
        hint: 'No file was changed. Try again.',
      });
    const changes = changesBetween(store.trees, before, after, renames);
    // A restore that changes nothing is nothing to redo.
    if (before === after && !passage.from && !passage.undoes) return { paths: plan.paths };
    const [time, thread] = [Date.now(), passage.thread ?? plan.thread];
    const safety: Snapshot = {
      ...{ type: 'snapshot', kind: 'safety', id: newId(), time, roots, thread, tree: before, unpinned, after },
      label: passage.undoes ? 'before a redo' : 'before a restore',
      changed: changes.filter(change => isFileChange(change) && !isInGitFolder(change.path)).length + renames.length,
    };
    const restore: Restore = {
      ...{ ...passage, type: 'restore', id: passage.id ?? newId(), time, roots, thread, safety: safety.id },
      target: plan.target,
      ...(renames.length > 0 && { renames }),
      ...(plan.isUndo && { kind: 'undo' }),
      ...(plan.putsGitBack && { git: true }),
    };
    const journal = { safety, restore, branches: branchesAfter(ledger, restore, beforeTurn) };
    const skipped = await runRestore(store, journal, { changes, units, scannedAt, progress: core.events.progress });
    const bench = core.workspace.current;
    if (bench?.project === project) {
      bench.last = safety;
      bench.scanner.forgoCaching();
    }
    const gaps = [...skipped].map(([path, obstacle]): PlannedPath => ({
      path,
      isFolder: false,
      action: 'gap',
      obstacle,
      expected: false,
    }));
    return { paths: [...plan.paths.filter(({ path }) => !skipped.has(path)), ...gaps], safety: safety.id };
  });
}

/** Puts a move of the conversation alone on the redo stack. */
export async function recordMove(core: Core, place: Place, { beforeTurn, ...passage }: Passage): Promise<void> {
  const project = await core.projects.of(place);
  const roots = place.roots.map(canonical);
  await core.write(project, roots, () => {
    const move: Restore = { ...passage, type: 'restore', id: passage.id ?? newId(), time: Date.now(), roots };
    return project.store.commit(move, ...branchesAfter(project.ledger, move, beforeTurn));
  });
  core.projects.markUsed(project);
}
