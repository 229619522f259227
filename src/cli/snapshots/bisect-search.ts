export type Verdict = 'passes' | 'fails' | 'skipped';

/**
 * The states among `total` that may be the first to fail: one, unless skips hide it. `total` itself stands for none.
 * Neither end is tried unless the search gets there, so N states take the logarithm of N + 1 runs.
 */
export async function firstFailing(
  total: number,
  judge: (index: number, runsLeft: number) => Promise<Verdict>,
): Promise<number[]> {
  let [low, high] = [0, total];
  const skipped = new Set<number>();
  for (;;) {
    const range = Array.from({ length: high - low }, (_, i) => low + i);
    const open = range.filter(index => !skipped.has(index));
    if (open.length === 0) return [...range, high];
    const middle = open[open.length >> 1]!;
    const verdict = await judge(middle, Math.ceil(Math.log2(open.length + 1)));
    if (verdict === 'passes') low = middle + 1;
    else if (verdict === 'fails') high = middle;
    else skipped.add(middle);
  }
}
