import { lookAround, type Composer } from '../../codex/composer.js';
import type { Tui } from '../../codex/tui.js';
import type { Display } from '../../terminal/display.js';
import { PASTE_END, PASTE_START, type Key } from '../../terminal/keys.js';

// Limits on the wait for an echo. Some keys have none, such as a motion in vim mode.
const TEXT_MS = 400;
const COMMAND_MS = 1500;
const EDIT_MS = 80;
const TAIL_LENGTH = 12;
const LONGEST_RUN = 4096;

const squeeze = (text: string): string => text.replace(/[\s\p{Cc}]/gu, '');

/** Enter can come before Codex has drawn the keys ahead of it. This knows what those should look like. */
export class Echo {
  lastKey: Key | undefined;
  /** The bytes of text typed or pasted since the last key of another kind. */
  private run = '';
  private beganInComposer = false;
  private last: { time: number; before: string | undefined } | undefined;

  constructor(
    private readonly display: Display,
    private readonly tui: Tui,
  ) {}

  /** The text typed so far went into a composer, so an Enter is meant for that, whatever the screen shows now. */
  get inComposer(): boolean {
    return this.run !== '' && this.beganInComposer;
  }

  get typed(): string {
    return Buffer.from(this.run, 'latin1').toString();
  }

  sent(key: Key): void {
    const { name, bytes, text } = (this.lastKey = key);
    const typed =
      name === 'paste'
        ? bytes.replace(PASTE_START, '').replace(PASTE_END, '')
        : Buffer.from(text ?? '').toString('latin1');
    const isText = name === 'text' || name === 'paste';
    const composer = isText && this.run ? undefined : this.tui.composer;
    if (!this.run) this.beganInComposer = composer !== undefined;
    this.run = isText ? (this.run + typed).slice(-LONGEST_RUN) : '';
    this.last = { time: Date.now(), before: composer?.text };
  }

  /** The composer once it shows every key sent so far. */
  async composer(): Promise<Composer | undefined> {
    const { display, last } = this;
    const typed = squeeze(this.typed);
    const tail = typed.slice(-TAIL_LENGTH);
    const plainLimit = typed ? TEXT_MS : EDIT_MS;
    const limit = /^[/!]/.test(typed) ? COMMAND_MS : plainLimit;
    const isShown = (): boolean => {
      const { composer } = this.tui;
      // A menu takes keys without echoing them in a composer.
      if (!composer) return limit === COMMAND_MS ? !!lookAround(display.mirror.screen, this.typed) : !this.inComposer;
      return tail
        ? squeeze(composer.text).includes(tail) || /\[(Pasted Content|Image #)/.test(composer.text)
        : composer.text !== last?.before;
    };
    if (last && Date.now() < last.time + limit) await display.until(isShown, last.time + limit - Date.now());
    await display.until(() => true, TEXT_MS);
    [this.run, this.last] = ['', undefined];
    return this.tui.composer;
  }
}
