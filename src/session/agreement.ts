import { parentOf } from '../base/paths.js';
import type { Choices, Plan, PlannedPath } from '../engine/api.js';
import { describeSwitch, isActedOn, whyOf } from './wording.js';

/**
 * Asks about a plan, and gives the plan for the answer once that does nothing that the user has not seen. If the disk
 * has moved in a way that matters, it asks again. `ask` gives undefined to cancel, and `shown` if it asked nothing.
 */
export async function agreeOn(
  shown: Plan,
  plan: (choices: Choices) => Promise<Plan>,
  ask: (shown: Plan, isAgain: boolean) => Promise<Choices | 'as-shown' | undefined>,
): Promise<Plan | undefined> {
  for (let isAgain = false; ; isAgain = true) {
    const answer = await ask(shown, isAgain);
    if (answer === undefined) return undefined;
    if (answer === 'as-shown') return shown;
    const chosen = await plan(answer);
    if (isForeseen(chosen, shown)) return chosen;
    // The difference may come from the answer alone.
    const again = await plan({});
    if (JSON.stringify(again.paths) === JSON.stringify(shown.paths) && isSameBranch(again, shown)) return chosen;
    shown = again;
  }
}

function isForeseen(chosen: Plan, shown: Plan): boolean {
  const seen = new Map(shown.paths.map(planned => [planned.path, planned]));
  const seenAt = (path: string): PlannedPath | undefined =>
    seen.get(path) ?? (path ? seenAt(parentOf(path)) : undefined);
  const isKnown = (planned: PlannedPath): boolean => {
    const [before, why] = [seenAt(planned.path), whyOf(planned)];
    // One more file that stays as it is harms nobody.
    if (planned.action === 'keep' && (why === 'outside' || why === 'unticked')) return !before || !isActedOn(before);
    if (!before || !isActedOn(planned)) return before?.action === planned.action;
    return why === undefined || whyOf(before) !== undefined || before.action === 'merge';
  };
  return chosen.paths.every(isKnown) && isSameBranch(chosen, shown);
}

const isSameBranch = (a: Plan, b: Plan): boolean => describeSwitch(a).join() === describeSwitch(b).join();
