import { parseLine, stringAfter } from './rollout-lines.js';
import { OpenCalls, type CallReturned } from './tool-calls.js';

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
  /** How the agent's last reply begins. */
  reply?: string;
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

/** A command, patch or MCP tool has ended. For a command that may be long after its call, or its turn. */
export interface ToolFinished {
  type: 'tool-finished';
  /** The hook's `tool_use_id`. */
  id: string;
  time: number;
  /** The user refused to let it run. */
  declined: boolean;
  /** It was the user's own `!command`. */
  typed: boolean;
  /** A call still waits for its output, and the user's hooks may yet run. */
  inCall: boolean;
}

export type TranscriptEvent =
  | { type: 'started'; turn: Turn }
  | { type: 'ended'; turn: Turn; time: number; interrupted: boolean }
  | { type: 'agent'; thread: string }
  | ToolFinished
  | CallReturned;

interface Item {
  type: string;
  output?: unknown;
  agent_thread_id?: string;
  command?: string[];
  user_facing_hint?: string;
  target?: { type: string };
  content?: { type: string; text?: string; path?: string }[];
}

interface Payload extends Settings, Pick<Item, 'user_facing_hint' | 'target'> {
  type?: string;
  started_at?: number;
  last_agent_message?: string | null;
  message?: string;
  local_images?: string[];
  num_turns?: number;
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
  /^\{"timestamp":"([^"]*)",(?:"ordinal":\d+,)?"type":"(\w+)","payload":\{(?:"type":"(\w+)")?(?:.*?"item":\{"type":"(\w+)")?/;
const EVENTS = new Set([
  'task_started',
  'task_complete',
  'turn_aborted',
  'thread_settings_applied',
  'thread_goal_updated',
  'item_completed',
  // A legacy thread has these in place of items.
  'user_message',
  'entered_review_mode',
  'thread_rolled_back',
]);
const LEGACY_TOOL_ENDS = new Set(['patch_apply_end', 'mcp_tool_call_end']);
const LEGACY_COMMAND = /^<user_shell_command>\n<command>\n(.*?)\n<\/command>/s;
const REPLY_LENGTH = 200;
const TOOL_ITEMS = new Set(['CommandExecution', 'FileChange', 'McpToolCall']);
const OTHER_ITEMS = new Set(['UserMessage', 'EnteredReviewMode', 'SubAgentActivity', 'FunctionCallOutput']);
const DELEGATED = /^<codex_delegation>.*?<input>(.*)<\/input>/s;
const ENTITIES: Record<string, string> = { '&lt;': '<', '&gt;': '>', '&amp;': '&' };

const command = (text: string): Prompt => ({ text, images: [], isCommand: true });

/** The turns and settings of a conversation, built up from its rollout's lines. */
export class Transcript {
  readonly turns: Turn[] = [];
  settings: Settings = {};
  running: Turn | undefined;
  /** The number of turns that came before the goal was set. */
  goal: { objective: string; afterTurns: number } | undefined;
  /** The working directories of its turns, oldest first. */
  readonly folders = new Set<string>();
  readonly calls = new OpenCalls();
  /** A command whose turn has not started yet. */
  private announced: Prompt | undefined;

  read(line: Buffer): TranscriptEvent | undefined {
    const [, stamp = '', kind, event = '', item] = KIND.exec(line.toString('latin1', 0, HEAD_BYTES)) ?? [];
    if (kind === 'response_item') return this.readResponse(line, event, stamp);
    if (TOOL_ITEMS.has(item ?? '') || LEGACY_TOOL_ENDS.has(event)) return this.readToolEnd(line, stamp);
    if (kind && kind !== 'turn_context' && !(kind === 'event_msg' && EVENTS.has(event))) return undefined;
    if (item && !OTHER_ITEMS.has(item)) return undefined;
    const parsed = parseLine<Payload>(line);
    if (parsed?.type === 'turn_context') this.readContext(parsed.payload);
    return parsed?.type === 'event_msg' ? this.readEvent(parsed.payload, Date.parse(parsed.timestamp)) : undefined;
  }

