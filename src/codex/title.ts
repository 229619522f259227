import { setting, stringsOf, type Config } from './config.js';

const DEFAULT_ITEMS = ['activity', 'thread-name', 'project-name'];
const ACTIVITY_ITEMS = ['activity', 'spinner'];

const TITLE = /\x1b\]0;([^\x07\x1b]*)(\x07|\x1b\\)/g;
const UNFINISHED_TITLE = /\x1b(?:\](?:0(?:;[^\x07\x1b]{0,2048}\x1b?)?)?)?$/;
const THREAD = String.raw`(?<thread>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{5,12})(?:\.\.\.)?`;
// An item is set off by " | ", or by a space where the activity indicator is beside it.
const OWN = String.raw`(?:$| \| (?<own>.*)| (?<spinning>.*))`;
const ASKING = new RegExp(String.raw`^(?<banner>\[ . \] Action Required) \| ${THREAD}${OWN}`, 's');
const WITH_THREAD = new RegExp(String.raw`^${THREAD} \| (?<state>\w+)${OWN}`, 's');
const WITHOUT_THREAD = new RegExp(`^(?<state>Ready|Starting|Working|Thinking|Waiting)${OWN}`, 's');

export interface TitleState {
  /** The start of the current thread's id. */
  thread: string | undefined;
  working: boolean;
  /** Codex waits for an approval, or for the answer to a question. */
  asking: boolean;
}

export const NO_TITLE: TitleState = { thread: undefined, working: false, asking: false };

/**
 * Our items, then the user's own. Ours come first because names, folders and branches can hold any text, and a long
 * title is cut at its end. Only with the activity item does Codex say that it is asking something.
 */
export function titleItems(config: Config): { items: string[]; addedActivity: boolean } {
  const own = stringsOf(setting(config.merged, 'tui', 'terminal_title')) ?? DEFAULT_ITEMS;
  const addedActivity = !own.some(item => ACTIVITY_ITEMS.includes(item));
  return { items: ['thread-id', 'run-state', ...(addedActivity ? ['activity'] : []), ...own], addedActivity };
}

/** Reads the thread and its state from Codex's titles, and takes our items out again before the terminal sees them. */
export class TitleFilter {
  private held = '';
  private shown = '';

  constructor(
    private readonly addedActivity: boolean,
    private readonly changed: (state: TitleState) => void,
  ) {}

  filter(bytes: Buffer): Buffer {
    const text = this.held + bytes.toString('latin1');
    this.held = UNFINISHED_TITLE.exec(text.slice(-2100))?.[0] ?? '';
    const whole = text.slice(0, text.length - this.held.length);
    return Buffer.from(
      whole.replace(TITLE, (_, title: string, end: string) => this.rewrite(title, end)),
      'latin1',
    );
  }

  private rewrite(title: string, end: string): string {
    const parts = (ASKING.exec(title) ?? WITH_THREAD.exec(title) ?? WITHOUT_THREAD.exec(title))?.groups;
    const { banner, thread, state = 'Ready' } = parts ?? {};
    const asking = banner !== undefined;
    this.changed({ thread, asking, working: asking || (state !== 'Ready' && state !== 'Starting') });
    const own = parts ? this.usersPart(parts) : title;
    // Someone who wants no title from Codex keeps the one that the shell gave.
    if (own === '' && this.shown === '') return '';
    this.shown = own;
    return `\x1b]0;${own}${end}`;
  }

  private usersPart({ banner, own = '', spinning }: Record<string, string | undefined>): string {
    if (this.addedActivity) return spinning?.replace(/^[^ ]+ ?/, '') ?? own;
    return spinning ?? [banner, own].filter(Boolean).join(' | ');
  }
}
