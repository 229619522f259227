import { toCodexrError } from '../base/errors.js';
import { createSerial } from '../base/serial.js';
import { commandHasEnded } from '../codex/command-processes.js';
import type { TranscriptEvent } from '../codex/transcript.js';
import type { Engine } from '../engine/engine.js';
import { Courtesy } from './courtesy.js';
import { record } from './record.js';
import {
  GRACE_MS,
  NOT_RECORDED,
  type Described,
  type Draft,
  type Effect,
  type Recording,
  type RecordingEvent,
} from './recording.js';
import { activityOf, countCommands, inBackground, NOTHING_RUNNING, toolOf, trackTools } from './running-tools.js';
import type { Activity, RunningTools, Tool, ToolEvent } from './running-tools.js';
import type { Site } from './site.js';
import { labelOf } from './tool-work.js';

export type { Site } from './site.js';

export type Choice = 'stop' | 'go-on' | 'retry';

export interface RecorderHost {
  /** A snapshot that something waits for has failed. */
  failed(error: unknown): Promise<Choice>;
  warn(error: unknown): void;
  /** What the budget left out, once. */
  notice?(text: string): void;
  /** After a turn's end snapshot. */
  turnRecorded?(site: Site, turn: string): void;
  /** The user waits for the last snapshot too, so none is put off. */
  endsWithTurn?: boolean;
}

interface Conversation {
  site: Site;
  /** Up to the minute, where `recording` waits its turn behind the engine. */
  running: RunningTools;
  recording: Recording;
}

/** Feeds `trackTools` and `record`, and has the engine do what they call for. Each hold resolves true to go on. */
export class Recorder {
  private readonly serial = createSerial();
  private readonly conversations = new Map<string | undefined, Conversation>();
  private readonly kept = new Set<string>();
  private readonly holds = new Set<() => void>();
  private readonly courtesy = new Courtesy(id => {
    this.unwaited(this.engine.recheck(id));
    return this.lastUnwaited;
  });
  private draft: Draft | undefined;
  private lastUnwaited: Promise<unknown> = Promise.resolve();
  /** It has taken, or tried to take, a snapshot. */
  used = false;

  constructor(
    private readonly engine: Engine,
    private readonly switchedOn: boolean,
    private readonly host: RecorderHost,
  ) {}

  /** A conversation that has snapshots keeps getting them. */
  async covers({ place }: Site): Promise<boolean> {
    const thread = place.conversation?.thread;
    if (this.switchedOn || !thread) return this.switchedOn;
    if (!this.kept.has(thread) && (await this.engine.hasSnapshots(place))) this.kept.add(thread);
    return this.kept.has(thread);
  }

  /** A failure here is met again by the next snapshot, where the user gets a say. */
  async warm(site: Site): Promise<void> {
    await Promise.allSettled([this.scan(site)]);
  }

  sweep(site: Site): void {
    this.unwaited(this.serial(() => this.scan(site)));
  }

  /** Saves the user's own edits while they type a prompt. Enter meets any failure again. */
  async catchUp(site: Site): Promise<void> {
    await Promise.allSettled([this.serial(async () => (await this.covers(site)) && this.engine.catchUp(site.place))]);
  }

  /** Holds an Enter. Work that no hook will hold needs `sweep` and `bulk`, since nothing can be made up for later. */
  beforeSubmit(site: Site, work: Described, { isCommand = false, sweep = true, bulk = true } = {}): Promise<boolean> {
    const { label, named } = work;
    return this.hold(site, {
      type: 'submitted',
      roots: rootsOf(site),
      label: labelOf(label),
      named,
      isCommand,
      sweep,
      bulk,
    });
  }

  promptSubmitted(site: Site, turn: string, prompt: string): Promise<boolean> {
    return this.hold(site, { type: 'prompt', turn, roots: rootsOf(site), time: Date.now(), label: labelOf(prompt) });
  }

