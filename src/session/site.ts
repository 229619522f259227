import { toBytePath } from '../base/paths.js';
import { launchRoots, type Launch } from '../codex/launch.js';
import { deniedBy, deniedByConfig } from '../codex/permissions.js';
import type { Rollout } from '../codex/rollout.js';
import type { Place } from '../engine/api.js';

/** A place, with the conversation whose turns run there. */
export interface Site {
  place: Place;
  /** None before a new conversation's first turn. */
  thread?: string;
  /** The conversation that its snapshots last as long as. For a side chat, the one that it was opened from. */
  keptBy?: string;
}

/** Native paths. `denied` is what the settings forbid the agent to read. */
export interface LaunchPlace {
  roots: string[];
  denied: string[];
}

export function launchPlace(launch: Launch): LaunchPlace {
  const roots = launchRoots(launch);
  return { roots, denied: deniedByConfig(launch.config, roots) };
}

/** Where a conversation works now, with all its turns. `denied` adds to what its own permissions deny. */
export function placeOf(rollout: Rollout, denied: string[] = []): Required<Place> {
  const { id, roots, folders, transcript } = rollout;
  return {
    roots: roots.map(toBytePath),
    conversation: { thread: id, turns: transcript.turns.map(turn => turn.id), folders: folders.map(toBytePath) },
    denied: [...new Set([...denied, ...deniedBy(transcript.settings.permission_profile, roots)])],
  };
}
