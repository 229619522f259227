import { firstRows, hang, wrap } from './layout.js';
import type { Line, Style } from './text.js';

/** 'quiet' and 'caution' come unasked, after a turn, so they never cover the transcript or a dialog. */
export type Tone = 'warning' | 'busy' | 'quiet' | 'caution';

const MOST_WARNINGS = 3;
const LOOKS: Record<Tone | 'plain', { sign: string; signStyle: Style; style?: Style }> = {
  plain: { sign: '•', signStyle: 'accent' },
  busy: { sign: '•', signStyle: 'dim', style: 'dim' },
  quiet: { sign: '•', signStyle: 'dim', style: 'dim' },
  caution: { sign: '■', signStyle: 'warning', style: 'warning' },
  warning: { sign: '■', signStyle: 'warning', style: 'warning' },
};

interface Note {
  message: string;
  tone: Tone | 'plain';
  /** It came while the user was typing, so it lasts as long as the draft: the next key would take it unread. */
  held: boolean;
}

/** Where the program's screen has room. */
export interface Room {
  rows: string[];
  columns: number;
  /** The first row that may be drawn on. */
  first: number;
  /** Undefined while a dialog has the keyboard. */
  composer: { top: number; bottom: number; text: string } | undefined;
}

const isUnasked = ({ tone }: Pick<Note, 'tone'>): boolean => tone === 'quiet' || tone === 'caution';

/** The notes beside the composer. Warnings add up until they are dismissed; any other note replaces its like. */
export class Notes {
  private notes: Note[] = [];

  get isEmpty(): boolean {
    return this.notes.length === 0;
  }

  /** No note is about what the user just did, so completions may show in their place. */
  get canWait(): boolean {
    return this.notes.every(isUnasked);
  }

  add(message: string, tone: Note['tone'] = 'plain', typing = false): void {
    const note = { message, tone, held: typing && isUnasked({ tone }) };
    const outlives = (old: Note): boolean => {
      // An undo or a rewind is under way, which answers it.
      if (old.tone === 'caution' && tone === 'busy') return false;
      if (old.tone === 'warning' || old.tone === 'caution') return old.message !== message;
      // The line after a turn does not answer what the user asked for, so it replaces no such answer.
      return isUnasked(note) && !isUnasked(old);
    };
    this.notes = [...this.notes.filter(outlives).slice(-MOST_WARNINGS), note];
  }

  /** With a tone, only the notes of that tone go. */
  dismiss(tone?: Tone): void {
    this.notes = this.notes.filter(note => (tone ? note.tone !== tone : note.held));
  }

  place({ rows, columns, first, composer }: Room): { y: number; lines: Line[] } | undefined {
    if (composer?.text === '') this.notes = this.notes.filter(note => !note.held);
    const notes = this.notes.filter(note => composer ?? note.tone === 'warning');
    if (notes.length === 0) return undefined;
    const lines = notes.flatMap(note => linesOf(note, columns));
    if (!composer) return { y: first, lines };

    const { top, bottom } = composer;
    const ceiling = notes.every(isUnasked) ? rows.slice(0, top).findLastIndex(Boolean) + 1 : 0;
    const [above, below] = [top - Math.max(first, ceiling), rows.length - bottom - 1];
    // The rule above the composer says nothing, so it can lend its row.
    if (lines.length === above + 1 && rows[top]?.startsWith('─')) return { y: top - above, lines };
    if (lines.length > above && below > above) return { y: bottom + 1, lines: firstRows(lines, below, columns) };
    const fitting = firstRows(lines, above, columns);
    return { y: top - fitting.length, lines: fitting };
  }
}

function linesOf({ message, tone }: Note, columns: number): Line[] {
  const { sign, signStyle, style } = LOOKS[tone];
  return hang([`${sign} `, signStyle], wrap(message, columns - 3, style));
}
