import { nameOf, parentOf, type BytePath } from '../base/paths.js';
import { isInGitFolder } from '../scan/scope.js';
import {
  ABSENT,
  ABSENT_SPEC,
  fromSpec,
  isContent,
  OUTSIDE_SPEC,
  type Entry,
  type FolderEntry,
} from '../store/entry.js';
import type { Rename } from '../store/records.js';
import { topOf } from '../store/trees.js';
import { changesPath, untouched, type Decision, type Decisions, type Situation } from './decision.js';
import type { PlannedPath } from './plan.js';
import { isCache, plannedPathsOf } from './planned-paths.js';
import { unknownIn } from './unknowns.js';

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
  const arranger = new Arranger(situation, decisions);
  arranger.visitChildren('', topOf(situation.now));
  return arranger.result;
}

class Arranger {
  readonly result: Arrangement = { edits: [], paths: [], renames: [], unsaved: [] };
  private readonly children: Map<BytePath, Set<BytePath>>;

  constructor(
    private readonly situation: Situation,
    private readonly decisions: Decisions,
  ) {
    this.children = childrenOf(decisions);
  }

  /** Gives the names that end up absent. */
  visitChildren(path: BytePath, folder: Entry): Set<string> {
    const gone = new Set<string>();
    for (const child of [...(this.children.get(path) ?? [])].sort()) {
      const outcome = this.visit(child, this.situation.trees.child(folder, nameOf(child)));
      if (outcome.kind === 'absent') gone.add(nameOf(child));
    }
    return gone;
  }

  /** Gives what the path ends up as, like the methods that it calls. */
  private visit(path: BytePath, now: Entry): Entry {
    const { result } = this;
    const decision = this.decisions.get(path) ?? untouched(path, now);
    if (decision.unsaved) result.unsaved.push(path);
    if (decision.movesFrom) result.renames.push({ from: decision.movesFrom, to: path });
    const listedBefore = result.paths.length;
    const outcome = this.place(decision, now);
    const listsContents = result.paths.length > listedBefore;
    result.paths.push(...plannedPathsOf(this.situation, decision, outcome, listsContents));
    return outcome;
  }

  private place(decision: Decision, now: Entry): Entry {
    const { path, want, whole, movesTo } = decision;
    if (whole || movesTo) return this.replace(decision);
    if (now.kind === 'folder')
      return want.kind === 'folder' ? this.keepFolder(decision, now, want.mode) : this.removeFolder(decision, now);
    const below = this.below(path);
    if (want.kind === 'folder' || below.some(isWritten)) return this.makeFolder(decision);
    // The folder is gone and stays so, but what the changes did in it is still to be told.
    for (const inner of below.filter(({ taken, gap }) => taken.length > 0 || gap))
      this.result.paths.push(...plannedPathsOf(this.situation, inner, inner.now, false));
    return this.replace(decision);
  }

  private replace(decision: Decision): Entry {
    if (changesPath(decision)) this.result.edits.push([decision.path, decision.want]);
    return decision.want;
  }

  private keepFolder(decision: Decision, now: FolderEntry, mode: number): Entry {
    const outcome = this.isPassage(now) ? now : this.replace({ ...decision, want: { ...now, mode } });
    this.visitChildren(decision.path, now);
    return outcome;
  }

  private removeFolder(decision: Decision, now: FolderEntry): Entry {
    const { result } = this;
    const { trees } = this.situation;
    const { path, want } = decision;
    const editsBefore = result.edits.length;
    const listedBefore = result.paths.length;
    const gone = this.visitChildren(path, now);
    const staying = [...trees.read(now.hash).entries].filter(([name, spec]) => !gone.has(name) && spec !== ABSENT_SPEC);
    const leftovers = new Map(staying.map(([name, spec]) => [`${path}/${name}`, fromSpec(spec)]));
    if (!this.canRemove(decision, now, leftovers)) {
      if (want.kind !== 'absent') decision.gap = 'blocked';
      return now;
    }
    for (const [inner, entry] of leftovers) if (unknownIn(trees, inner, entry)) result.unsaved.push(inner);
    for (const planned of result.paths.splice(listedBefore))
      if (!leftovers.has(planned.path)) result.paths.push(planned);
    // The folder's own edit stands for all that it held.
    result.edits.length = editsBefore;
    return this.replace(decision);
  }

  private canRemove({ path, want }: Decision, now: FolderEntry, leftovers: Map<BytePath, Entry>): boolean {
    const { trees, unsavable } = this.situation;
    const { rest, entries } = trees.read(now.hash);
    const below = this.below(path);
    const isKnown = rest === ABSENT_SPEC || (rest === OUTSIDE_SPEC && entries.size > 0);
    // A file cannot take the place of a folder that something is still to be moved out of.
    const holdsMoved = want.kind !== 'absent' && below.some(({ movesTo }) => movesTo);
    const canGo = ([inner, entry]: [BytePath, Entry]): boolean =>
      this.isDisposable(inner) && !(unsavable.has(inner) && unknownIn(trees, inner, entry));
    return isKnown && !holdsMoved && !below.some(isWritten) && [...leftovers].every(canGo);
  }

  private isDisposable(path: BytePath): boolean {
    const decision = this.decisions.get(path);
    if (!decision?.disposable) return false;
    const isNeeded = ({ want, why }: Decision): boolean => want.kind !== 'absent' && why !== undefined;
    return isCache(decision.edits[0]!.after) || !this.below(path).some(isNeeded);
  }

  private makeFolder(decision: Decision): Entry {
    const { path, now, want, edits } = decision;
    const earlier = [want, ...edits.map(({ before }) => before)].find(entry => entry.kind === 'folder');
    const isPassage = earlier !== undefined && this.isPassage(earlier);
    const givesWay = !isPassage && (want.kind === 'folder' || want.kind === 'absent');
    if (now.kind !== 'absent' && !givesWay) return this.block(decision);
    // A file that once had the name cannot come back as well.
    if (isContent(want)) decision.gap = 'blocked';
    const rest = isPassage ? OUTSIDE_SPEC : ABSENT_SPEC;
    const folder = { ...(earlier ?? NEW_FOLDER), hash: this.situation.trees.write(rest, [], () => rest) };
    this.result.edits.push([path, folder]);
    decision.quiet ||= isInGitFolder(path);
    this.visitChildren(path, ABSENT);
    return folder;
  }

  /** A file stays where a folder is needed, so nothing below it comes back. */
  private block(decision: Decision): Entry {
    if (!decision.unsaved) Object.assign(decision, { gap: 'blocked', quiet: true });
    return decision.now;
  }

  /** The folders above a root are only a way there: they were never listed, and their modes are not ours. */
  private isPassage(folder: FolderEntry): boolean {
    return this.situation.trees.restOf(folder.hash) === OUTSIDE_SPEC;
  }

  private below(path: BytePath): Decision[] {
    const children = [...(this.children.get(path) ?? [])];
    return children.flatMap(child => [this.decisions.get(child) ?? [], this.below(child)].flat());
  }
}

const isWritten = (decision: Decision): boolean => changesPath(decision) && decision.want.kind !== 'absent';

/** The decided paths as a tree, with the folders that lead to them. */
function childrenOf(decisions: Decisions): Map<BytePath, Set<BytePath>> {
  const children = new Map<BytePath, Set<BytePath>>();
  const link = (path: BytePath): void => {
    if (path === '') return;
    const parent = parentOf(path);
    if (!children.has(parent)) link(parent);
    children.getOrInsertComputed(parent, () => new Set()).add(path);
  };
  for (const path of decisions.keys()) link(path);
  return children;
}
