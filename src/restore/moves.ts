import { parentOf, type BytePath } from '../base/paths.js';
import type { Span } from '../history/spans.js';
import { isGitPath } from '../scan/scope.js';
import { inodeIn, isBornBefore } from '../scan/stat.js';
import { isContent, isSaved, toSpec, type Entry } from '../store/entry.js';
import type { Arrival } from '../store/records.js';
import { topOf } from '../store/trees.js';
import { changesPath, keep, type Decision, type Decisions, type Situation } from './decide.js';

/** Moves back what cannot be written from the store, and keeps what came from nowhere that the store knows. */
export function settleMoves(situation: Situation, decisions: Decisions): void {
  const origins = new Origins(situation, decisions);
  const all = [...decisions.values()];
  const restores = new Set(all.flatMap(({ taken }) => taken.flatMap(({ span }) => span.restore ?? [])));
  for (const { from, to } of [...restores].flatMap(({ renames = [] }) => renames))
    moveBack(decisions.get(to), decisions.get(from));
  for (const decision of all.filter(({ path, now }) => isGitPath(path) && now.kind === 'folder'))
    moveBack(decision, decisions.get(origins.of(decision)?.from ?? ''));

  const lost = all.filter(({ lost, now, movesFrom }) => lost?.stamp && !movesFrom && now.kind !== 'unknown');
  const byInode = new Map<number, { decision: Decision; born: number }>();
  for (const decision of lost.length > 0 ? all : []) {
    const stat = decision.taken.length > 0 && decision.now.kind !== 'absent' && situation.facts.statOf(decision.path);
    if (stat) byInode.set(stat.inode, { decision, born: stat.born });
  }
  for (const destination of lost) {
    const { decision: source, born = Infinity } = byInode.get(inodeIn(destination.lost!.stamp!)) ?? {};
    // An inode is used again as soon as its file is deleted.
    const isSameThing = born <= destination.taken[0]!.span.start;
    if (isSameThing && source !== destination && !origins.of(destination)) moveBack(source, destination);
  }
  keepOnlyCopies(situation, decisions, origins);
}

function moveBack(source: Decision | undefined, destination: Decision | undefined): void {
  if (!source?.taken.length || !destination?.taken.length || source.movesTo || destination.movesFrom) return;
  if (source.now.kind === 'absent' || source.taken[0]!.before.kind === 'unknown') return;
  if (destination.why === 'conflict' || !(destination.now.kind === 'absent' || isContent(destination.now))) return;
  const cleared = { gap: undefined, lost: undefined, why: undefined, reinstall: false, unsaved: false };
  // A file that had the place gets it back. A folder would have to be made before the move has freed it.
  const { before } = source.taken[0]!;
  if (before.kind === 'folder') return;
  Object.assign(source, cleared, { want: before, movesTo: destination.path, disposable: false });
  Object.assign(destination, cleared, { want: source.now, movesFrom: source.path, whole: true });
}

function keepOnlyCopies({ trees, now, choices }: Situation, decisions: Decisions, origins: Origins): void {
  const atRisk = [...decisions.values()].filter(decision => {
    const { path, want, merged, movesTo, movesFrom } = decision;
    const holdsContent = decision.now.kind !== 'absent' && (decision.now.kind !== 'folder' || isGitPath(path));
    const isLeaving = isGitPath(path) ? decision.taken[0]?.before.kind === 'absent' : changesPath(decision);
    if (!holdsContent || !isLeaving || merged || movesTo || movesFrom || identityOf(want) === identityOf(decision.now))
      return false;
    return choices.ticks?.[path] !== true && origins.isUnknown(decision);
  });
  if (atRisk.length === 0) return;
  const copies = new Set([...decisions.values()].map(({ want }) => identityOf(want)));
  const uncopied = (): Decision[] => atRisk.filter(decision => !copies.has(identityOf(decision.now)));
  if (uncopied().length > 0)
    trees.walk('', topOf(now), (path, entry) => {
      if (isContent(entry) && !decisions.has(path)) copies.add(identityOf(entry));
      return !isGitPath(path);
    });
  for (const decision of uncopied()) keep(decision, isSaved(decision.want) ? 'conflict' : 'arrived');
}

const identityOf = (entry: Entry): string => ('hash' in entry ? entry.hash : toSpec(entry));

/** Tells what is older than the change that brought it, and so was moved and not made. */
class Origins {
  private readonly windows: Span[];
  private readonly recorded = new Map<Span, Map<BytePath, Arrival>>();

  constructor(
    private readonly situation: Situation,
    private readonly decisions: Decisions,
  ) {
    const taken = [...decisions.values()].flatMap(decision => decision.taken);
    this.windows = [...new Set(taken.map(({ span }) => span))];
  }

  /** Undefined for what the changes made themselves. */
  of({ path, taken }: Decision): { from?: BytePath } | undefined {
    const { facts, exact, choices } = this.situation;
    const own = exact && choices.all ? [] : taken.filter(({ by }) => by === 'turn');
    for (const { span } of own.toReversed()) {
      const arrival = this.arrivalIn(span, path);
      if (arrival && this.predates(arrival.born, span))
        return { from: arrival.from && arrival.from + path.slice(arrival.path.length) };
    }
    const made = own.findLast(({ before }) => before.kind === 'absent');
    const born = made && facts.statOf(path)?.born;
    return born !== undefined && this.predates(born, made!.span) ? {} : undefined;
  }

  /** It came from a place that does not get it back. */
  isUnknown(decision: Decision, seen = new Set<Decision>()): boolean {
    const origin = this.of(decision);
    if (!origin) return false;
    const source = this.decisions.get(origin.from ?? '');
    if (!source || seen.has(source)) return true;
    return !isSaved(source.want) && this.isUnknown(source, seen.add(source));
  }

  private predates(born: number, span: Span): boolean {
    const isMadeIn = ({ start, end }: Span): boolean => !isBornBefore(born, start) && born <= end;
    return isBornBefore(born, span.start) && !this.windows.some(isMadeIn);
  }

  private arrivalIn(span: Span, path: BytePath): Arrival | undefined {
    if (!span.arrived?.length) return undefined;
    if (!this.recorded.has(span)) this.recorded.set(span, new Map(span.arrived.map(one => [one.path, one])));
    const arrivals = this.recorded.get(span)!;
    for (let above = path; above !== ''; above = parentOf(above)) if (arrivals.has(above)) return arrivals.get(above);
    return undefined;
  }
}
