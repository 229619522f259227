import { CodexrError } from '../base/errors.js';
import { currentRollout } from '../codex/rollout-files.js';
import { Rollout } from '../codex/rollout.js';
import { canonical } from '../engine/api.js';
import { count } from '../terminal/text.js';
import type { Session } from './session.js';

/** The shown conversation, if it has that many prompts. */
export async function requirePrompts({ follower }: Session, verb: string, wanted = 1): Promise<Rollout> {
  const conversation = await follower.refresh();
  const sent = conversation?.transcript.turns.filter(turn => turn.prompt).length ?? 0;
  if (!conversation || sent === 0)
    throw new CodexrError('usage', `Nothing to ${verb}: this conversation has no prompts yet`);
  if (wanted <= sent) return conversation;
  const which = verb === 'rewind' ? count(wanted, 'prompt') : `prompt ${wanted}`;
  throw new CodexrError('usage', `Cannot ${verb} ${which}: this conversation has only ${sent}`);
}

/**
 * The shown conversation. A rewind of the first prompt leaves an empty one that Codex does not list, so a new, empty
 * one stands in for that.
 */
export async function shownOrEmptied({ engine, follower, home }: Session): Promise<Rollout | undefined> {
  const current = await follower.refresh();
  if (current) return current;
  const { place } = await follower.site();
  const here = canonical(place.roots[0]!);
  const move = (await engine.redoStack(place, 'both')).find(({ from, roots }) => from && roots[0] === here);
  const file = move && currentRollout(home, move.thread!);
  const conversation = file && (await Rollout.open(home, file.path));
  conversation?.close();
  return conversation?.transcript.turns.length === 0 ? conversation : undefined;
}

export function requireTitle({ tui }: Session): void {
  if (tui.title.thread) return;
  const hint = 'Start codexr again, or use /rewind --code for the files alone.';
  throw new CodexrError(
    'codex-unsupported',
    "The conversation cannot move: Codex's title does not say which thread it shows",
    { hint },
  );
}
