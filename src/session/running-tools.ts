import type { CallReturned } from '../codex/tool-calls.js';
import type { ToolFinished } from '../codex/transcript.js';

/**
 * A command can outlive its call. A `typed` one is the user's `!command`, which has no hook and so no id. A `wait`
 * changes no file.
 */
export type ToolKind = 'command' | 'typed' | 'wait' | 'other';

/** `writer` is the thread whose rollout reports on it: the conversation's own, or a sub-agent's. */
export interface Tool {
  id: string;
  turn: string;
  writer: string;
  kind: ToolKind;
}

/**
 * held: it waits for its snapshot. background: its call has returned. finished: but its call has not, so the user's
 * hooks may be running. stopped: codexr ended it, and Codex may still report that.
 */
type Stage = 'held' | 'running' | 'background' | 'finished' | 'stopped';

/** What one conversation has running. */
export interface RunningTools {
  tools: (Tool & { stage: Stage; since?: number })[];
  agents: string[];
}

export type ToolEvent =
  | { type: 'held'; tool: Tool }
  | { type: 'released'; id: string; time: number }
  /** `vanished`: it has no process. Should it run after all, its end will come as a surprise, and be corrected for. */
  | { type: 'refused' | 'vanished'; id: string }
  | ((ToolFinished | CallReturned) & { writer: string })
  | { type: 'turn-over'; writer: string }
  | { type: 'agent'; thread: string; running: boolean }
  | { type: 'all-stopped' };

/** Who could be changing files: the turn of each live tool, and whether any sub-agent is at work. */
export interface Activity {
  turns: string[];
  agents: boolean;
}

export const NOTHING_RUNNING: RunningTools = { tools: [], agents: [] };

export function trackTools(state: RunningTools, event: ToolEvent): RunningTools {
  if (event.type === 'agent') {
    const others = state.agents.filter(thread => thread !== event.thread);
    return { ...state, agents: event.running ? [...others, event.thread] : others };
  }
  if (event.type === 'held') return { ...state, tools: [...state.tools, { ...event.tool, stage: 'held' }] };
  const ended = event.type === 'tool-finished' ? toolOf(state, event) : undefined;
  const tools = state.tools.flatMap(tool => {
    const stage = stageAfter(tool, event, tool === ended);
    const since = event.type === 'released' && event.id === tool.id ? event.time : tool.since;
    return stage ? [{ ...tool, stage, since }] : [];
  });
  return { tools, agents: event.type === 'all-stopped' ? [] : state.agents };
}

/** Undefined for a tool that no hook announced. */
export function toolOf({ tools }: RunningTools, { id, typed }: ToolFinished): Tool | undefined {
  return tools.find(tool => (typed ? tool.kind === 'typed' && tool.stage === 'running' : tool.id === id));
}

export function activityOf({ tools, agents }: RunningTools): Activity {
  const live = tools.filter(({ kind, stage }) => kind !== 'wait' && stage !== 'stopped');
  return { turns: live.map(tool => tool.turn), agents: agents.length > 0 };
}

export const inBackground = ({ tools }: RunningTools): RunningTools['tools'] =>
  tools.filter(tool => tool.stage === 'background');

export function countCommands({ tools }: RunningTools): number {
  const commands = tools.filter(({ kind }) => kind === 'command' || kind === 'typed');
  return commands.filter(({ stage }) => stage === 'running' || stage === 'background').length;
}

/** Undefined where the tool is over. */
function stageAfter(tool: RunningTools['tools'][number], event: ToolEvent, hasEnded: boolean): Stage | undefined {
  const { id, kind, stage, writer, since = 0 } = tool;
  switch (event.type) {
    case 'released':
      return event.id === id && stage === 'held' ? 'running' : stage;
    case 'refused':
      return event.id === id ? undefined : stage;
    case 'vanished':
      return event.id === id && stage === 'background' ? undefined : stage;
    case 'tool-finished':
      if (!hasEnded) return stage;
      return event.inCall && kind !== 'typed' && stage !== 'stopped' ? 'finished' : undefined;
    case 'call-returned': {
      const isOwn = event.id === id || event.isScript;
      if (event.writer !== writer || kind === 'typed' || !(isOwn || event.isLast)) return stage;
      const isOver = event.id === id || event.isLast;
      if (stage === 'finished') return isOver ? undefined : stage;
      if (stage !== 'running' || event.yieldMs === undefined) return stage;
      if (kind === 'command' && isOwn && event.time - since >= event.yieldMs) return 'background';
      return isOver ? undefined : stage;
    }
    case 'turn-over':
      if (event.writer !== writer || stage === 'background' || stage === 'stopped') return stage;
      return stage === 'running' && kind === 'command' ? 'background' : undefined;
    case 'all-stopped':
      return stage === 'finished' ? undefined : 'stopped';
    default:
      return stage;
  }
}
