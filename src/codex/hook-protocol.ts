// A relay leaves its call in the channel's folder as NAME.call, and the answer is that file renamed.

/** What Codex tells a hook. */
export interface HookCall {
  hook_event_name: string;
  session_id: string;
  turn_id: string;
  transcript_path: string | null;
  cwd: string;
  prompt?: string;
  tool_name?: string;
  tool_use_id?: string;
  /** `{ command }` for the shell and for patches; an MCP tool's arguments otherwise. */
  tool_input?: unknown;
  /** Present in a sub-agent's calls. */
  agent_id?: string;
}

export interface HookAnswer {
  go: boolean;
  /** For the model to read after the prompt. Used only where a prompt goes on. */
  context?: string;
  /** Why the prompt or tool was stopped. The model reads a tool's. */
  reason?: string;
}

/** `go` is passed in silence, `say` is printed on stdout, and `no` on stderr with exit code 2. */
export const REPLY_KINDS = ['go', 'say', 'no'] as const;
export type Reply = { kind: 'go' } | { kind: 'say' | 'no'; text: string };

// The model reads these when a tool is stopped, so they say nothing of us.
export const DECLINED = 'Stopped at the request of the user.';
export const DISK_FULL = 'Stopped, because the disk is full.';
/** Shown to the user alone. */
export const UNHEARD = JSON.stringify({
  systemMessage: 'codexr cannot write to its folder, so no snapshot was taken.',
});

/** PowerShell turns exit code 2 into 1, which lets the tool run. So a relay that it may start refuses in JSON. */
export function replyTo(event: string | undefined, answer: HookAnswer, refuseBy: 'exit-code' | 'json'): Reply {
  if (answer.go) {
    if (!answer.context || event !== 'UserPromptSubmit') return { kind: 'go' };
    return say({ hookSpecificOutput: { hookEventName: event, additionalContext: answer.context } });
  }
  // Codex takes a refusal without a reason for a failure of the hook, and goes on.
  const reason = answer.reason?.trim() || DECLINED;
  return refuseBy === 'json' ? say({ decision: 'block', reason }) : { kind: 'no', text: reason };
}

/** In ASCII, which no console code page alters. */
function say(output: object): Reply {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return { kind: 'say', text: JSON.stringify(output).replace(/[^ -~]/g, escape) };
}
