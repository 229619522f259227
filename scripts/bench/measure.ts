import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

export const quantile = (samples: number[], q: number): number =>
  samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * q))]!;
export const median = (samples: number[]): number => quantile(samples, 0.5);

/** Lets dirty pages and fresh timestamps from the last contender pass, so that they are not charged to the next. */
export async function settle(): Promise<void> {
  execFileSync('sync');
  await sleep(50);
}

export async function timed(task: () => unknown): Promise<number> {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

/** Takes each contender once a round, in an order that rotates, and gives each one's median. */
export async function interleave<T extends { name: string }>(
  contenders: T[],
  rounds: number,
  measure: (contender: T) => Promise<number>,
  beforeRound?: () => unknown,
): Promise<Record<string, number>> {
  const samples = contenders.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    await beforeRound?.();
    for (let turn = 0; turn < contenders.length; turn++) {
      const i = (round + turn) % contenders.length;
      samples[i]!.push(await measure(contenders[i]!));
    }
  }
  return Object.fromEntries(contenders.map(({ name }, i) => [name, median(samples[i]!)]));
}

export const format = (value: number): string => value.toFixed(Math.abs(value) < 20 ? 1 : 0);

export function row(what: string, ours: number, unit: string, peers: Record<string, number | undefined> = {}): void {
  const against = Object.entries(peers).flatMap(([name, value]) =>
    value === undefined ? [] : `${name} ${format(value)}${ours > 0 ? ` (${(value / ours).toFixed(2)}x)` : ''}`,
  );
  console.log(`${what.padEnd(64)}${format(ours).padStart(8)} ${unit.padEnd(3)} ${against.join(', ')}`);
}
