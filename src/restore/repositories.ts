import { isWithin, parentOf } from '../base/paths.js';
import { isGitPath } from '../scan/scope.js';
import { ABSENT, toSpec, type Entry } from '../store/entry.js';
import type { Trees } from '../store/trees.js';
import { changesPath, keep, type Decision, type Decisions, type Situation } from './decision.js';
import { unknownIn } from './unknowns.js';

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
