export interface Prompt {
  /** As it would be typed. An image stands in it as `[Image #n]`. */
  text: string;
  images: string[];
  /** The text is a `/command` or a `!command`, not a prompt that happens to begin like one. */
  isCommand: boolean;
}

export interface Turn {
  id: string;
  time: number;
  /** None for compaction, or for a goal going on by itself. */
  prompt?: Prompt;
}

export interface PermissionProfile {
  type: string;
  network?: string;
  file_system?: { type: string; entries?: { access: string; path: { path?: string; value?: { kind: string } } }[] };
}

/** What a thread runs with, as its rollout last said. */
export interface Settings {
  model?: string;
  model_provider_id?: string;
  service_tier?: string;
  reasoning_effort?: string;
  approval_policy?: unknown;
  approvals_reviewer?: string;
  permission_profile?: PermissionProfile;
  active_permission_profile?: { id: string };
  collaboration_mode?: { mode: string };
  cwd?: string;
  runtime_workspace_roots?: string[];
}

export type TranscriptEvent =
  { type: 'started' | 'ended'; turn: Turn } | { type: 'tool-finished' } | { type: 'agent'; thread: string };

interface Item {
  type: string;
  source?: string;
  agent_thread_id?: string;
  command?: string[];
  user_facing_hint?: string;
  target?: { type: string };
  content?: { type: string; text?: string; path?: string }[];
}

interface Payload extends Settings {
  type?: string;
  turn_id?: string;
  item?: Item;
  thread_settings?: Settings;
  goal?: { objective: string; status: string; createdAt?: number };
  effort?: string;
  collaboration_mode_kind?: string;
}

const INIT_PROMPT = 'Generate a file named AGENTS.md that serves as a contributor guide';
// Most of a rollout's bytes are in lines that say nothing of turns. These tell them by their start, unparsed.
const HEAD_BYTES = 400;
const KIND =
  /^\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(\w+)","payload":\{(?:"type":"(\w+)")?(?:.*?"item":\{"type":"(\w+)")?/;
const EVENTS = new Set([
  'task_started',
  'task_complete',
  'turn_aborted',
  'thread_settings_applied',
  'thread_goal_updated',
  'item_completed',
]);
const TOOL_ITEMS = new Set(['CommandExecution', 'FileChange', 'McpToolCall']);
const OTHER_ITEMS = new Set(['UserMessage', 'EnteredReviewMode', 'SubAgentActivity']);

const command = (text: string): Prompt => ({ text, images: [], isCommand: true });

/** The turns and settings of a conversation, built up from its rollout's lines. */
export class Transcript {
  readonly turns: Turn[] = [];
  settings: Settings = {};
  running: Turn | undefined;
  /** The number of turns that came before the goal was set. */
  goal: { objective: string; afterTurns: number } | undefined;
  /** A command whose turn has not started yet. */
  private announced: Prompt | undefined;

  read(line: Buffer): TranscriptEvent | undefined {
    const [, kind, event = '', item] = KIND.exec(line.toString('latin1', 0, HEAD_BYTES)) ?? [];
    if (kind && kind !== 'turn_context' && !(kind === 'event_msg' && EVENTS.has(event))) return undefined;
    if (item && TOOL_ITEMS.has(item) && (!this.running || this.running.prompt)) return { type: 'tool-finished' };
    if (item && !TOOL_ITEMS.has(item) && !OTHER_ITEMS.has(item)) return undefined;
    const parsed = parseLine(line);
    if (parsed?.type === 'turn_context') this.readContext(parsed.payload);
    return parsed?.type === 'event_msg' ? this.readEvent(parsed.payload, Date.parse(parsed.timestamp)) : undefined;
  }

  private readEvent(payload: Payload, time: number): TranscriptEvent | undefined {
    switch (payload.type) {
      case 'task_started':
        this.turns.push((this.running = { id: payload.turn_id!, time, prompt: this.announced }));
        this.announced = undefined;
        if (payload.collaboration_mode_kind)
          this.settings.collaboration_mode = { mode: payload.collaboration_mode_kind };
        return { type: 'started', turn: this.running };
      // Not by id: a review ends under another one than it started with.
      case 'task_complete':
      case 'turn_aborted': {
        const turn = this.running;
        this.running = undefined;
        return turn && { type: 'ended', turn };
      }
      case 'thread_settings_applied':
        this.settings = payload.thread_settings ?? this.settings;
        return undefined;
      case 'thread_goal_updated':
        return void this.readGoal(payload.goal);
      case 'item_completed':
        return payload.item && this.readItem(payload.item);
      default:
        return undefined;
    }
  }

  private readGoal(goal: Payload['goal']): void {
    if (!goal || goal.objective === this.goal?.objective) return;
    this.goal = { objective: goal.objective, afterTurns: this.turns.length };
    if (goal.status === 'active' && !this.running) this.announced = command(`/goal ${goal.objective}`);
  }

  private readItem(item: Item): TranscriptEvent | undefined {
    if (item.agent_thread_id) return { type: 'agent', thread: item.agent_thread_id };
    if (item.type === 'EnteredReviewMode')
      this.announced = command(item.target?.type === 'custom' ? `/review ${item.user_facing_hint}` : '/review');
    // Only the first counts: later ones steer the turn.
    if (this.running && item.type === 'UserMessage') this.running.prompt ??= promptOf(item);
    if (this.running && item.source === 'user_shell') this.running.prompt ??= command(`!${item.command?.at(-1) ?? ''}`);
    return TOOL_ITEMS.has(item.type) ? { type: 'tool-finished' } : undefined;
  }

  /** The first turn has no `thread_settings_applied`. */
  private readContext(context: Payload): void {
    const { model, approval_policy, approvals_reviewer, permission_profile, active_permission_profile, cwd, effort } =
      context;
    const known = Object.entries({
      model,
      approval_policy,
      approvals_reviewer,
      permission_profile,
      active_permission_profile,
      cwd,
      reasoning_effort: effort,
    });
    this.settings = { ...this.settings, ...Object.fromEntries(known.filter(([, value]) => value !== undefined)) };
  }
}

function promptOf({ content = [] }: Item): Prompt {
  const text = content.map(part => part.text ?? '').join('');
  if (text.startsWith(INIT_PROMPT)) return command('/init');
  return {
    text,
    images: content.flatMap(part => (part.type === 'local_image' && part.path ? [part.path] : [])),
    isCommand: false,
  };
}

/** Codex itself skips a line that a crash cut short. */
function parseLine(line: Buffer): { timestamp: string; type: string; payload: Payload } | undefined {
  try {
    return JSON.parse(line.toString()) as ReturnType<typeof parseLine>;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
