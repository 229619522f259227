import fs from 'node:fs';
import { basename } from 'node:path';
import { CodexrError } from '../base/errors.js';
import { overlap, toBytePath, type BytePath } from '../base/paths.js';
import { createSerial } from '../base/serial.js';
import type { HookAnswer, HookCall } from '../codex/hook-protocol.js';
import type { ToolCall } from '../codex/named-paths.js';
import { currentRollout, isSideChat, threadOfPath } from '../codex/rollout-files.js';
import { Rollout } from '../codex/rollout.js';
import { onlyWaits } from '../codex/tool-calls.js';
import type { TranscriptEvent, Turn } from '../codex/transcript.js';
import { worktreesIn } from '../codex/worktrees.js';
import type { Recorder } from './recorder.js';
import type { Described } from './recording.js';
import { placeOf, type LaunchPlace, type Site } from './site.js';
import { describeTool, needsBulk, prepareNaming, toolLabel } from './tool-work.js';

export interface FollowerHost {
  warn(error: unknown): void;
  /** Codex's own Esc-Esc took these turns back. */
  reverted?(turns: Turn[]): void;
  /** What the model is to be told with this prompt. */
  contextFor?(site: Site): Promise<string | undefined>;
  /** A prompt goes to the model while its snapshot is being taken, and only its first tool waits. */
  promptsGoAhead?: boolean;
}

/** Where a hook's call belongs. `writer` is the thread that made it, which may be a sub-agent. */
interface Caller {
  site: Site;
  turn: string;
  writer: string;
  rollout?: Rollout;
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
  /** Each turn, with a worktree that it has named already. */
  private readonly entered = new Set<string>();
  private readonly rollouts = new Map<string, Rollout>();
  private readonly agents = new Map<string, { session: string; rollout?: Rollout }>();
  private readonly serial = createSerial();

  constructor(
    private readonly home: string,
    private readonly launch: LaunchPlace,
    private readonly recorder: Recorder,
    private readonly host: FollowerHost,
  ) {}

  /** Undefined until the shown thread's first turn. */
  get current(): Rollout | undefined {
    const { shown } = this;
    return shown === undefined ? undefined : [...this.rollouts.values()].find(rollout => rollout.id.startsWith(shown));
  }

  /** The shown conversation's file has been deleted. Its turns are still known, but Codex cannot fork it. */
  get isDeleted(): boolean {
    const { current } = this;
    return current !== undefined && !fs.existsSync(current.path) && !currentRollout(this.home, current.id);
  }

  /** `thread` may be the start of an id. */
  show(thread: string): Promise<Rollout | undefined> {
    if (this.titled) this.since = Date.now();
    [this.shown, this.titled] = [thread, true];
    for (const id of this.retired) if (id.startsWith(thread)) this.retired.delete(id);
    for (const [id, rollout] of this.rollouts) {
      if (rollout.transcript.running || rollout === this.lastMain || this.runningCommands(rollout) > 0) continue;
      rollout.close();
      this.rollouts.delete(id);
    }
    return this.refresh();
  }

  /** Looks for the shown thread's file, which appears with its first turn and changes with Esc-Esc. */
  refresh(): Promise<Rollout | undefined> {
    return this.serial(async () => {
      const file = this.shown === undefined ? undefined : currentRollout(this.home, this.shown);
      this.current?.catchUp();
      const rollout = file ? await this.adopt(file.thread, file.path) : this.current;
      if (rollout && !isSideChat(rollout.meta)) this.becomeMain(rollout);
      return rollout;
    });
  }

  /** Waits for a rollout that is being read. */
  site(): Promise<Site> {
    return this.serial(() => {
      this.current?.catchUp();
      return this.siteOf(this.current);
    });
  }

  /** How many of its shell commands may still be running, its sub-agents' included. */
  runningCommands(rollout: Rollout): number {
    rollout.catchUp();
    return this.recorder.runningCommands(rollout.id);
  }

  /** Never rejects: Codex is waiting. */
  async onHook(call: HookCall): Promise<HookAnswer> {
    const { session_id: thread, turn_id: turn } = call;
    if (this.retired.has(thread)) return { go: false };
    this.hooked.add(thread);
    if (!this.titled) this.shown = thread;
    const caller = await this.serial(() => this.callerOf(call)).catch((error: unknown): Caller => {
      this.host.warn(error);
      return { site: this.siteOf(undefined, thread), turn, writer: thread };
    });
    if (call.hook_event_name === 'PreToolUse') return { go: await this.onTool(call, caller) };
    return caller.turn === turn ? this.onPrompt(call.prompt ?? '', caller) : { go: true };
  }

