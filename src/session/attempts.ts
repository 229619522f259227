import { listRollouts, type RolloutFile } from '../codex/rollout-files.js';
import { Rollout } from '../codex/rollout.js';
import type { Turn } from '../codex/transcript.js';
import type { Branch } from '../engine/api.js';

/** A branch that Codex still has. */
export interface Attempt {
  id: string;
  /** The nearest of its ancestors that Codex still has. */
  parent?: string;
  /** When it was last worked on. */
  time: number;
  /** How many prompts come before `turns`. */
  shared: number;
  /** Those that tell it from the others, oldest first. */
  turns: Turn[];
}

/** `branches` come oldest first. What they have in common is not read again. */
export async function attemptsOf(home: string, branches: Branch[], shown: Rollout): Promise<Attempt[]> {
  const latestLast = listRollouts(home).sort((a, b) => a.id.localeCompare(b.id));
  const files = new Map(latestLast.map(file => [file.thread, file]));
  const histories = new Map<string | undefined, Turn[]>();
  const nearest = new Map<string | undefined, string | undefined>();
  const found: (Pick<Attempt, 'id' | 'parent' | 'time'> & { inherited: number })[] = [];
  for (const { id, parent, beforeTurn, time, left } of branches) {
    const [file, base] = [files.get(id), histories.get(parent)];
    const cut = base?.findIndex(turn => turn.id === beforeTurn) ?? -1;
    const inherited = cut < 0 ? undefined : base!.slice(0, cut);
    const history = id === shown.id ? shown.transcript.turns : file && (await historyIn(home, file, shown, inherited));
    nearest.set(id, history ? id : nearest.get(parent));
    if (!history) continue;
    histories.set(id, history);
    const older = parent ? history.findLastIndex(turn => turn.time < time) + 1 : 0;
    const worked = left?.time ?? Math.max(time, history.at(-1)?.time ?? 0);
    found.push({ id, parent: nearest.get(parent), time: worked, inherited: older });
  }
  const trunk = found.reduce((least, one) => (one.parent ? Math.min(least, one.inherited) : least), Infinity);
  return found.map(({ inherited, ...attempt }) => {
    const history = histories.get(attempt.id)!;
    const start = attempt.parent || trunk === Infinity ? inherited : trunk;
    return {
      ...attempt,
      shared: history.slice(0, start).filter(turn => turn.prompt).length,
      turns: history.slice(start),
    };
  });
}

async function historyIn(
  home: string,
  file: RolloutFile,
  shown: Rollout,
  inherited: Turn[] | undefined,
): Promise<Turn[] | undefined> {
  const known = await shown.turnsOfBase(file.path);
  if (known) return known;
  // After an Esc-Esc, some of the thread's own turns lie in its earlier file.
  const withHistory = !inherited || file.id !== file.thread;
  const rollout = await Rollout.open(home, file.path, { withHistory });
  rollout?.close();
  const turns = rollout?.transcript.turns;
  return turns && (withHistory ? turns : [...inherited, ...turns.slice(rollout.inherited)]);
}
