import { basename } from 'node:path';
import type { HookCall } from '../codex/hook-channel.js';
import { namedPaths } from '../codex/named-paths.js';
import { currentRollout, isSideChat, threadOfPath } from '../codex/rollout-files.js';
import { Rollout } from '../codex/rollout.js';
import type { TranscriptEvent, Turn } from '../codex/transcript.js';
import { createSerial } from '../base/serial.js';
import { toBytePath } from '../base/paths.js';
import type { Recorder, Site, Work } from './recorder.js';

export interface FollowerHost {
  warn(error: unknown): void;
  /** Codex's own Esc-Esc took these turns back. */
  reverted?(turns: Turn[]): void;
}

/** Knows which conversation Codex shows, follows the rollouts in play, and tells the recorder of their turns. */
export class Follower {
  /** The threads whose hooks have been heard. */
  readonly hooked = new Set<string>();
  /** Threads that a rewind has left. What still runs in them may not touch a file. */
  readonly retired = new Set<string>();
  private shown: string | undefined;
  /** Until the title names a thread, the latest one whose hook was heard counts as shown. */
  private titled = false;
  /** Turns from before this time are history, not news. */
  private since = Date.now();
  private lastMain: Rollout | undefined;
  private readonly rollouts = new Map<string, Rollout>();
  private readonly agents = new Map<string, { session: string; rollout?: Rollout }>();
  private readonly serial = createSerial();

  constructor(
    private readonly home: string,
    private roots: string[],
    private readonly recorder: Recorder,
    private readonly host: FollowerHost,
  ) {}

  /** Undefined until the shown thread's first turn. */
  get current(): Rollout | undefined {
    const { shown } = this;
    return shown === undefined ? undefined : [...this.rollouts.values()].find(rollout => rollout.id.startsWith(shown));
  }

  /** `thread` may be the start of an id. */
  show(thread: string): Promise<Rollout | undefined> {
    if (this.titled) this.since = Date.now();
    [this.shown, this.titled] = [thread, true];
    for (const id of this.retired) if (id.startsWith(thread)) this.retired.delete(id);
    for (const [id, rollout] of this.rollouts) {
      if (rollout.transcript.running || rollout === this.lastMain) continue;
      rollout.close();
      this.rollouts.delete(id);
    }
    return this.refresh();
  }

  /** Looks for the shown thread's file, which appears with its first turn and changes with Esc-Esc. */
  refresh(): Promise<Rollout | undefined> {
    return this.serial(async () => {
      const file = this.shown === undefined ? undefined : currentRollout(this.home, this.shown);
      const rollout = file && (await this.adopt(file.thread, file.path));
      if (rollout && !isSideChat(rollout.meta)) [this.lastMain, this.roots] = [rollout, rollout.roots];
      return rollout;
    });
  }

  /** Waits for a rollout that is being read. */
  async site(): Promise<Site> {
    return this.serial(() => this.siteOf(this.current));
  }

  /** Never rejects: Codex is waiting. */
  async onHook(call: HookCall): Promise<boolean> {
    if (this.retired.has(call.session_id)) return false;
    this.hooked.add(call.session_id);
    if (!this.titled) this.shown = call.session_id;
    const { site, turn } = await this.serial(() => this.placeCall(call)).catch((error: unknown) => {
      this.host.warn(error);
      return { site: this.siteOf(undefined, call.session_id), turn: call.turn_id };
    });
    if (call.hook_event_name === 'PreToolUse')
      return this.recorder.beforeTool(
        site,
        turn,
        await this.workOf(
          call.tool_name ?? 'tool',
          (call.tool_input as { command?: unknown } | undefined)?.command,
          call.cwd,
        ),
      );
    return turn !== call.turn_id || this.recorder.promptSubmitted(site, turn, call.prompt ?? '');
  }

  async workOf(tool: string, input: unknown, cwd = this.roots[0]!): Promise<Work> {
    if (typeof input !== 'string') return { label: tool };
    try {
      const { paths: named } = await namedPaths({ tool, input: { command: input }, cwd, roots: this.roots });
      if (tool !== 'apply_patch') return { label: input, named };
      return { label: `edit ${named.map(path => basename(path)).join(', ')}`, named };
    } catch (error) {
      this.host.warn(error);
      return { label: input };
    }
  }

