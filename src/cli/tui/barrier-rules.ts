import { formatProgress } from '../../session/wording.js';

// Codex's commands that start a turn.
const STARTS_WORK = /^\/(init|review|goal|plan|side|btw)\b/;
const BULK_TASK = 'Saving large files';
const WAITING = 'Taking a snapshot first';

export interface BarrierState {
  /** `doubtful`: an administrator's settings may silence them. `paused`: the user went on without a snapshot. */
  hooks: 'off' | 'doubtful' | 'expected' | 'paused' | 'silent';
  /** How many keys and hooks are being held. */
  holds: number;
  /** What the user has been told of the wait. */
  shown?: 'waiting' | 'progress' | 'bulk';
}

export type BarrierEvent =
  /** A key that may submit. An undefined draft may be anything. `heard`: this thread's hooks have been. */
  | { type: 'submit'; draft: string | undefined; isTab: boolean; turnRunning: boolean; heard: boolean }
  | { type: 'hold-began' }
  | { type: 'hold-ended' }
  | { type: 'slow' }
  | { type: 'progress'; task: string; done: number; total: number }
  | { type: 'pressed'; key: 'cancel' | 'skip' }
  | { type: 'waived' }
  | { type: 'hooks-resumed' }
  /** `unheard`: it had a prompt, and yet no hook has come from its thread. */
  | { type: 'turn-over'; unheard: boolean };

export type BarrierEffect =
  /** With `sweep` and `bulk` nothing is left for a hook to make up. */
  | { type: 'save-draft'; command?: string; sweep: boolean; bulk: boolean }
  | { type: 'save-step'; command: string }
  | { type: 'say'; text: string }
  | { type: 'start-clock' | 'clear' | 'cancel' | 'skip-bulk' | 'pause-hooks' | 'resume-hooks' | 'warn-silent' };

/** What holds a key or a hook, and what the user sees meanwhile. Pure. */
export function decide(state: BarrierState, event: BarrierEvent): [BarrierState, BarrierEffect[]] {
  const { hooks, holds, shown } = state;
  switch (event.type) {
    case 'submit':
      return [state, beforeSubmit(state, event)];
    case 'hold-began':
      return [{ ...state, holds: holds + 1 }, holds === 0 ? [{ type: 'start-clock' }] : []];
    case 'hold-ended':
      return holds > 1 ? [{ ...state, holds: holds - 1 }, []] : [{ hooks, holds: 0 }, [{ type: 'clear' }]];
    case 'slow':
      if (holds === 0 || shown) return [state, []];
      return [{ ...state, shown: 'waiting' }, [{ type: 'say', text: `${WAITING} (esc to cancel).` }]];
    case 'progress': {
      if (holds === 0) return [state, []];
      const isBulk = event.task.startsWith(BULK_TASK);
      const keys = isBulk ? 'esc to cancel, ctrl-s to go on without the large files' : 'esc to cancel';
      const progress = event.done + event.total > 0 ? formatProgress(event.task, event.done, event.total) : event.task;
      return [
        { ...state, shown: isBulk ? 'bulk' : 'progress' },
        [{ type: 'say', text: `${WAITING} (${keys}). ${progress}` }],
      ];
    }
    case 'pressed':
      if (event.key === 'skip') return [state, shown === 'bulk' ? [{ type: 'skip-bulk' }] : []];
      return [state, holds > 0 ? [{ type: 'cancel' }] : []];
    case 'waived':
      return hooks === 'off' || hooks === 'silent'
        ? [state, []]
        : [{ ...state, hooks: 'paused' }, [{ type: 'pause-hooks' }]];
    case 'hooks-resumed':
      return [hooks === 'paused' ? { ...state, hooks: 'expected' } : state, []];
    case 'turn-over':
      if (event.unheard && (hooks === 'expected' || hooks === 'doubtful'))
        return [{ ...state, hooks: 'silent' }, [{ type: 'warn-silent' }]];
      return [state, hooks === 'off' ? [] : [{ type: 'resume-hooks' }]];
  }
}

function beforeSubmit({ hooks }: BarrierState, event: Extract<BarrierEvent, { type: 'submit' }>): BarrierEffect[] {
  const { draft, isTab, turnRunning, heard } = event;
  if (draft !== undefined && !isWork(draft)) return [];
  const command = /^\s*!(.*\S.*)/s.exec(draft ?? '')?.[1]?.replaceAll('\n', ' ');
  if (turnRunning) return command === undefined ? [] : [{ type: 'save-step', command }];
  const resume: BarrierEffect[] = hooks === 'off' ? [] : [{ type: 'resume-hooks' }];
  const willBeHeld = command === undefined && heard && hooks !== 'paused';
  // Tab mostly completes a name. Where it submits, the hook is barrier enough.
  if (isTab && willBeHeld) return resume;
  // Large files can take minutes, so a new thread's hooks are trusted to come unless something speaks against that.
  const bulk = command !== undefined || !(willBeHeld || hooks === 'expected');
  return [...resume, { type: 'save-draft', command, sweep: !willBeHeld, bulk }];
}

const isWork = (draft: string): boolean =>
  draft.trim() !== '' && (!/^\/[\w-]*( |$)/.test(draft) || STARTS_WORK.test(draft));
