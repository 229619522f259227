// ConPTY asks the terminal for win32-input-mode, in which each key going down or up is a record:
// CSI virtual key ; scan code ; character ; down ; modifiers ; repeats _
import type { Key, KeyName } from './keys.js';

const RECORD = /^\x1b\[([\d;]*)_$/;
/** A record of no key. The console wraps each character of a paste's markers and of the terminal's answers in one. */
const WRAPPED = /\x1b\[0?;0?;(\d+);([01]?)(?:;\d*){0,2}_/g;
const UNFINISHED = /\x1b(?:\[[\d;]*)?$/;

const [ALT, CONTROL, SHIFT] = [1 | 2, 4 | 8, 16];
const BY_VIRTUAL_KEY: Record<number, KeyName> = {
  8: 'backspace',
  9: 'tab',
  13: 'enter',
  27: 'escape',
  33: 'page-up',
  34: 'page-down',
  35: 'end',
  36: 'home',
  37: 'left',
  38: 'up',
  39: 'right',
  40: 'down',
};
const WITH_CONTROL: Record<number, KeyName> = { 67: 'ctrl-c', 90: 'ctrl-z' };
/** Shift, Ctrl, Alt, the Windows keys and the locks. */
const MODIFIER_KEYS = [16, 17, 18, 20, 91, 92, 144, 145];

export function windowsKey(bytes: string): Omit<Key, 'bytes'> | undefined {
  const fields = RECORD.exec(bytes)?.[1]?.split(';').map(Number);
  if (!fields) return undefined;
  const [key = 0, , unit = 0, down = 0, state = 0] = fields;
  if (!down || MODIFIER_KEYS.includes(key)) return { name: 'passive' };
  const [alt, control] = [(state & ALT) !== 0, (state & CONTROL) !== 0];
  // AltGr counts as both.
  if (unit >= 32 && unit !== 127 && alt === control) return { name: 'text', text: String.fromCharCode(unit) };
  if (control && !alt) return { name: WITH_CONTROL[key] ?? 'other' };
  return { name: alt || state & SHIFT ? 'other' : (BY_VIRTUAL_KEY[key] ?? 'other') };
}

/** Gives wrapped ASCII back as it was, which ConPTY takes as well. `rest` may be the start of a further record. */
export function unwrapRecords(input: string): { text: string; rest: string } {
  const rest = UNFINISHED.exec(input)?.[0] ?? '';
  const text = input.slice(0, input.length - rest.length).replace(WRAPPED, (record, unit: string, down: string) => {
    if (Number(unit) > 127) return record;
    return down === '1' ? String.fromCharCode(Number(unit)) : '';
  });
  return { text, rest };
}