  agentsRunning(session: Rollout): Promise<number> {
    return this.serial(async () => {
      for (const [thread, agent] of this.agents)
        if (agent.session === session.id) await this.followAgent(thread, session.id);
      return this.runningAgents(session.id);
    });
  }

  /** After a restart of Codex, nothing of the old one runs. */
  forgetAgents(): void {
    for (const { rollout } of this.agents.values()) rollout?.close();
    this.agents.clear();
  }

  /** A sub-agent's tools count as steps of its session's latest turn. */
  private async placeCall({
    session_id: id,
    turn_id: turn,
    transcript_path: path,
  }: HookCall): Promise<{ site: Site; turn: string }> {
    const writer = (path && threadOfPath(path)) || id;
    const sessionPath = writer === id ? path : (this.rollouts.get(id)?.path ?? currentRollout(this.home, id)?.path);
    const session = sessionPath ? await this.adopt(id, sessionPath) : undefined;
    const turns = session?.transcript.turns ?? [];
    const isAgent = writer !== id && turns.length > 0 && !turns.some(known => known.id === turn);
    if (isAgent) await this.followAgent(writer, id, path!);
    return { site: this.siteOf(session, id), turn: isAgent ? turns.at(-1)!.id : turn };
  }

  private siteOf(rollout: Rollout | undefined, thread?: string): Site {
    // A side chat's snapshots last as long as the conversation that it was opened from.
    const isSide = rollout ? isSideChat(rollout.meta) : thread !== undefined && this.lastMain !== undefined;
    const keeper = isSide ? (this.lastMain ?? rollout) : rollout;
    const conversation = keeper && {
      thread: keeper.id,
      turns: keeper.transcript.turns.slice(0, keeper.inherited).map(turn => turn.id),
    };
    return {
      place: { roots: (rollout?.roots ?? this.roots).map(toBytePath), conversation },
      thread: rollout?.id ?? thread,
      keptBy: keeper?.id,
    };
  }

  private async adopt(thread: string, path: string): Promise<Rollout | undefined> {
    const known = this.rollouts.get(thread);
    known?.catchUp();
    if (known && sameFile(known.path, path)) return known;
    const rollout = await Rollout.open(this.home, path);
    if (!rollout) return known;
    known?.close();
    this.rollouts.set(thread, rollout);
    const { turns, running } = rollout.transcript;
    for (const turn of turns.slice(rollout.inherited).filter(({ time }) => time >= this.since)) {
      this.onEvent(rollout, { type: 'started', turn });
      if (turn !== running) this.onEvent(rollout, { type: 'ended', turn });
    }
    rollout.follow(event => this.onEvent(rollout, event));
    const lost = known?.transcript.turns.slice(rollout.inherited) ?? [];
    if (lost.length > 0) this.host.reverted?.(lost);
    return rollout;
  }

  private async followAgent(
    thread: string,
    session: string,
    path = currentRollout(this.home, thread)?.path,
  ): Promise<void> {
    const known = this.agents.get(thread)?.rollout;
    if (known || !path) return known?.catchUp();
    const rollout = await Rollout.open(this.home, path, { withHistory: false });
    this.agents.set(thread, { session, rollout });
    rollout?.follow(({ type }) => {
      const parent = this.rollouts.get(session);
      if (parent && type === 'ended') this.endIfIdle(parent);
      if (parent && type === 'tool-finished') this.onEvent(parent, { type });
    });
  }

  private onEvent(rollout: Rollout, event: TranscriptEvent): void {
    if (event.type === 'started') this.recorder.turnStarted(this.siteOf(rollout), event.turn.id);
    else if (event.type === 'ended') this.endIfIdle(rollout, event.turn);
    else if (event.type === 'tool-finished') this.recorder.toolFinished(this.siteOf(rollout));
    else if (event.type === 'agent' && !this.agents.has(event.thread))
      this.agents.set(event.thread, { session: rollout.id });
  }

  private endIfIdle(session: Rollout, turn = session.transcript.turns.at(-1)): void {
    if (!turn || turn === session.transcript.running || this.runningAgents(session.id) > 0) return;
    this.recorder.turnEnded(this.siteOf(session), turn.id, turn.prompt?.text);
  }

  private runningAgents(session: string): number {
    return [...this.agents.values()].filter(agent => agent.session === session && agent.rollout?.transcript.running)
      .length;
  }
}

/** By name: Codex may spell its home differently, and archiving moves the file. */
const sameFile = (a: string, b: string): boolean => basename(a) === basename(b);
