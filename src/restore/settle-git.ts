import { isWithin, parentOf, type BytePath } from '../base/paths.js';
import type { Span } from '../history/spans.js';
import { isGitPath } from '../scan/scope.js';
import { OUTSIDE_SPEC, toSpec, type Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { changesPath, untouched, type Decision, type Decisions, type Situation } from './decision.js';
import { followPointer, gitFoldersOf, planRepository, type GitEdit, type GitView } from './git/index.js';
import type { GitFinding, Plan } from './plan.js';
import { unknownIn } from './unknowns.js';

// In the git folder of a linked work tree, and in a submodule's, these say where the work tree is.
const BACK_POINTERS = ['gitdir', 'config'];

/** Says what the changes did to the repositories that stay, and if so chosen decides on the files that put it back. */
export function settleGit(
  situation: Situation,
  decisions: Decisions,
  spans: Span[],
  roots: BytePath[],
): Pick<Plan, 'git' | 'putsGitBack'> {
  const { trees, choices } = situation;
  const gitPaths = [...decisions.values()].filter(({ path }) => isGitPath(path));
  const isFree = ([path]: [BytePath, Entry]): boolean =>
    !gitPaths.some(other => changesPath(other) && isWithin(path, other.path));
  const links = gitPaths.flatMap(decision => linkOf(situation, decision)).filter(isFree);
  for (const [path, entry] of links) decideOn(situation, decisions, { path, entry });
  if (choices.only) return { git: [], putsGitBack: false };

  const views = new Map<Hash, GitView>();
  const viewOf = (tree: Hash): GitView => views.get(tree) ?? views.set(tree, gitView(situation, tree)).get(tree)!;
  const now = viewOf(trees.patch(situation.now, links));
  const [git, decided]: [GitFinding[], number] = [[], decisions.size];
  for (const workTree of stayingWorkTrees(situation, gitPaths, roots)) {
    const folders = gitFoldersOf(workTree, path => viewOf(situation.now).read(path));
    const shared = folders && gitPaths.find(({ path }) => isWithin(folders.commonDir, path));
    if (!folders || !shared) continue;
    const changed = new Set(shared.edits.map(({ span }) => span));
    const taken = spans.filter(span => changed.has(span) || span === spans.at(-1));
    const stretches = taken.map(span => ({ before: viewOf(span.from), after: viewOf(span.revealed ?? span.to) }));
    const { remarks, lasting, edits, switched } = planRepository(folders, stretches, now);
    if (remarks.length + lasting.length > 0 || switched)
      git.push({ workTree, remarks, lasting, canPutBack: edits.length > 0, switched });
    if (choices.git) for (const edit of edits) decideOn(situation, decisions, edit);
  }
  return { git, putsGitBack: decisions.size > decided };
}

/**
 * A linked work tree or a submodule has only a file for its `.git`, and is broken without the folder that this names.
 * Gives what has to change there for a file that comes back, or that a redo takes away again.
 */
function linkOf({ trees, texts, now }: Situation, decision: Decision): [BytePath, Entry][] {
  const { path, taken, want } = decision;
  const pointer = want.kind === 'absent' && taken[0]?.by === 'restore' ? decision.now : want;
  if (pointer.kind !== 'file' || !changesPath(decision) || taken.length === 0) return [];
  const gitDir = followPointer(parentOf(path), texts.bytesOf(pointer));
  if (!gitDir) return [];
  const { from, to, revealed = to } = taken.at(-1)!.span;
  const isAsLeft = (inner: BytePath): boolean =>
    toSpec(trees.lookup(revealed, inner)) === toSpec(trees.lookup(now, inner));
  const wasAndIs = [from, now].every(tree => trees.lookup(tree, gitDir).kind === 'folder');
  // Git removes `worktrees` with the last one in it.
  const isLast = trees.lookup(from, parentOf(gitDir)).kind === 'absent' && isAsLeft(parentOf(gitDir));
  const folder = isLast ? parentOf(gitDir) : gitDir;
  const paths = wasAndIs ? BACK_POINTERS.map(name => `${gitDir}/${name}`) : [folder];
  return paths
    .filter(inner => isAsLeft(inner) && !unknownIn(trees, inner, trees.lookup(from, inner)))
    .map(inner => [inner, trees.lookup(from, inner)]);
}

function stayingWorkTrees({ trees, now }: Situation, gitPaths: Decision[], roots: BytePath[]): BytePath[] {
  const hasGit = (folder: BytePath): boolean =>
    !['absent', 'unknown'].includes(trees.lookup(now, `${folder}/.git`).kind);
  const around = (folder: BytePath): BytePath => (folder === '' || hasGit(folder) ? folder : around(parentOf(folder)));
  const workTrees = new Set([...gitPaths.map(({ path }) => parentOf(path)), ...roots.map(around)]);
  for (const decision of gitPaths)
    if (decision.edits[0]!.before.kind !== decision.now.kind || changesPath(decision))
      workTrees.delete(parentOf(decision.path));
  // The main work tree of a linked one is not ours, and is not even listed.
  return [...workTrees].filter(folder => trees.inside(trees.lookup(now, folder)).rest !== OUTSIDE_SPEC);
}

function decideOn({ trees, texts, now, unsavable }: Situation, decisions: Decisions, edit: GitEdit): void {
  const { path } = edit;
  const entry = trees.lookup(now, path);
  const mode = entry.kind === 'file' ? entry.mode : 0o644;
  const want = 'entry' in edit ? edit.entry : texts.store(edit.bytes, mode);
  const unsaved = unknownIn(trees, path, entry) !== undefined;
  if (toSpec(entry) === toSpec(want) || (unsaved && unsavable.has(path))) return;
  // Where a branch `a` and a branch `a/b` trade places, an edit names a folder, or a file that becomes one.
  const whole = entry.kind === 'folder' || want.kind === 'folder';
  decisions.set(path, { ...untouched(path, entry), want, unsaved, whole });
}

export function gitView({ trees, texts }: Pick<Situation, 'trees' | 'texts'>, tree: Hash): GitView {
  return {
    entry: path => trees.lookup(tree, path),
    names: folder => [...trees.inside(trees.lookup(tree, folder)).entries.keys()],
    read: path => texts.bytesOf(trees.lookup(tree, path)),
  };
}
