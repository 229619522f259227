import {
  ABSENT,
  ABSENT_SPEC,
  isSaved,
  OUTSIDE_SPEC,
  type Entry,
  type FolderEntry,
  type Reason,
  type UnknownEntry,
} from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import { isWithin, nameOf, type BytePath } from '../base/paths.js';
import { topOf, type Change, type Trees } from '../store/trees.js';
import type { Author } from '../history/authorship.js';
import { BY_DESIGN, isGitName } from '../scan/scope.js';

export type Obstacle = Reason | 'blocked' | 'changed-meanwhile';

export type PlannedPath = { path: BytePath; isFolder: boolean } & (
  | { action: 'restore' | 'remove' | 'keep'; author?: Author }
  /** `expected` marks what a restore never claimed to cover. */
  | { action: 'gap'; obstacle: Obstacle; expected: boolean }
);

export interface Plan {
  /** Parents first. */
  edits: [BytePath, Entry][];
  paths: PlannedPath[];
}

export interface Choices {
  /** Also restore what others changed. */
  all?: boolean;
  only?: BytePath[];
  /** The user's word on single paths: restore it, or keep it. */
  ticks?: Record<BytePath, boolean>;
}

export interface Facts {
  /** Without it, every change is restored. */
  authorOf?: (path: BytePath) => Author;
  ignores(path: BytePath, isFolder: boolean): boolean;
  /** Whether a path that the target did not save is still what it was then. */
  isUnchanged(path: BytePath, then: UnknownEntry): boolean;
  /** The tree of a folder that holds nothing, or of one that was never listed. */
  emptyTree(rest: string): Hash;
}

/** Decides what a restore does. Only absence in the target licenses a delete, and the unknown is never touched. */
export function planRestore(
  trees: Trees,
  now: Hash,
  target: Hash,
  facts: Facts,
  { all, only, ticks = {} }: Choices,
): Plan {
  const plan: Plan = { edits: [], paths: [] };
  const isSelected = (path: BytePath): boolean => only?.some(chosen => isWithin(path, chosen)) ?? true;
  const leadsToSelected = (path: BytePath): boolean => only?.some(chosen => isWithin(chosen, path)) ?? true;
  const isListed = (folder: FolderEntry): boolean => trees.restOf(folder.hash) !== OUTSIDE_SPEC;

  function isWanted(path: BytePath): boolean {
    const author = facts.authorOf?.(path) ?? 'turns';
    return ticks[path] ?? (all === true || author === 'turns' || author === 'both');
  }

  function report(action: 'restore' | 'remove' | 'keep', { path, before, after }: Change): void {
    const isFolder = (after.kind === 'absent' ? before : after).kind === 'folder';
    plan.paths.push({ path, isFolder, action, author: facts.authorOf?.(path) });
  }

  function reportGap({ path, before, after }: Change, obstacle: Obstacle, expected = false): void {
    plan.paths.push({
      path,
      isFolder: before.kind === 'folder' || after.kind === 'folder',
      action: 'gap',
      obstacle,
      expected,
    });
  }

  /** True if the path ends up absent. */
  function visit(change: Change): boolean {
    const { path, before, after } = change;
    const untouched = before.kind === 'absent';
    if ((!isSelected(path) && !leadsToSelected(path)) || ['', '.', '..'].includes(nameOf(path))) return untouched;
    if (before.kind === 'unknown' || after.kind === 'unknown') {
      visitUnknown(change);
      return untouched;
    }
    if (isGitName(nameOf(path)) || facts.ignores(path, (after.kind === 'absent' ? before : after).kind === 'folder'))
      return untouched;
    if (after.kind === 'folder') return toFolder(change, after);
    if (before.kind === 'folder') return fromFolder(change, before);
    return replace(change);
  }

  function replace(change: Change, quiet = false): boolean {
    const wanted = isWanted(change.path);
    if (!quiet) report(wanted ? (change.after.kind === 'absent' ? 'remove' : 'restore') : 'keep', change);
    if (wanted) plan.edits.push([change.path, change.after]);
    return (wanted ? change.after : change.before).kind === 'absent';
  }

  function toFolder(change: Change, folder: FolderEntry): boolean {
    const { path, before } = change;
    const children = trees.compare(change);
    if (before.kind === 'folder') {
      // The folders above a root are only a way there, and their modes are not ours.
      if (before.mode !== folder.mode && isListed(folder) && isSelected(path))
        replace({ ...change, after: { ...before, mode: folder.mode } });
      children.forEach(visit);
      return false;
    }
    if (before.kind !== 'absent' && !(isListed(folder) && isWanted(path))) {
      if (isListed(folder)) report('keep', change);
      else reportGap(change, 'blocked');
      return false;
    }
    const mark = { edits: plan.edits.length, paths: plan.paths.length };
    plan.edits.push([path, { ...folder, hash: facts.emptyTree(isListed(folder) ? ABSENT_SPEC : OUTSIDE_SPEC) }]);
    children.forEach(visit);
    const needed =
      plan.edits.length > mark.edits + 1 || (isWanted(path) && isSelected(path)) || before.kind !== 'absent';
    if (plan.paths.length === mark.paths && isSelected(path)) report(needed ? 'restore' : 'keep', change);
    if (!needed) plan.edits.length = mark.edits;
    return !needed;
  }

  function fromFolder(change: Change, folder: FolderEntry): boolean {
    const { path, after } = change;
    if (after.kind === 'absent' && !isListed(folder) && trees.read(folder.hash).entries.size === 0) return false;
    const mark = { edits: plan.edits.length, paths: plan.paths.length };
    const emptied = trees
      .compare(change)
      .map(child => visit({ ...child, after: ABSENT }))
      .every(Boolean);
    if (emptied && isSelected(path) && [ABSENT_SPEC, OUTSIDE_SPEC].includes(trees.restOf(folder.hash))) {
      return replace(change, after.kind === 'absent' && plan.paths.length > mark.paths);
    }
    if (after.kind !== 'absent' && isSelected(path)) {
      if (isWanted(path)) reportGap(change, 'blocked');
      else report('keep', change);
    }
    return false;
  }

  function visitUnknown(change: Change): void {
    const { path, before, after } = change;
    const reasons = [after, before].flatMap(entry => (entry.kind === 'unknown' ? [entry.reason] : []));
    const reason = reasons[0]!;
    if (reasons.includes('ignored') || !isSelected(path) || facts.ignores(path, after.kind === 'folder')) return;
    if (isSaved(after)) return reportGap(change, reason === 'outside' ? 'blocked' : reason);
    if (reasons.includes('outside') || reasons.includes('codex-home')) return;
    if (after.kind === 'unknown' && facts.isUnchanged(path, after)) return;
    // Tools leave caches behind all the time, and nothing is lost by their staying.
    if (reason === 'dependency' && after.kind === 'absent') return;
    if (!BY_DESIGN.has(reason) || only?.includes(path)) return reportGap(change, reason);
    if (!facts.authorOf) return reportGap(change, reason, true);
    if (facts.authorOf(path) !== 'outside') reportGap(change, reason);
  }

  trees.compare({ path: '', before: topOf(now), after: topOf(target) }).forEach(visit);
  return plan;
}
