import { isWithin, parentOf, type BytePath } from '../base/paths.js';
import type { Span } from '../history/spans.js';
import { isSame } from '../history/trails.js';
import { isGitPath } from '../scan/scope.js';
import { ABSENT, toSpec, type Entry, type Reason } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Trees } from '../store/trees.js';
import { changesPath, keep, type Decision, type Decisions, type Situation } from './decide.js';
import { gitFoldersOf, planRepository, type GitView } from './git/index.js';
import type { GitFinding } from './plan.js';

// `git status` alone rewrites the index. These change only when somebody means to.
const MEANT = ['HEAD', 'refs', 'packed-refs', 'reftable', 'config'];

/** A `.git` that is gone comes back whole. One that is new goes only together with all of its work tree. */
export function settleRepositories(situation: Situation, decisions: Decisions): void {
  const all = [...decisions.values()];
  // Deepest first, since one that stays keeps the one around it.
  for (const decision of all.filter(({ path }) => isGitPath(path)).sort((a, b) => b.path.length - a.path.length)) {
    const { now, taken, movesTo, movesFrom } = decision;
    if (movesTo ?? movesFrom) continue;
    if (now.kind === 'absent') bringBack(situation, decision);
    else if (taken[0]?.before.kind === 'absent') removeOrKeep(situation, decision, all);
    else if (now.kind === 'folder') Object.assign(decision, { want: now, quiet: true });
  }
}

/** As it last was: the commits made in between are history too. */
function bringBack({ trees }: Situation, decision: Decision): void {
  const last = decision.edits.at(-1)!;
  const wasNew = decision.taken[0]?.before.kind === 'absent' && decision.taken.length === decision.edits.length;
  if (wasNew || !decision.taken.includes(last) || last.before.kind !== 'folder') return;
  Object.assign(decision, { want: last.before, whole: true, why: undefined, quiet: false, lost: undefined });
  decision.gap = unknownIn(trees, decision.path, last.before);
}

function removeOrKeep({ trees, unsavable }: Situation, decision: Decision, all: Decision[]): void {
  const { path, edits, taken, now } = decision;
  const workTree = parentOf(path);
  const inside = all.filter(other => other !== decision && isWithin(other.path, workTree));
  const folder = inside.find(other => other.path === workTree);
  const isNewFolder = folder !== undefined && folder.want.kind !== 'folder';
  const wasUsed = edits.some(
    edit => !taken.includes(edit) && MEANT.some(name => differs(trees, name, edit.before, edit.after)),
  );
  const staying = inside.some(other => other !== folder && other.want.kind !== 'absent' && !other.disposable);
  const isUnsaved = unknownIn(trees, path, now) !== undefined;
  decision.quiet = false;
  // A redo takes away only what the restore brought.
  const canGo = isNewFolder ? !staying : taken[0]!.by === 'restore';
  if (canGo && !wasUsed && decision.why !== 'arrived' && !(isUnsaved && unsavable.has(path)))
    return void Object.assign(decision, { want: ABSENT, whole: true, why: undefined, unsaved: isUnsaved, quiet: true });
  keep(decision, 'repository');
  for (const other of isNewFolder ? inside : []) {
    if (other.movesTo || !changesPath(other)) continue;
    keep(other, 'repository');
    other.quiet = true;
  }
}

const differs = (trees: Trees, name: string, a: Entry, b: Entry): boolean =>
  toSpec(trees.child(a, name)) !== toSpec(trees.child(b, name));

/** Why some of a folder is not saved, if that is so. */
export function unknownIn(trees: Trees, path: BytePath, folder: Entry): Reason | undefined {
  let reason: Reason | undefined;
  trees.walk(path, folder, (_, entry) => {
    if (entry.kind === 'unknown' && !(entry.reason === 'special' && !entry.stamp)) reason ??= entry.reason;
    return reason === undefined;
  });
  return reason;
}

/** Says what the changes did to the repositories that stay, and if so chosen decides on the files that put it back. */
export function settleGit(situation: Situation, decisions: Decisions, spans: Span[], roots: BytePath[]): GitFinding[] {
  const { trees, texts, now, choices } = situation;
  const views = new Map<Hash, GitView>();
  const viewOf = (tree: Hash): GitView => views.get(tree) ?? views.set(tree, gitView(situation, tree)).get(tree)!;
  const isMissing = (path: BytePath): boolean => ['absent', 'unknown'].includes(trees.lookup(now, path).kind);
  const workTrees = new Set([...decisions.values()].flatMap(({ path }) => (isGitPath(path) ? parentOf(path) : [])));
  for (let root of roots) {
    while (root !== '' && isMissing(`${root}/.git`)) root = parentOf(root);
    workTrees.add(root);
  }
  const findings: GitFinding[] = [];
  for (const workTree of workTrees) {
    const own = decisions.get(`${workTree}/.git`);
    if (own && (own.edits[0]!.before.kind !== own.now.kind || changesPath(own))) continue;
    // The main work tree of a linked one is not ours, and is not even listed.
    if (trees.inside(trees.lookup(now, workTree)).rest === 'u outside') continue;
    const folders = gitFoldersOf(workTree, path => viewOf(now).read(path));
    const shared =
      folders && [...decisions.values()].find(({ path }) => isGitPath(path) && isWithin(folders.commonDir, path));
    if (!folders || !shared) continue;
    const changed = new Set(shared.edits.map(({ span }) => span));
    const taken = spans.filter(span => changed.has(span) || span === spans.at(-1));
    const stretches = taken.map(span => ({ before: viewOf(span.from), after: viewOf(span.revealed ?? span.to) }));
    const { remarks, lasting, edits, switched } = planRepository(folders, stretches, viewOf(now));
    if (remarks.length + lasting.length > 0 || switched)
      findings.push({ workTree, remarks, lasting, canPutBack: edits.length > 0, switched });
    for (const edit of choices.git ? edits : []) {
      const entry = trees.lookup(now, edit.path);
      const want = 'entry' in edit ? edit.entry : texts.store(edit.bytes, entry.kind === 'file' ? entry.mode : 0o644);
      const unsaved = entry.kind === 'unknown' && !situation.unsavable.has(edit.path);
      if (!isSame(edit.path, entry, want) && (unsaved || entry.kind !== 'unknown'))
        decisions.set(edit.path, { path: edit.path, edits: [], taken: [], now: entry, want, unsaved, quiet: true });
    }
  }
  return findings;
}

export function gitView({ trees, texts }: Pick<Situation, 'trees' | 'texts'>, tree: Hash): GitView {
  return {
    entry: path => trees.lookup(tree, path),
    names: folder => [...trees.inside(trees.lookup(tree, folder)).entries.keys()],
    read: path => texts.bytesOf(trees.lookup(tree, path)),
  };
}
