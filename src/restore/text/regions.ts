import type { Edit } from './edits.js';
import { isSameLine, lacksFinalNewline, lineAt, sliceLines, type Lines } from './lines.js';

// How far two edits that touch are searched for a line that both add.
const NEARBY_LINES = 1000;

/** One of the two texts that came from the base. */
export interface Side {
  lines: Lines;
  edits: Edit[];
}

/** Lines of the base, with what each side that changed them has in their place. */
export interface Region {
  start: number;
  end: number;
  mine: Buffer | undefined;
  theirs: Buffer | undefined;
}

/** An edit, and all the lines of the base where it may really have been made. */
interface Claim {
  side: Side;
  edit: Edit;
  start: number;
  end: number;
}

/** In order. Edits that overlap share a region. Those that merely touch do not, unless their order is in doubt. */
export function* changedRegions(base: Lines, mine: Side, theirs: Side): Generator<Region> {
  const claims = [...claimsOf(base, mine), ...claimsOf(base, theirs)];
  claims.sort((a, b) => a.start - b.start || a.end - b.end);
  for (let next = 0; next < claims.length;) {
    const group = [claims[next++]!];
    const { start } = group[0]!;
    let { end } = group[0]!;
    for (; next < claims.length; next++) {
      const claim = claims[next]!;
      const touching = (): Claim | undefined => group.findLast(other => other.side !== claim.side && other.end === end);
      if (claim.start > end || (claim.start === end && canFollow(touching(), claim))) break;
      group.push(claim);
      end = Math.max(end, claim.end);
    }
    const textOf = (side: Side): Buffer | undefined => {
      const first = group.find(claim => claim.side === side)?.edit;
      const last = group.findLast(claim => claim.side === side)?.edit;
      if (!first || !last) return undefined;
      return sliceLines(side.lines, first.newStart - (first.oldStart - start), last.newEnd + (end - last.oldEnd));
    };
    yield { start, end, mine: textOf(mine), theirs: textOf(theirs) };
  }
}

/** Among repeated lines, a diff cannot tell which were added or removed, so such an edit claims them all. */
function claimsOf(base: Lines, side: Side): Claim[] {
  let floor = 0;
  return side.edits.map((edit, i) => {
    const { oldStart, oldEnd, newStart, newEnd } = edit;
    let [up, down] = [0, 0];
    if (isInsertion(edit) || newStart === newEnd) {
      const [lines, from, to] = isInsertion(edit) ? [side.lines, newStart, newEnd] : [base, oldStart, oldEnd];
      const ceiling = side.edits[i + 1]?.oldStart ?? base.count;
      while (oldStart - up > floor && isSameLine(lines, from - up - 1, lines, to - up - 1)) up++;
      while (oldEnd + down < ceiling && isSameLine(lines, from + down, lines, to + down)) down++;
    }
    floor = oldEnd + down;
    return { side, edit, start: oldStart - up, end: floor };
  });
}

const isInsertion = (edit: Edit): boolean => edit.oldStart === edit.oldEnd;

function canFollow(first: Claim | undefined, second: Claim): boolean {
  if (!first) return true;
  if (isInsertion(first.edit) && isInsertion(second.edit)) return false;
  // Two lines would become one.
  if (lacksFinalNewline(sliceLines(first.side.lines, first.edit.newStart, first.edit.newEnd))) return false;
  return !addTheSameLine(first, second);
}

/** Then both may have made one change, which would come out twice. */
function addTheSameLine(first: Claim, second: Claim): boolean {
  const added = ({ side, edit }: Claim, from: number, to: number): string[] => {
    const lines: string[] = [];
    for (let at = Math.max(from, edit.newStart); at < Math.min(to, edit.newEnd); at++)
      lines.push(lineAt(side.lines, at).trim());
    return lines;
  };
  const above = new Set(added(first, first.edit.newEnd - NEARBY_LINES, Infinity));
  return added(second, 0, second.edit.newStart + NEARBY_LINES).some(line => line !== '' && above.has(line));
}
