// Myers' search costs the square of the differences that it crosses, so it crosses this many at a time.
const WINDOW = 512;
// About a third of a second. What is not aligned by then counts as rewritten.
const MOST_STEPS = 60_000_000;

interface Alignment {
  old: Int32Array;
  fresh: Int32Array;
  origins: Int32Array;
  stepsLeft: number;
  /** For each number of differences, how far along `old` each diagonal reaches. */
  reach: Int32Array;
}

/** What is still to be aligned. The starts move forward as it is. */
interface Range {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/**
 * For each number in `fresh`, the index of its match in `old`, or -1. The match is the longest there is for up to
 * WINDOW differences. Past that it is anchored on the numbers that each side has once. All numbers are below `kinds`.
 */
export function align(old: Int32Array, fresh: Int32Array, kinds: number): Int32Array {
  const origins = new Int32Array(fresh.length).fill(-1);
  const reach = new Int32Array(rowOf(Math.min(WINDOW, old.length + fresh.length) + 1));
  const alignment = { old, fresh, origins, reach, stepsLeft: MOST_STEPS };
  if (crossWindow(alignment, { oldStart: 0, oldEnd: old.length, newStart: 0, newEnd: fresh.length })) return origins;

  origins.fill(-1);
  let [oldStart, newStart] = [0, 0];
  const alignUpTo = (oldEnd: number, newEnd: number): void => {
    const range = { oldStart, oldEnd, newStart, newEnd };
    while (alignment.stepsLeft > 0 && !crossWindow(alignment, range));
  };
  forEachAnchor(old, fresh, kinds, (oldAt, newAt) => {
    alignUpTo(oldAt, newAt);
    origins[newAt] = oldAt;
    oldStart = oldAt + 1;
    newStart = newAt + 1;
  });
  alignUpTo(old.length, fresh.length);
  return origins;
}

const rowOf = (differences: number): number => (differences * (differences + 1)) / 2;

/** Aligns the range if it can, and says so. Otherwise it aligns as far as it got, and moves the range's start there. */
function crossWindow(alignment: Alignment, range: Range): boolean {
  const { old, fresh, origins, reach } = alignment;
  const { oldStart, newStart } = range;
  const width = range.oldEnd - oldStart;
  const height = range.newEnd - newStart;
  if (width === 0 || height === 0) return true;

  // A path has `cost` differences, of which `removals` are removals. -1 marks a path that would leave the range.
  const byRemoval = (cost: number, removals: number): number => {
    const x = removals > 0 ? reach[rowOf(cost - 1) + removals - 1]! : -1;
    return x >= 0 && x < width ? x + 1 : -1;
  };
  const byAddition = (cost: number, removals: number): number => {
    if (cost === 0) return 0;
    const x = removals < cost ? reach[rowOf(cost - 1) + removals]! : -1;
    return x + cost - 2 * removals <= height ? x : -1;
  };

  let best = { cost: 0, removals: 0, x: 0, y: 0 };
  const isDone = (): boolean => best.x === width && best.y === height;
  for (let cost = 0; cost <= WINDOW && !isDone() && alignment.stepsLeft > 0; cost++) {
    for (let removals = 0; removals <= cost && !isDone(); removals++) {
      const from = Math.max(byRemoval(cost, removals), byAddition(cost, removals));
      let x = from;
      let y = from + cost - 2 * removals;
      if (from >= 0) {
        for (; x < width && y < height && old[oldStart + x] === fresh[newStart + y]; x++) y++;
        if (x + y > best.x + best.y) best = { cost, removals, x, y };
      }
      reach[rowOf(cost) + removals] = x;
      alignment.stepsLeft -= 1 + x - from;
    }
  }

  for (let { cost, removals } = best; cost >= 0; cost--) {
    const from = Math.max(byRemoval(cost, removals), byAddition(cost, removals));
    for (let x = from; x < reach[rowOf(cost) + removals]!; x++)
      origins[newStart + x + cost - 2 * removals] = oldStart + x;
    if (from !== byAddition(cost, removals)) removals--;
  }
  range.oldStart += best.x;
  range.newStart += best.y;
  return isDone();
}

/** The longest series, in order on both sides, of numbers that each side has once: a patience sort. */
function forEachAnchor(
  old: Int32Array,
  fresh: Int32Array,
  kinds: number,
  visit: (oldAt: number, newAt: number) => void,
): void {
  const [inOld, inFresh] = [onlyPlaces(old, kinds), onlyPlaces(fresh, kinds)];
  const oldPlace = (newAt: number): number => inOld[fresh[newAt]!]! - 1;
  const piles = new Int32Array(fresh.length);
  const following = new Int32Array(fresh.length);
  let pileCount = 0;
  // Going backwards leaves links that lead forwards.
  for (let at = fresh.length - 1; at >= 0; at--) {
    if (oldPlace(at) < 0 || inFresh[fresh[at]!]! < 0) continue;
    let pile = 0;
    for (let high = pileCount; pile < high;) {
      const middle = (pile + high) >> 1;
      if (oldPlace(piles[middle]!) > oldPlace(at)) pile = middle + 1;
      else high = middle;
    }
    piles[pile] = at;
    following[at] = pile > 0 ? piles[pile - 1]! : -1;
    pileCount = Math.max(pileCount, pile + 1);
  }
  for (let at = piles[pileCount - 1] ?? -1; at >= 0; at = following[at]!) visit(oldPlace(at), at);
}

/** For each number, 1 + its index if it occurs once, 0 if never, and -1 if more often. */
function onlyPlaces(numbers: Int32Array, kinds: number): Int32Array {
  const places = new Int32Array(kinds);
  for (let at = 0; at < numbers.length; at++) places[numbers[at]!] = places[numbers[at]!] === 0 ? at + 1 : -1;
  return places;
}
