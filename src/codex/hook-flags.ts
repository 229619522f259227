import { createHash } from 'node:crypto';
import { CodexrError } from '../base/errors.js';
import { AppServer } from './app-server.js';
import { isTable, override, setting, type Table } from './config.js';
import type { Codex } from './locate.js';

const EVENTS = { UserPromptSubmit: 'user_prompt_submit', PreToolUse: 'pre_tool_use' };
// Codex goes on when a hook times out, and ours may be waiting for the user's answer.
const TIMEOUT_SECONDS = 30 * 24 * 60 * 60;
const PROBE_TIMEOUT_MS = 5000;

/** Codex runs a hook only if its key is listed with the hash of its definition. */
export type Trust = Record<string, string>;

/** Our hooks, after any that the user passed with `-c` and that ours would otherwise replace. */
export function hookFlags(command: string, overrides: Table, trust?: Trust): string[] {
  const hook = { hooks: [{ type: 'command', command, timeout: TIMEOUT_SECONDS }] };
  const flags = Object.keys(EVENTS).flatMap(event =>
    override(`hooks.${event}`, [...usersHooks(overrides, event), hook]),
  );
  if (!trust) return flags;
  const usersState = setting(overrides, 'hooks', 'state');
  const state = Object.fromEntries(
    Object.entries(trust).map(([key, hash]) => [key, { trusted_hash: hash, enabled: true }]),
  );
  return [...flags, ...override('hooks.state', { ...(isTable(usersState) ? usersState : {}), ...state })];
}

/** What Codex would answer, without the start of an app-server to ask it. */
export function predictTrust(command: string, overrides: Table): Trust {
  const entries = Object.entries(EVENTS).map(([event, name]) => {
    const definition = JSON.stringify({
      event_name: name,
      hooks: [{ async: false, command, timeout: TIMEOUT_SECONDS, type: 'command' }],
    });
    const key = `/<session-flags>/config.toml:${name}:${usersHooks(overrides, event).length}:0`;
    return [key, `sha256:${createHash('sha256').update(definition).digest('hex')}`] as const;
  });
  return Object.fromEntries(entries);
}

export async function askTrust(codex: Codex, command: string, overrides: Table): Promise<Trust> {
  const server = new AppServer(codex, hookFlags(command, overrides), PROBE_TIMEOUT_MS);
  try {
    type Listing = { data?: { hooks: { command?: string; key: string; currentHash?: string }[] }[] };
    const { data } = await server.call<Listing>('hooks/list', { cwds: [process.cwd()] });
    const ours = (data?.[0]?.hooks ?? []).filter(hook => hook.command === command && hook.currentHash);
    if (ours.length !== Object.keys(EVENTS).length)
      throw new CodexrError('codex-unsupported', 'Codex does not accept hooks from its command line');
    return Object.fromEntries(ours.map(hook => [hook.key, hook.currentHash!]));
  } finally {
    server.close();
  }
}

function usersHooks(overrides: Table, event: string): unknown[] {
  const hooks = setting(overrides, 'hooks', event);
  return Array.isArray(hooks) ? hooks : [];
}
