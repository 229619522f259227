import { nameOf, parentOf, type BytePath } from '../base/paths.js';
import { POLICIES } from '../scan/reasons.js';
import { isInGitFolder } from '../scan/scope.js';
import { ABSENT, ABSENT_SPEC, fromSpec, OUTSIDE_SPEC, type Entry, type FolderEntry } from '../store/entry.js';
import type { Rename } from '../store/records.js';
import { topOf } from '../store/trees.js';
import { changesPath, type Decision, type Decisions, type Situation } from './decide.js';
import type { Obstacle, PlannedPath } from './plan.js';
import { unknownIn } from './repositories.js';

const NEW_FOLDER: FolderEntry = { kind: 'folder', mode: 0o755, hash: '' };

export interface Arrangement {
  /** Parents first. */
  edits: [BytePath, Entry][];
  paths: PlannedPath[];
  renames: Rename[];
  /** These have to be saved, and then the plan made again. */
  unsaved: BytePath[];
}

/** Fits the decisions on single paths into folders: what stays needs its parents, and only an empty folder goes. */
export function arrange(situation: Situation, decisions: Decisions): Arrangement {
  const { trees, exact, choices, unsavable } = situation;
  const result: Arrangement = { edits: [], paths: [], renames: [], unsaved: [] };
  const children = childrenOf(decisions);
  const isListed = (folder: FolderEntry): boolean => trees.restOf(folder.hash) !== OUTSIDE_SPEC;
  const below = (path: BytePath): Decision[] =>
    [...(children.get(path) ?? [])].flatMap(child => [decisions.get(child) ?? [], below(child)].flat());
  const wantsContent = (path: BytePath): boolean =>
    below(path).some(inner => changesPath(inner) && inner.want.kind !== 'absent');

  function reportGap(decision: Decision, obstacle: Obstacle): void {
    const { path, now, want } = decision;
    const isByDesign = obstacle in POLICIES && POLICIES[obstacle as keyof typeof POLICIES].change === 'by-design';
    const expected = exact && isByDesign && !choices.only?.includes(path);
    const isFolder = [now, want, decision.lost].some(isFolderLike);
    result.paths.push({ path, isFolder, action: 'gap', obstacle, expected });
  }

  function report(decision: Decision, isDone: boolean): void {
    const { path, now, want, why, holder, canMark, merged, movesFrom: from } = decision;
    const isFolder =
      isFolderLike(isDone && want.kind !== 'absent' ? want : now) ||
      isFolderLike(now.kind === 'absent' ? decision.edits[0]?.before : undefined);
    if (from) return void (isCache(want) || result.paths.push({ path, isFolder, action: 'move', from }));
    if (decision.quiet || (decision.movesTo && want.kind === 'absent') || (!isDone && !why)) return;
    const action = !isDone ? 'keep' : want.kind === 'absent' ? 'remove' : merged ? 'merge' : 'restore';
    result.paths.push({ path, isFolder, action, why, holder, canMark });
  }

  /** True if the path ends up absent. */
  function visit(path: BytePath, now: Entry): boolean {
    const decision = decisions.get(path) ?? { path, edits: [], taken: [], now, want: now, quiet: true };
    if (decision.unsaved) result.unsaved.push(path);
    if (decision.movesFrom) result.renames.push({ from: decision.movesFrom, to: path });
    const mark = result.paths.length;
    const isWhole = decision.whole === true || decision.movesTo !== undefined;
    let entry: Entry;
    if (!isWhole && now.kind === 'folder') entry = inFolder(decision, now);
    else if (!isWhole && (decision.want.kind === 'folder' || wantsContent(path))) entry = toFolder(decision);
    else entry = replace(decision);
    const isDone = changesPath({ ...decision, want: entry });
    // A folder that comes or goes is named only if nothing in it is.
    const isImplied = result.paths.length > mark && (now.kind === 'absent' || entry.kind === 'absent' || !isDone);
    if (!isImplied && !(decision.gap && !isDone)) report({ ...decision, want: entry }, isDone);
    if (decision.gap) reportGap(decision, decision.gap);
    if (decision.reinstall && entry.kind !== 'absent') result.paths.push({ path, isFolder: true, action: 'reinstall' });
    else if (decision.reinstall && now.kind === 'absent')
      result.paths.push({ path, isFolder: true, action: 'reinstall' });
    return entry.kind === 'absent';
  }

  function replace(decision: Decision): Entry {
    if (changesPath(decision)) result.edits.push([decision.path, decision.want]);
    return decision.want;
  }

  function visitChildren(path: BytePath, folder: Entry): Set<string> {
    const paths = [...(children.get(path) ?? [])].sort();
    return new Set(paths.filter(child => visit(child, trees.child(folder, nameOf(child)))).map(nameOf));
  }

  function inFolder(decision: Decision, now: FolderEntry): Entry {
    const { path, want } = decision;
    if (want.kind === 'folder') {
      // The folders above a root are only a way there, and their modes are not ours.
      const entry =
        want.mode !== now.mode && isListed(now) ? replace({ ...decision, want: { ...now, mode: want.mode } }) : now;
      visitChildren(path, now);
      return entry;
    }
    const mark = result.edits.length;
    const gone = visitChildren(path, now);
    const { rest, entries } = trees.read(now.hash);
    const left = [...entries].filter(([name, spec]) => !gone.has(name) && spec !== ABSENT_SPEC);
    const isEmptied = left.every(([name]) => isDisposable(`${path}/${name}`));
    const holdsMoved = want.kind !== 'absent' && below(path).some(({ movesTo }) => movesTo);
    const isKnown = rest === ABSENT_SPEC || (rest === OUTSIDE_SPEC && entries.size > 0);
    if (isEmptied && isKnown && !holdsMoved) {
      const unsaved = left
        .map(([name, spec]) => [`${path}/${name}`, fromSpec(spec)] as const)
        .filter(([inner, entry]) => unknownIn(trees, inner, entry));
      if (!unsaved.some(([inner]) => unsavable.has(inner))) {
        result.unsaved.push(...unsaved.map(([inner]) => inner));
        const names = new Set(left.map(([name]) => `${path}/${name}`));
        if (names.size > 0) result.paths = result.paths.filter(one => !names.has(one.path));
        result.edits.length = mark;
        return replace(decision);
      }
    }
    if (want.kind !== 'absent') decision.gap = 'blocked';
    return now;
  }

  function isDisposable(path: BytePath): boolean {
    const isNeeded = (inner: Decision): boolean => inner.want.kind !== 'absent' && inner.why !== undefined;
    return (
      decisions.get(path)?.disposable === true &&
      (isCache(decisions.get(path)!.edits[0]!.after) || !below(path).some(isNeeded))
    );
  }

  function toFolder(decision: Decision): Entry {
    const { path, now, want, edits } = decision;
    const earlier = [want, ...edits.map(({ before }) => before)].find(entry => entry.kind === 'folder');
    const isPassage = earlier !== undefined && !isListed(earlier);
    if (now.kind !== 'absent' && (want.kind !== 'folder' || isPassage) && !(want.kind === 'absent' && !isPassage)) {
      if (decision.unsaved) return now;
      [decision.gap, decision.quiet] = ['blocked', true];
      for (const { movesFrom } of below(path)) if (movesFrom) result.unsaved.push(movesFrom);
      return now;
    }
    const rest = isPassage ? OUTSIDE_SPEC : ABSENT_SPEC;
    const entry = { ...(earlier ?? NEW_FOLDER), hash: trees.write(rest, [], () => rest) };
    result.edits.push([path, entry]);
    decision.quiet ||= isInGitFolder(path);
    visitChildren(path, ABSENT);
    return entry;
  }

  visitChildren('', topOf(situation.now));
  return result;
}

function childrenOf(decisions: Decisions): Map<BytePath, Set<BytePath>> {
  const children = new Map<BytePath, Set<BytePath>>();
  for (let path of decisions.keys()) {
    for (let isNew = true; isNew && path !== ''; path = parentOf(path)) {
      const known = children.get(parentOf(path));
      if (known) known.add(path);
      else children.set(parentOf(path), new Set([path]));
      isNew = !known;
    }
  }
  return children;
}

const isCache = (entry: Entry): boolean => entry.kind === 'unknown' && entry.reason === 'cache';
const isFolderLike = (entry: Entry | undefined): boolean =>
  entry?.kind === 'folder' || (entry?.kind === 'unknown' && entry.stamp?.[0] === 'd');
