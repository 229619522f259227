import type { BytePath } from '../base/paths.js';
import { POLICIES } from '../scan/reasons.js';
import { isGitPath } from '../scan/scope.js';
import { isContent, type Entry } from '../store/entry.js';
import type { Change } from '../store/trees.js';
import type { Ledger, Turn } from './ledger.js';
import { spansOf } from './spans.js';
import { isSame, trailsOf, type Edit, type Neighbours, type TreeReader } from './trails.js';

/** What one turn's commands did to a path, from their first edit to their last. */
export interface TurnChange extends Change {
  /** Where the same content was until the turn moved it. That path has no change of its own. */
  from?: BytePath;
  /** Those of the user's that came in between are among them. */
  edits: Edit[];
}

const isWorthAWord = (entry: Entry): boolean =>
  isContent(entry) || (entry.kind === 'unknown' && POLICIES[entry.reason].change !== 'nothing');

/** The files that a turn changed, saved or not. Every summary, diff and undo of a turn starts from these. */
export function changesOf(trees: TreeReader, ledger: Ledger, turn: Turn, neighbours?: Neighbours): TurnChange[] {
  const changes: TurnChange[] = [];
  for (const [path, all] of trailsOf(trees, spansOf(ledger, turn.moments), neighbours)) {
    const isOwn = (edit: Edit): boolean => edit.by === 'turn';
    const edits = all.slice(all.findIndex(isOwn), all.findLastIndex(isOwn) + 1);
    if (edits.length === 0) continue;
    const [{ before }, { after }] = [edits[0]!, edits.at(-1)!];
    const isLostRepository = isGitPath(path) && before.kind === 'folder' && after.kind === 'absent';
    if (!isSame(path, before, after) && (isWorthAWord(before) || isWorthAWord(after) || isLostRepository))
      changes.push({ path, before, after, edits });
  }
  return withMoves(changes);
}

/** Pairs each new file with a vanished one of the same content, or the same stamp. */
export function withMoves<T extends Change & { from?: BytePath }>(changes: T[]): T[] {
  const identityOf = (entry: Entry): string | undefined => {
    if (entry.kind === 'unknown') return entry.stamp;
    return entry.kind === 'file' && entry.size > 0 ? entry.hash : undefined;
  };
  const vanished = new Map<string | undefined, T[]>();
  for (const change of changes.toReversed()) {
    const identity = change.after.kind === 'absent' && identityOf(change.before);
    if (!identity) continue;
    vanished.getOrInsert(identity, []).push(change);
  }
  const sources = new Set<T>();
  const paired = changes.map(change => {
    const source = change.before.kind === 'absent' && vanished.get(identityOf(change.after))?.pop();
    if (!source) return change;
    sources.add(source);
    return { ...change, before: source.before, from: source.path };
  });
  return paired.filter(change => !sources.has(change));
}
