import { setTimeout as sleep } from 'node:timers/promises';
import { CodexrError } from '../base/errors.js';
import { AppServer } from './app-server.js';
import { entriesOf, merge, override, type Table } from './config.js';
import type { Codex } from './locate.js';
import { currentRollout, forksOf } from './rollout-files.js';
import { hasOwnTurns, type Rollout } from './rollout.js';
import type { Settings } from './transcript.js';

/** Otherwise a thread stays locked for a minute after the last client has left it, and cannot be archived. */
export const UNLOAD_AT_ONCE: string[] = override('thread_unload_delay_secs', 0);

// No turn ever runs in our app-server. Loading a thread there must not fire the user's hooks, or start what plugins bring.
const NO_EXTRAS = ['hooks', 'plugins', 'apps'].flatMap(feature => ['--disable', feature]);

const WRITER_PATIENCE_MS = 5000;
const WRITER_POLL_MS = 15;

/** Forks and archives conversations, through an app-server that starts on first need. */
export class Threads {
  private server: AppServer | undefined;

  /** `flags` and `profile` are the TUI's, so that both know the same providers and permissions. */
  constructor(
    private readonly codex: Codex,
    private readonly home: string,
    private readonly flags: string[] = [],
    private readonly profile: Table = {},
  ) {}

  warm(): AppServer {
    if (!this.server?.alive) this.server = new AppServer(this.codex, [...this.flags, ...UNLOAD_AT_ONCE, ...NO_EXTRAS]);
    return this.server;
  }

  /** A fork would take its settings from config.toml. It starts read-only, and is then given exactly its source's. */
  async fork(source: Rollout, beforeTurnId: string): Promise<string> {
    const server = this.warm();
    const { settings, goal, turns } = source.transcript;
    const { model, reasoning_effort: effort = null, collaboration_mode: collaboration } = settings;
    const permissions = settings.active_permission_profile?.id;
    const { thread } = await server.call<{ thread: { id: string } }>('thread/fork', {
      threadId: source.id,
      beforeTurnId,
      excludeTurns: true,
      threadSource: source.meta.thread_source,
      config: await this.quietConfig(source.roots[0]),
      model,
      modelProvider: settings.model_provider_id,
      cwd: source.roots[0],
      runtimeWorkspaceRoots: source.roots,
      approvalPolicy: settings.approval_policy,
      approvalsReviewer: settings.approvals_reviewer,
      deferGoalContinuation: goal !== undefined && goal.afterTurns < turns.findIndex(turn => turn.id === beforeTurnId),
      ...(permissions ? { permissions } : { sandbox: 'read-only' }),
    });
    try {
      await server.call('thread/settings/update', {
        threadId: thread.id,
        effort,
        serviceTier: settings.service_tier === 'default' ? undefined : settings.service_tier,
        sandboxPolicy: permissions ? undefined : sandboxPolicyOf(settings, source.roots[0]!),
        collaborationMode:
          collaboration && model
            ? { mode: collaboration.mode, settings: { model, reasoning_effort: effort, developer_instructions: null } }
            : undefined,
      });
    } finally {
      await server.release(thread.id);
    }
    return thread.id;
  }

  /** Codex refuses while a writer still holds the thread, which the TUI does for a moment after leaving it. */
  async archive(threadId: string, patienceMs = WRITER_PATIENCE_MS): Promise<void> {
    const deadline = Date.now() + patienceMs;
    while (currentRollout(this.home, threadId)?.archived === false) {
      try {
        return await this.warm().call('thread/archive', { threadId });
      } catch (error) {
        if (Date.now() > deadline || !this.server?.alive) throw error;
        await sleep(WRITER_POLL_MS);
      }
    }
  }

  /** Codex will not delete a thread that a fork refers to, so a fork that was never used must not stay behind. */
  async discardFork(threadId: string): Promise<void> {
    await this.archive(threadId);
    const file = currentRollout(this.home, threadId);
    if (
      file?.id === threadId &&
      forksOf(this.home, threadId).length === 0 &&
      !(await hasOwnTurns(this.home, file.path))
    )
      await this.delete(threadId);
  }

  async delete(threadId: string): Promise<void> {
    await this.warm().call('thread/delete', { threadId });
  }

  async unarchive(threadId: string): Promise<void> {
    const file = currentRollout(this.home, threadId);
    if (!file)
      throw new CodexrError('not-found', `Conversation ${threadId} has been deleted`, {
        hint: '`codexr snapshots redo` brings back the files alone.',
      });
    if (file.archived) await this.warm().call('thread/unarchive', { threadId });
  }

  close(): void {
    this.server?.close();
  }

  /** The profile, with every MCP server switched off: the TUI runs them already. None of it is saved with the fork. */
  private async quietConfig(cwd: string | undefined): Promise<Table> {
    const { config } = await this.warm().call<{ config: Table }>('config/read', { cwd });
    const servers = entriesOf(merge(config, this.profile).mcp_servers).map(([name, server]) => {
      // This table replaces one given by -c, and an entry is not valid without its transport.
      const transport = entriesOf(server).filter(([key, value]) => value && (key === 'command' || key === 'url'));
      return [name, { ...Object.fromEntries(transport), enabled: false }] as const;
    });
    const quiet = merge(this.profile, {
      mcp_servers: Object.fromEntries(servers),
      features: { hooks: false, plugins: false, apps: false },
    });
    return JSON.parse(
      JSON.stringify(quiet, (_, value: unknown) => (typeof value === 'bigint' ? Number(value) : value)),
    ) as Table;
  }
}

type SandboxPolicy = { type: 'dangerFullAccess' | 'readOnly' | 'workspaceWrite' | 'externalSandbox' } & Table;

/** Whatever is not understood comes out narrower, never wider. */
export function sandboxPolicyOf({ permission_profile: profile }: Settings, cwd: string): SandboxPolicy {
  if (profile?.type === 'disabled') return { type: 'dangerFullAccess' };
  if (profile?.type === 'external') return { type: 'externalSandbox', networkAccess: profile.network };
  const networkAccess = profile?.network === 'enabled';
  const writable = (profile?.file_system?.entries ?? [])
    .filter(entry => entry.access === 'write')
    .map(entry => entry.path);
  const kinds = writable.map(path => path.value?.kind);
  const paths = writable.flatMap(({ path }) => path ?? []);
  if (!paths.includes(cwd) && !kinds.includes('project_roots')) return { type: 'readOnly', networkAccess };
  const writableRoots = paths.filter(path => path !== cwd);
  return {
    type: 'workspaceWrite',
    writableRoots,
    networkAccess,
    excludeTmpdirEnvVar: !kinds.includes('tmpdir'),
    excludeSlashTmp: !kinds.includes('slash_tmp'),
  };
}