  async beforeTool(site: Site, tool: Tool, { label, named }: Described, bulk: boolean): Promise<boolean> {
    const { id, turn, kind } = tool;
    const activity = this.track(site, { type: 'held', tool });
    const step = { turn, label, named, bulk, typed: kind === 'typed' };
    const event = { type: 'tool', roots: rootsOf(site), time: Date.now(), activity, ...step } as const;
    const go = kind === 'wait' || (await this.hold(site, event));
    if (go) this.track(site, { type: 'released', id, time: Date.now() });
    else this.tell(site, { type: 'activity', activity: this.track(site, { type: 'refused', id }) });
    return go;
  }

  approvalAsked(site: Site): void {
    this.tell(site, { type: 'approval', answered: false });
  }

  beforeAnswer(site: Site): Promise<boolean> {
    return this.hold(site, { type: 'approval', answered: true });
  }

  /** What the rollout of `writer`, the conversation or one of its sub-agents, says after the fact. */
  observe(site: Site, writer: string, event: TranscriptEvent, hooksWork = false): void {
    const isAgent = writer !== site.thread;
    if (event.type === 'tool-finished' || event.type === 'call-returned') {
      const { running } = this.conversationAt(site);
      const unannounced = event.type === 'tool-finished' && !toolOf(running, event);
      const ran = event.type === 'call-returned' || !event.declined;
      const activity = this.track(site, { ...event, writer });
      this.tell(site, { type: 'activity', activity, time: event.time, ran, unannounced });
    } else if (event.type === 'started') {
      if (isAgent) this.agentRuns(site, writer, true);
      else this.tell(site, { type: 'started', turn: event.turn.id, roots: rootsOf(site) });
    } else if (event.type === 'ended') {
      const { turn, time, interrupted } = event;
      const activity = this.track(site, { type: 'turn-over', writer });
      const label = labelOf(turn.prompt?.text);
      const ranNothing = hooksWork && !(turn.prompt?.isCommand && label?.startsWith('!'));
      if (isAgent) this.agentRuns(site, writer, false, time);
      else this.tell(site, { type: 'ended', turn: turn.id, activity, time, interrupted, label, ranNothing });
    }
  }

  /** How many of a conversation's shell commands may still be running. */
  runningCommands(thread: string): number {
    return countCommands(this.conversations.get(thread)?.running ?? NOTHING_RUNNING);
  }

  /** Its commands and sub-agents have been stopped. Records all that they did, unless that is done already. */
  commandsStopped(site: Site, { claimDraft = false } = {}): Promise<void> {
    this.track(site, { type: 'all-stopped' });
    return this.serial(() => this.apply(site, { type: 'stopped', claimDraft }));
  }

  /** For turns whose end no rollout will report. With `draft`, also for one that nothing reported at all. */
  async endAll({ thread, draft }: { thread?: string; draft?: Site } = {}): Promise<void> {
    for (const { site } of this.conversations.values())
      if (!thread || site.thread === thread) this.unwaited(this.commandsStopped(site));
    if (draft) this.unwaited(this.commandsStopped(draft, { claimDraft: true }));
    await this.settled();
  }

  async settled(): Promise<void> {
    await this.serial(() => this.courtesy.recheckNow());
    await this.lastUnwaited;
  }

  /** Every hold resolves false, at once. */
  cancel(): void {
    for (const giveUp of this.holds) giveUp();
    this.unwaited(Promise.all([this.engine.cancel(), this.engine.skipBulk()]));
  }

  skipBulk(): void {
    this.unwaited(this.engine.skipBulk());
  }

  /** The user chose to go on without snapshots, for a tool whose call could not even be read. */
  waive(site: Site): void {
    this.tell(site, { type: 'waived', what: 'turn' });
  }

  private agentRuns(site: Site, thread: string, running: boolean, time?: number): void {
    this.tell(site, { type: 'activity', activity: this.track(site, { type: 'agent', thread, running }), time });
  }

  private hold(site: Site, event: RecordingEvent): Promise<boolean> {
    return new Promise(resolve => {
      const finish = (go: boolean): void => void (this.holds.delete(giveUp) && resolve(go));
      const giveUp = (): void => finish(false);
      this.holds.add(giveUp);
      this.courtesy.hurry();
      this.serial(() => this.attempt(site, event, () => this.holds.has(giveUp))).then(finish, (error: unknown) => {
        this.host.warn(error);
        giveUp();
      });
    });
  }

