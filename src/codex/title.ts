import { setting, type Config } from './config.js';

const DEFAULT_ITEMS = ['activity', 'thread-name', 'project-name'];
const THREAD_ITEMS = ['thread-id', 'session-id'];
const STATE_ITEMS = ['run-state', 'status'];

const TITLE = /\x1b\][02];([^\x07\x1b]*)(\x07|\x1b\\)/g;
const UNFINISHED_TITLE = /\x1b(?:\](?:[02](?:;[^\x07\x1b]{0,2048}\x1b?)?)?)?$/;
const THREAD = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{5,12})(?:\.\.\.)?/g;
const STATE = /\b(Ready|Working|Thinking|Waiting|Starting)\b/g;

export interface TitleState {
  /** The start of the current thread's id. */
  thread: string | undefined;
  working: boolean;
}

/** The user's own title items, and after them those of ours that they lack. */
export function titleItems(config: Config): { items: string[]; added: { thread: boolean; state: boolean } } {
  const chosen = setting(config.merged, 'tui', 'terminal_title');
  const own = Array.isArray(chosen) ? chosen.map(String) : DEFAULT_ITEMS;
  const added = {
    thread: !own.some(item => THREAD_ITEMS.includes(item)),
    state: !own.some(item => STATE_ITEMS.includes(item)),
  };
  return { items: [...own, ...(added.thread ? ['thread-id'] : []), ...(added.state ? ['run-state'] : [])], added };
}

/** Reads the thread and its state from Codex's titles, and takes our items out again before the terminal sees them. */
export class TitleFilter {
  private held = '';

  constructor(
    private readonly added: { thread: boolean; state: boolean },
    private readonly changed: (state: TitleState) => void,
  ) {}

  filter(bytes: Buffer): Buffer {
    const text = this.held + bytes.toString('latin1');
    this.held = UNFINISHED_TITLE.exec(text.slice(-2100))?.[0] ?? '';
    const whole = text.slice(0, text.length - this.held.length);
    return Buffer.from(
      whole.replace(TITLE, (sequence, title: string, end: string) => this.rewrite(sequence, title, end)),
      'latin1',
    );
  }

  private rewrite(sequence: string, title: string, end: string): string {
    const [thread, state] = [[...title.matchAll(THREAD)].at(-1), [...title.matchAll(STATE)].at(-1)];
    // While Codex waits for an approval it shows that instead of the state.
    this.changed({
      thread: thread?.[1],
      working: title.includes('Action Required') || !['Ready', 'Starting', undefined].includes(state?.[1]),
    });
    let own = title;
    for (const item of [this.added.state && state?.[0], this.added.thread && thread?.[0]]) {
      if (item && own.endsWith(item)) own = own.slice(0, -item.length).replace(/ (\| )?$/, '');
    }
    return own === '' && title !== '' ? '' : sequence.slice(0, 4) + own + end;
  }
}
