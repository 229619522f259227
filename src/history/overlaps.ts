import { overlap, type BytePath } from '../base/paths.js';
import type { Snapshot } from '../store/records.js';
import type { Change } from '../store/trees.js';
import { isMoment, turnIdOf, type Ledger } from './ledger.js';
import { spansOf, type Present, type Span } from './spans.js';
import type { Author, Neighbours, TreeReader } from './trails.js';

/**
 * Conversations that work at once in one folder each see the other's changes. A path that only one of them named in
 * a tool call is that one's; for the rest the user has to be asked. The other's restores are the other's changes.
 */
export function neighboursOf(
  trees: TreeReader,
  ledger: Ledger,
  others: Snapshot[],
  since: number,
  present?: Present,
): Neighbours {
  const recent = others.filter(({ time }) => time >= since);
  const running = ledger.unfinished().filter(last => others.includes(last));
  const turns = new Set([...recent, ...running].filter(isMoment).map(turnIdOf));
  const windows = [...turns]
    .flatMap(id => {
      const { moments = [], after } = ledger.turn(id) ?? {};
      return spansOf(ledger, moments, after ? undefined : present);
    })
    .filter(span => span.by === 'turn');
  const restores = recent.filter(snapshot => ledger.restoreAfter(snapshot));

  const changed = new Map<Span, Set<BytePath>>();
  const changes = (window: Span, path: BytePath): boolean => {
    return changed
      .getOrInsertComputed(window, () => new Set(trees.diff(window.from, window.to).map(one => one.path)))
      .has(path);
  };
  const names = ({ named = [] }: Span, path: BytePath): boolean => overlap(named, [path]);
  return {
    restoresIn: ({ start, end }): Change[] =>
      restores
        .filter(({ time }) => time >= start && time <= end)
        .flatMap(safety => trees.diff(safety.tree, ledger.treeAfter(safety))),
    authorIn(span): (path: BytePath) => Author {
      const during = windows.filter(({ start, end }) => start < span.end && span.start < end);
      return path => {
        const rivals = during.filter(window => changes(window, path));
        if (rivals.length === 0) return span.by;
        const [us, them] = [names(span, path), rivals.some(window => names(window, path))];
        if (us === them) return 'overlap';
        return us ? span.by : 'user';
      };
    },
  };
}