  private async attempt(site: Site, event: RecordingEvent, isWanted: () => boolean): Promise<boolean> {
    while (isWanted()) {
      try {
        await this.apply(site, event);
        return true;
      } catch (error) {
        const choice = isWanted() ? await this.host.failed(error) : 'stop';
        if (choice === 'go-on')
          this.advance(site, { type: 'waived', what: event.type === 'submitted' ? 'draft' : 'turn' });
        if (choice !== 'retry') return choice === 'go-on';
      }
    }
    return false;
  }

  private tell(site: Site, event: RecordingEvent): void {
    this.unwaited(this.serial(() => this.apply(site, event)));
  }

  private async apply(site: Site, event: RecordingEvent): Promise<void> {
    if (await this.covers(site)) for (const effect of this.advance(site, event)) await this.perform(site, effect);
  }

  private advance(site: Site, event: RecordingEvent): Effect[] {
    const conversation = this.conversationAt(site);
    const { state, effects } = record({ ...conversation.recording, draft: this.draft }, event);
    [conversation.site, conversation.recording, this.draft] = [site, state, state.draft];
    return effects;
  }

  private async perform(site: Site, effect: Effect): Promise<void> {
    const { place, thread, keptBy } = site;
    if (effect.type === 'amend')
      return this.unwaited(this.engine.amend(effect.id, { ...effect.fields, thread, keptBy }));
    if (effect.type === 'recheck') return this.courtesy.recheckLater(effect.id);
    if (effect.type === 'start-grace')
      return void setTimeout(() => this.tell(site, { type: 'grace-over', turn: effect.turn }), GRACE_MS).unref();
    const { moment, options } = effect;
    this.used = true;
    // It is taken as of the tool's end, so it can be taken a little later.
    const canWait = moment.kind === 'pause' && options.asOf !== undefined && this.holds.size === 0;
    if (canWait && !this.host.endsWithTurn) await this.courtesy.lull();
    this.courtesy.recheckNow();
    const taken = await this.engine.capture(place, { ...moment, thread, keptBy }, options).catch((error: unknown) => {
      this.advance(site, { type: 'failed', moment });
      throw error;
    });
    this.advance(site, { type: 'taken', moment, options, taken });
    if (effect.recheck && !taken.swept) this.courtesy.recheckLater(taken.id);
    if (moment.kind === 'end') this.host.turnRecorded?.(site, moment.turn);
  }

  private async scan(site: Site): Promise<void> {
    this.courtesy.recheckNow();
    const { notice } = (await this.covers(site)) ? await this.engine.warm(site.place) : {};
    if (notice) this.host.notice?.(notice);
  }

  private track(site: Site, event: ToolEvent): Activity {
    const conversation = this.conversationAt(site);
    const known = inBackground(conversation.running).map(tool => tool.id);
    conversation.running = trackTools(conversation.running, event);
    for (const { id, since = 0 } of inBackground(conversation.running))
      if (!known.includes(id))
        this.watchCommand(conversation, id, since).catch((error: unknown) => this.host.warn(error));
    return activityOf(conversation.running);
  }

  private async watchCommand(conversation: Conversation, id: string, since: number): Promise<void> {
    const isWanted = (): boolean => inBackground(conversation.running).some(tool => tool.id === id);
    if (!(await commandHasEnded(since, Date.now(), isWanted))) return;
    const { site } = conversation;
    this.tell(site, { type: 'activity', activity: this.track(site, { type: 'vanished', id }) });
  }

  private conversationAt(site: Site): Conversation {
    const known = this.conversations.get(site.thread) ?? { site, running: NOTHING_RUNNING, recording: NOT_RECORDED };
    this.conversations.set(site.thread, known);
    return known;
  }

  /** The engine does its calls in order, so whatever comes next still comes after it. */
  private unwaited(call: Promise<unknown>): void {
    const warn = (error: unknown): unknown =>
      String(toCodexrError(error).code) === 'cancelled' || this.host.warn(error);
    this.lastUnwaited = Promise.all([this.lastUnwaited, call.catch(warn)]).then(() => undefined);
  }
}

const rootsOf = ({ place }: Site): string => place.roots.join('\0');
