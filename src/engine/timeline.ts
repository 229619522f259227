import { nameOf, parentOf, toText, type BytePath } from '../base/paths.js';
import { withMoves } from '../history/changes.js';
import { isSame } from '../history/trails.js';
import { copiesInGit, type HasCopy } from '../restore/git/has-copy.js';
import { Texts } from '../restore/merge-entries.js';
import { gitView } from '../restore/settle-git.js';
import { POLICIES } from '../scan/reasons.js';
import { isGitPath } from '../scan/scope.js';
import type { Hash } from '../store/hash.js';
import type { Place } from './api.js';
import { filesOf, type Changes, type FileChange } from './changes.js';
import type { Core } from './core.js';
import { isFileChange } from './counts.js';
import { readIn } from './lookups.js';
import type { Project } from './projects.js';
import { inReadingOrder } from './reading-order.js';

export interface TurnReport extends Changes {
  /** What it deleted or emptied, and git has no copy of. */
  losses: FileChange[];
}

/** For the line after a turn. Undefined if the turn has no snapshot, or a restore has overtaken it. */
export function reportOn(core: Core, place: Place, id: string): Promise<TurnReport | undefined> {
  return readIn(core, place, project => {
    const turn = project.ledger.turn(id);
    if (!turn || turn.before.deleted) return undefined;
    const { time, thread } = turn.before;
    if ([...project.ledger.restores.values()].some(one => one.time > time && [one.thread, one.from].includes(thread)))
      return undefined;
    const files = filesOf(project, turn);
    const hasCopy = copiesBetween(project, turn.before.tree, turn.moments.at(-1)!.tree);
    const isLoss = ({ path, before, after, from }: FileChange): boolean => {
      if (from || !(after.kind === 'absent' || (after.kind === 'file' && after.size === 0))) return false;
      if (before.kind === 'unknown') return POLICIES[before.reason].change === 'loss';
      return before.kind === 'file' ? before.size > 0 && !hasCopy(path, before) : before.kind === 'folder';
    };
    const { roots } = turn.before;
    return { project: project.key, roots, files, losses: inReadingOrder(files.filter(isLoss), roots) };
  });
}

/** What some turns of a thread changed, less what it has undone. Undefined if none of them has a snapshot. */
export function changesOfTurns(
  core: Core,
  place: Place,
  thread: string,
  turns: string[],
): Promise<Changes | undefined> {
  return readIn(core, place, project => {
    const { ledger, store } = project;
    const made = turns
      .flatMap(id => ledger.turn(id) ?? [])
      .map(({ id, before }) => ({ time: before.time, changes: filesOfTurn(project, id) }));
    if (made.length === 0) return undefined;
    const restored = [...ledger.restores.values()].flatMap(restore => {
      const safety = ledger.snapshots.get(restore.safety!);
      if (!safety || restore.from || restore.thread !== thread || restore.time < made[0]!.time) return [];
      const changes: FileChange[] = store.trees
        .diff(safety.tree, ledger.treeAfter(safety), isGitPath)
        .filter(isFileChange);
      return { time: safety.time, changes };
    });
    const net = new Map<BytePath, FileChange>();
    const add = ({ path, before, after }: FileChange): unknown =>
      net.set(path, { path, before: net.get(path)?.before ?? before, after });
    for (const change of [...made, ...restored].sort((a, b) => a.time - b.time).flatMap(({ changes }) => changes)) {
      if (change.from) add({ path: change.from, before: change.before, after: { kind: 'absent' } });
      add(change.from ? { ...change, before: { kind: 'absent' } } : change);
    }
    const files = withMoves([...net.values()].filter(({ path, before, after }) => !isSame(path, before, after)));
    return { project: project.key, roots: place.roots, files: inReadingOrder(files, place.roots) };
  });
}

/** For each turn, the names of the files that it changed, from the working directory down where they lie in it. */
export function namesChangedBy(core: Core, place: Place, turns: string[]): Promise<string[][]> {
  return readIn(core, place, project =>
    turns.map(id => {
      const base = `${project.ledger.turn(id)?.before.roots[0]}/`;
      return filesOfTurn(project, id)
        .flatMap(({ path, from }) => (from ? [path, from] : [path]))
        .map(path => toText(path.startsWith(base) ? path.slice(base.length) : nameOf(path)));
    }),
  );
}

function filesOfTurn(project: Project, id: string): FileChange[] {
  const turn = project.ledger.turn(id);
  return turn && !turn.before.deleted ? filesOf(project, turn) : [];
}

/** Asks the repository that each file lay in. */
function copiesBetween({ store: { trees, objects } }: Project, from: Hash, to: Hash): HasCopy {
  const readers = { trees, texts: new Texts(objects) };
  const span = { before: gitView(readers, from), after: gitView(readers, to) };
  const known = new Map<BytePath, HasCopy>([['', () => false]]);
  const copiesIn = (folder: BytePath): HasCopy => {
    if (!known.has(folder)) {
      const isWorkTree = ['file', 'folder'].includes(span.before.entry(`${folder}/.git`).kind);
      known.set(folder, isWorkTree ? copiesInGit(folder, span) : copiesIn(parentOf(folder)));
    }
    return known.get(folder)!;
  };
  return (path, file) => !isGitPath(path) && copiesIn(parentOf(path))(path, file);
}