  /** The label and paths of a `!command`. */
  describeCommand(command: string): Promise<Described> {
    const { roots } = this.current ?? this.lastMain ?? this.launch;
    return this.describe({ tool: 'Bash', input: { command }, cwd: roots[0]!, roots });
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

  private async onPrompt(prompt: string, { site, turn, rollout }: Caller): Promise<HookAnswer> {
    const { host } = this;
    const saved = this.recorder.promptSubmitted(site, turn, prompt);
    if (!host.promptsGoAhead && !(await saved)) return { go: false };
    prepareNaming(this.launch.roots[0]!);
    // The question would wait behind the snapshot, and files cannot have moved under a conversation that just began.
    if (host.promptsGoAhead && (rollout?.transcript.turns.length ?? 0) <= 1) return { go: true };
    return { go: true, context: await host.contextFor?.(site).catch((error: unknown) => void host.warn(error)) };
  }

  private async onTool(call: HookCall, { site, turn, writer, rollout }: Caller): Promise<boolean> {
    const { tool_name: tool = 'tool', tool_use_id: id = '', tool_input: input, cwd } = call;
    // An older Codex gives the session's folder here, whichever the command runs in.
    const workdirs = tool === 'Bash' && cwd === rollout?.roots[0] ? rollout.transcript.calls.workdirs(id) : [];
    const work = await this.describe({ tool, input, cwd, roots: (rollout ?? this.launch).roots }, workdirs);
    const worktrees = tool === 'Bash' ? this.newWorktrees(site, turn, [cwd, workdirs, input]) : [];
    if (worktrees.length > 0) work.named = [...worktrees, ...(work.named ?? [])];
    const kind = tool === 'Bash' ? 'command' : onlyWaits(tool) ? 'wait' : 'other';
    return this.recorder.beforeTool(site, { id, turn, writer, kind }, work, needsBulk(tool));
  }

  /** The agent's own worktrees are no roots. The first command of a turn that goes into one names all of it. */
  private newWorktrees({ place }: Site, turn: string, mentions: unknown): BytePath[] {
    const folders = worktreesIn(this.home, mentions).map(toBytePath);
    const fresh = folders.filter(folder => !overlap(place.roots, [folder]) && !this.entered.has(turn + folder));
    for (const folder of fresh) this.entered.add(turn + folder);
    return fresh;
  }

  private async describe(call: ToolCall, workdirs?: string[]): Promise<Described> {
    try {
      const { complete, ...work } = await describeTool(call, workdirs);
      const cut = 'A command names too many paths to list. Those outside the workspace may not all be saved';
      if (!complete) this.host.warn(new CodexrError('usage', cut));
      return work;
    } catch (error) {
      this.host.warn(error);
      return { label: toolLabel(call) };
    }
  }

  /** A sub-agent's tools count as steps of its session's latest turn. */
  private async callerOf({ session_id: id, turn_id: turn, transcript_path: path }: HookCall): Promise<Caller> {
    const writer = (path && threadOfPath(path)) || id;
    const sessionPath = writer === id ? path : (this.rollouts.get(id)?.path ?? currentRollout(this.home, id)?.path);
    const session = sessionPath ? await this.adopt(id, sessionPath) : undefined;
    const turns = session?.transcript.turns ?? [];
    const site = this.siteOf(session, id);
    if (writer === id || turns.length === 0 || turns.some(known => known.id === turn))
      return { site, turn, writer, rollout: session };
    await this.followAgent(writer, id, path!);
    return { site, turn: turns.at(-1)!.id, writer, rollout: this.agents.get(writer)?.rollout };
  }

  private siteOf(rollout: Rollout | undefined, thread?: string): Site {
    const { launch, lastMain } = this;
    const isSide = rollout ? isSideChat(rollout.meta) : thread !== undefined && lastMain !== undefined;
    const keeper = isSide ? (lastMain ?? rollout) : rollout;
    // A new thread starts where the last one was.
    const like = rollout ?? lastMain;
    const { roots, denied } = like ? placeOf(like, launch.denied) : { ...launch, roots: launch.roots.map(toBytePath) };
    const conversation = keeper && placeOf(keeper).conversation;
    return { place: { roots, denied, conversation }, thread: rollout?.id ?? thread, keptBy: keeper?.id };
  }

  /** Codex ends the commands of a thread that it has left, once that is idle. A rewind sees to its own. */
  private becomeMain(rollout: Rollout): void {
    const left = this.lastMain;
    this.lastMain = rollout;
    if (!left || left.id === rollout.id || this.retired.has(left.id) || this.agents.has(rollout.id)) return;
    if (this.runningCommands(left) > 0 && !left.transcript.running && this.runningAgents(left.id) === 0)
      this.recorder.commandsStopped(this.siteOf(left)).catch((error: unknown) => this.host.warn(error));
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
      if (turn !== running) this.onEvent(rollout, { type: 'ended', turn, time: Date.now(), interrupted: false });
    }
    rollout.follow(event => this.onEvent(rollout, event));
    const kept = new Set(turns.map(turn => turn.id));
    const lost = known?.transcript.turns.filter(turn => !kept.has(turn.id)) ?? [];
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
    const report = (event: TranscriptEvent): void => {
      const parent = this.rollouts.get(session);
      if (parent) this.recorder.observe(this.siteOf(parent), thread, event);
    };
    if (rollout?.transcript.running) report({ type: 'started', turn: rollout.transcript.running });
    rollout?.follow(report);
  }

  private onEvent(rollout: Rollout, event: TranscriptEvent): void {
    const { id } = rollout;
    if (event.type !== 'agent') return this.recorder.observe(this.siteOf(rollout), id, event, this.hooked.has(id));
    if (event.thread === id || this.rollouts.has(event.thread)) return;
    if (!this.agents.has(event.thread)) this.agents.set(event.thread, { session: id });
    this.serial(() => this.followAgent(event.thread, id)).catch((error: unknown) => this.host.warn(error));
  }

  private runningAgents(session: string): number {
    return [...this.agents.values()].filter(agent => agent.session === session && agent.rollout?.transcript.running)
      .length;
  }
}

/** By name: Codex may spell its home differently, and archiving moves the file. */
const sameFile = (a: string, b: string): boolean => basename(a) === basename(b);
