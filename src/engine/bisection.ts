import { CodexrError } from '../base/errors.js';
import { isWithin, type BytePath } from '../base/paths.js';
import type { Turn } from '../history/ledger.js';
import { abandonedTurns, families } from '../history/lineage.js';
import { canonical } from '../scan/expand.js';
import { gitFolderOf } from '../scan/git.js';
import { statOf } from '../scan/stat.js';
import type { Snapshot } from '../store/records.js';
import type { Place } from './api.js';
import type { Core } from './core.js';
import { countFiles } from './counts.js';
import { nearestWithSnapshots } from './listing.js';
import type { Project } from './projects.js';
import type { Scratch } from './scratch-copy.js';

/** The files before or after a prompt. One from before a prompt is there only if they changed outside any. */
export interface Candidate {
  snapshot: string;
  side: 'before' | 'after';
  prompt: Pick<Snapshot, 'id' | 'label'>;
}

/**
 * The states of the latest conversation's current branch, oldest first, and what a copy of them is made of. `named`
 * are paths that the command may need.
 */
export async function bisection(
  core: Core,
  place: Place,
  { all, named }: { all?: boolean; named: BytePath[] },
): Promise<{ candidates: Candidate[] } & Pick<Scratch, 'project' | 'tops' | 'extras'>> {
  const [root, projects] = await nearestWithSnapshots(core, place);
  const found = [];
  for (const project of projects)
    found.push({ project, turns: await project.store.read(() => branchIn(project, root, all)) });
  const timeOf = ({ turns }: { turns: Turn[] }): number => turns.at(-1)?.before.time ?? 0;
  const { project, turns = [] } = found.sort((a, b) => timeOf(b) - timeOf(a))[0] ?? {};
  if (!project || turns.length === 0) throw new CodexrError('not-found', 'No prompt has snapshots in this directory');

  const folders = [...new Set(turns.flatMap(({ before }) => before.roots))].map(one => core.projects.folderOf(one));
  // Where a linked work tree's git data lies.
  const gitFolders = folders.map(folder => canonical(gitFolderOf(folder)).replace(/\/worktrees\/[^/]+$/, ''));
  const both = [...new Set([...folders, ...gitFolders])];
  const tops = both.filter(top => !both.some(other => other !== top && isWithin(top, other)));
  return project.store.read(() => {
    const states = statesOf(project, turns);
    // Such as a script that was written for this search.
    const isNew = (path: BytePath): boolean =>
      !!statOf(path)?.isFile() && states.every(({ tree }) => project.store.trees.lookup(tree, path).kind === 'absent');
    return {
      project: project.key,
      tops,
      extras: named.filter(isNew),
      candidates: states.map(({ candidate }) => candidate),
    };
  });
}

function branchIn({ ledger }: Project, root: BytePath, all = false): Turn[] {
  const [abandoned, familyOf] = [abandonedTurns(ledger), families(ledger)];
  const conversationOf = ({ before: { keptBy, thread } }: Turn): string => familyOf(keptBy ?? thread ?? '');
  const here = ledger
    .turns()
    .filter(({ id, before }) => !before.deleted && before.roots.includes(root) && !abandoned.has(id));
  const latest = here.findLast(({ before }) => before.kind === 'turn') ?? here.at(-1);
  const own = here.filter(turn => conversationOf(turn) === conversationOf(latest!));
  // Each `codexr exec` is a conversation of one prompt, in which there is nothing to search.
  return all || own.length === 1 ? here : own;
}

function statesOf({ ledger, store: { trees } }: Project, turns: Turn[]): { tree: string; candidate: Candidate }[] {
  const states: { tree: string; candidate: Candidate }[] = [];
  const all = [...ledger.snapshots.values()];
  for (const { before, after, moments } of turns) {
    const add = ({ id, tree }: Snapshot, side: Candidate['side']): void =>
      void states.push({ tree, candidate: { snapshot: id, side, prompt: { id: before.id, label: before.label } } });
    if (states.length === 0 || countFiles(trees, states.at(-1)!.tree, before.tree) !== 0) add(before, 'before');
    const last = moments.at(-1)!;
    const end = after
      ? last
      : (all.slice(all.indexOf(last) + 1).find(one => !one.deleted && one.roots[0] === last.roots[0]) ?? last);
    if (end.tree !== states.at(-1)!.tree) add(end, 'after');
  }
  return states;
}
