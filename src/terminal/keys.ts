import { unwrapRecords, windowsKey } from './windows-keys.js';

export type KeyName =
  | 'text'
  | 'paste'
  | 'enter'
  | 'tab'
  | 'escape'
  | 'backspace'
  | 'ctrl-c'
  | 'ctrl-s'
  | 'ctrl-z'
  | 'up'
  | 'down'
  | 'left'
  | 'right'
  | 'page-up'
  | 'page-down'
  | 'home'
  | 'end'
  /** The terminal answering a query, or reporting focus: not the user typing. */
  | 'report'
  /** A key coming up, or the mouse. */
  | 'passive'
  | 'other';

/** Bytes are strings with one character each, so that they go on exactly as they came. */
export interface Key {
  name: KeyName;
  bytes: string;
  text?: string;
  repeat?: boolean;
}

export const PASTE_START = '\x1b[200~';
export const PASTE_END = '\x1b[201~';

// A lone ESC is the Escape key unless more follows at once. Anything longer is almost surely a sequence in two parts.
const ESCAPE_WAIT_MS = 30;
const SEQUENCE_WAIT_MS = 500;

const WHOLE =
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1bO[@-~]|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}/y;
const UNFINISHED = /(?:\x1b(?:\[[0-?]*[ -/]*|O|[\]P_][^\x07\x1b]*\x1b?)?|[\xc2-\xf4][\x80-\xbf]{0,2})$/y;
const ALT_KEY = /\x1b[^\x1b\x80-\xff]/y;
const REPORT = /^\x1b(?:\[(?:[?>].*|[\d;]*(?:[IORnt]|\$y))|[\]P_].+)$/s;
const CSI_KEY = /^\x1b[[O](\d*)(?::[\d:]*)?(?:;(\d*)(?::(\d))?)?(?:;([\d:]*))?([A-Za-z~])$/;

const BY_CODE: Record<number, KeyName> = {
  8: 'backspace',
  9: 'tab',
  13: 'enter',
  27: 'escape',
  127: 'backspace',
  57414: 'enter',
};
const BY_FINAL: Record<string, KeyName> = { A: 'up', B: 'down', C: 'right', D: 'left', H: 'home', F: 'end' };
const BY_TILDE: Record<string, KeyName> = { 1: 'home', 4: 'end', 5: 'page-up', 6: 'page-down', 7: 'home', 8: 'end' };
const WITH_CONTROL: Record<number, KeyName> = { 99: 'ctrl-c', 115: 'ctrl-s', 122: 'ctrl-z' };
const [SHIFT, CONTROL, LOCKS] = [1, 4, 64 | 128];

/** Splits terminal input into keys, in legacy, kitty or Windows' encoding, however the reads cut it. */
export class KeyDecoder {
  private pending = '';
  /** Comes after `pending`, and may yet turn out to be a record that wraps more of it. */
  private unread = '';
  private pasting = false;
  /** With the kitty protocol on, Escape has a sequence of its own. */
  private kitty = false;

  /** How long to wait for the rest before calling `flush`, if anything is held back. */
  get patience(): number | undefined {
    const held = this.pending + this.unread;
    if (held === '' || this.pasting) return undefined;
    return /^\x1b+$/.test(held) && !this.kitty ? ESCAPE_WAIT_MS : SEQUENCE_WAIT_MS;
  }

  push(bytes: Buffer): Key[] {
    const { text, rest } = unwrapRecords(this.unread + bytes.toString('latin1'));
    this.unread = rest;
    return this.decode(text);
  }

  flush(): Key[] {
    const keys = this.decode(this.unread);
    const bytes = this.pending;
    [this.pending, this.unread] = ['', ''];
    return bytes ? [...keys, { name: bytes === '\x1b' ? 'escape' : 'other', bytes }] : keys;
  }

  private decode(text: string): Key[] {
    const input = this.pending + text;
    const keys: Key[] = [];
    let at = 0;
    while (at < input.length) {
      const key = this.pasting ? this.readPaste(input, at) : this.readKey(input, at);
      if (!key) break;
      keys.push(key);
      at += key.bytes.length;
    }
    this.pending = input.slice(at);
    return keys;
  }

  private readPaste(input: string, at: number): Key | undefined {
    const end = input.indexOf(PASTE_END, at);
    if (end >= 0) {
      this.pasting = false;
      return { name: 'paste', bytes: input.slice(at, end + PASTE_END.length) };
    }
    const marker = input.lastIndexOf('\x1b');
    const safe = marker >= at && PASTE_END.startsWith(input.slice(marker)) ? marker : input.length;
    return safe > at ? { name: 'paste', bytes: input.slice(at, safe) } : undefined;
  }

  private readKey(input: string, at: number): Key | undefined {
    const match = (pattern: RegExp): string | undefined => ((pattern.lastIndex = at), pattern.exec(input)?.[0]);
    const whole = match(WHOLE);
    if (!whole && match(UNFINISHED)) return undefined;
    const bytes = whole ?? match(ALT_KEY) ?? input[at]!;
    this.pasting = bytes === PASTE_START;
    this.kitty ||= /^\x1b\[\?[1-9]\d*u$/.test(bytes);
    return { bytes, ...(this.pasting ? { name: 'paste' } : (windowsKey(bytes) ?? identify(bytes))) };
  }
}

function identify(bytes: string): Omit<Key, 'bytes'> {
  const first = bytes.charCodeAt(0);
  if (first !== 27 || bytes.length === 1) {
    if (first >= 32 && first !== 127) return { name: 'text', text: Buffer.from(bytes, 'latin1').toString() };
    return { name: BY_CODE[first] ?? WITH_CONTROL[first + 96] ?? 'other' };
  }
  if (REPORT.test(bytes) && bytes[1] !== 'O') return { name: 'report' };
  if (bytes.startsWith('\x1b[<')) return { name: 'passive' };
  const [, code = '', modifiers, event, text, final = ''] = CSI_KEY.exec(bytes) ?? [];
  if (event === '3') return { name: 'passive' };
  const held = (Number(modifiers || 1) - 1) & ~LOCKS;
  // xterm's modifyOtherKeys puts the key's code last.
  const point = final === 'u' ? code : final === '~' && code === '27' ? text : undefined;
  const key = point
    ? kittyKey(Number(point), held, text)
    : { name: held === 0 ? (final === '~' ? BY_TILDE[code] : BY_FINAL[final]) : undefined };
  return { ...key, name: key.name ?? 'other', repeat: event === '2' };
}

function kittyKey(code: number, held: number, text: string | undefined): { name?: KeyName; text?: string } {
  if (held === CONTROL) return { name: WITH_CONTROL[code] };
  if (BY_CODE[code]) return { name: held === 0 ? BY_CODE[code] : undefined };
  const point = Number(text?.split(':')[0] || code);
  const printable = (held & ~SHIFT) === 0 && point >= 32 && point <= 0x10ffff && (point < 0xe000 || point > 0xf8ff);
  return printable ? { name: 'text', text: String.fromCodePoint(point) } : {};
}