  private readResponse(line: Buffer, type: string, stamp: string): TranscriptEvent | undefined {
    if (type === 'function_call_output' || type === 'custom_tool_call_output')
      return this.calls.close(line, Date.parse(stamp));
    if (type === 'function_call' || type === 'custom_tool_call') this.calls.open(line);
    if (type === 'message' && this.running && !this.running.prompt && line.includes('"<user_shell_command>')) {
      const typed = LEGACY_COMMAND.exec(parseLine<Item>(line)?.payload.content?.[0]?.text ?? '');
      if (typed) this.running.prompt = command(`!${typed[1]}`);
    }
    return undefined;
  }

  private readToolEnd(line: Buffer, stamp: string): ToolFinished {
    const item = line.indexOf('"item":{');
    const typed = stringAfter(line, '"source":"') === 'user_shell';
    if (typed && this.running)
      this.running.prompt ??= command(`!${parseLine<Payload>(line)?.payload.item?.command?.at(-1) ?? ''}`);
    return {
      type: 'tool-finished',
      id: item >= 0 && item < HEAD_BYTES ? stringAfter(line, '"id":"', item) : stringAfter(line, '"call_id":"'),
      time: Date.parse(stamp),
      declined: stringAfter(line, '"status":"') === 'declined',
      typed,
      inCall: this.calls.any,
    };
  }

  private readEvent(payload: Payload, time: number): TranscriptEvent | undefined {
    switch (payload.type) {
      case 'task_started':
        this.running = { id: payload.turn_id!, time: startOf(payload, time), prompt: this.announced };
        this.turns.push(this.running);
        this.calls.clear();
        if (this.settings.cwd) this.folders.add(this.settings.cwd);
        this.announced = undefined;
        if (payload.collaboration_mode_kind)
          this.settings.collaboration_mode = { mode: payload.collaboration_mode_kind };
        return { type: 'started', turn: this.running };
      // Not by id: a review ends under another one than it started with.
      case 'task_complete':
      case 'turn_aborted': {
        const turn = this.running;
        this.running = undefined;
        this.calls.clear();
        if (turn && payload.last_agent_message) turn.reply = beginningOf(payload.last_agent_message);
        return turn && { type: 'ended', turn, time, interrupted: payload.type === 'turn_aborted' };
      }
      case 'thread_settings_applied':
        this.settings = payload.thread_settings ?? this.settings;
        return undefined;
      case 'thread_goal_updated':
        return void this.readGoal(payload.goal);
      case 'item_completed':
        return payload.item && this.readItem(payload.item);
      case 'user_message': {
        const images = (payload.local_images ?? []).map(path => ({ type: 'local_image', path }));
        return this.readItem({ type: 'UserMessage', content: [{ type: 'text', text: payload.message }, ...images] });
      }
      case 'entered_review_mode':
        return this.readItem({ ...payload, type: 'EnteredReviewMode' });
      case 'thread_rolled_back':
        return void this.turns.splice(Math.max(0, this.turns.length - (payload.num_turns ?? 0)));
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
    if (this.running && item.type === 'FunctionCallOutput') this.running.prompt ??= delegatedPrompt(item);
    return undefined;
  }

  /** The first turn has no `thread_settings_applied`. */
  private readContext(context: Payload): void {
    const { model, approval_policy, approvals_reviewer, permission_profile, active_permission_profile, cwd, effort } =
      context;
    if (cwd) this.folders.add(cwd);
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

/** What another thread's agent sent. */
function delegatedPrompt({ output }: Item): Prompt | undefined {
  const text = typeof output === 'string' ? DELEGATED.exec(output)?.[1] : undefined;
  if (text === undefined) return undefined;
  return { text: text.replace(/&(?:lt|gt|amp);/g, entity => ENTITIES[entity]!), images: [], isCommand: false };
}

/** The lines that a fork copied bear the time of the copy. */
function startOf({ started_at: second }: Payload, written: number): number {
  return second ? Math.min(written, second * 1000 + 999) : written;
}

/** A copy by code points: a slice would keep the whole reply in memory, and could cut a character in two. */
function beginningOf(reply: string): string {
  return [...reply.slice(0, 2 * REPLY_LENGTH)].slice(0, REPLY_LENGTH).join('');
}
