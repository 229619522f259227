// A stroke is a key with its modifiers, written as keymaps write it: `f9`, `ctrl-alt-s`, `shift-enter`.

const MODIFIER_BITS = { ctrl: 4, alt: 2, shift: 1 };
const ALIASES: Record<string, string> = {
  control: 'ctrl',
  option: 'alt',
  escape: 'esc',
  return: 'enter',
  spacebar: 'space',
  pgup: 'page-up',
  pageup: 'page-up',
  pgdn: 'page-down',
  pagedown: 'page-down',
  del: 'delete',
  minus: '-',
};
const CODES: Record<string, number> = { tab: 9, enter: 13, esc: 27, space: 32, backspace: 127 };
const FINALS: Record<string, string> = {
  ...{ up: 'A', down: 'B', right: 'C', left: 'D', end: 'F', home: 'H' },
  ...{ f1: 'P', f2: 'Q', f3: 'R', f4: 'S' },
};
const TILDES: Record<string, number> = {
  ...{ home: 1, insert: 2, delete: 3, end: 4, 'page-up': 5, 'page-down': 6 },
  ...Object.fromEntries(
    [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34].map((n, i) => [`f${i + 1}`, n]),
  ),
};
// Kitty's codes for F13 and the keypad's Enter, and Windows' for F1.
const [KITTY_F13, KITTY_ENTER, WINDOWS_F1] = [57376, 57414, 112];
const CSI_KEY = /^\x1b[[O](\d*)(?::[\d:]*)?(?:;(\d*)(?::(\d))?)?(?:;([\d:]*))?([A-Za-z~])$/;
const WINDOWS_KEY = /^\x1b\[(\d*);\d*;(\d*);1;(\d*)(?:;\d*)?_$/;

/** One spelling for each stroke. */
export function parseStroke(written: string): string {
  const words = written.toLowerCase().split('-');
  const named = words.map(word => ALIASES[word] ?? word);
  const held = Object.entries(MODIFIER_BITS).reduce((sum, [name, bit]) => sum | (named.includes(name) ? bit : 0), 0);
  return spell(named.filter(word => !Object.hasOwn(MODIFIER_BITS, word)).join('-'), held);
}

/** The stroke that a key's bytes stand for, in any encoding. None for a release, or for what is no key. */
export function strokeOf(bytes: string): string | undefined {
  if (bytes.length === 1) return legacyStroke(bytes.charCodeAt(0), 0);
  if (bytes.length === 2 && bytes[0] === '\x1b') return legacyStroke(bytes.charCodeAt(1), MODIFIER_BITS.alt);
  const windows = WINDOWS_KEY.exec(bytes);
  if (windows) return windowsStroke(Number(windows[1]), Number(windows[2]), Number(windows[3]));
  const [, code = '', modifiers, event, third, final] = CSI_KEY.exec(bytes) ?? [];
  if (!final || event === '3') return undefined;
  const held = Number(modifiers || 1) - 1;
  if (final === 'Z') return 'shift-tab';
  if (final === 'u') return spell(nameOfCode(Number(code)), held);
  // xterm's modifyOtherKeys puts the key's code last.
  if (final === '~' && code === '27') return spell(nameOfCode(Number(third)), held);
  const name = final === '~' ? keyFor(TILDES, Number(code)) : keyFor(FINALS, final);
  return name && spell(name, held);
}

/** The bytes that press a stroke: the classic ones where there are any, since every console passes those on. */
export function bytesOf(stroke: string): string {
  const [, prefix = '', name = ''] = /^((?:ctrl-|alt-|shift-)*)(.+)$/.exec(stroke) ?? [];
  const held = Object.entries(MODIFIER_BITS).reduce((sum, [word, bit]) => sum | (prefix.includes(word) ? bit : 0), 0);
  if (TILDES[name]) return `\x1b[${TILDES[name]}${held ? `;${held + 1}` : ''}~`;
  if (FINALS[name]) return `\x1b[${held ? `1;${held + 1}` : ''}${FINALS[name]}`;
  const code = CODES[name] ?? (/^f\d+$/.test(name) ? KITTY_F13 + Number(name.slice(1)) - 13 : name.charCodeAt(0));
  const classic = [String.fromCharCode(code), String.fromCharCode(code & 31)];
  return classic.find(bytes => strokeOf(bytes) === stroke && code < 128) ?? `\x1b[${code};${held + 1}u`;
}

function legacyStroke(code: number, held: number): string {
  if (code < 32 && !keyFor(CODES, code))
    return spell(nameOfCode(code === 0 ? 32 : code + 96), held | MODIFIER_BITS.ctrl);
  return spell(nameOfCode(code), code >= 65 && code <= 90 ? held | MODIFIER_BITS.shift : held);
}

function windowsStroke(key: number, character: number, state: number): string {
  const held = (state & 12 ? MODIFIER_BITS.ctrl : 0) | (state & 3 ? MODIFIER_BITS.alt : 0) | Number((state & 16) > 0);
  if (key >= WINDOWS_F1 && key < WINDOWS_F1 + 24) return spell(`f${key - WINDOWS_F1 + 1}`, held);
  return spell(nameOfCode(character < 32 && key <= 90 ? key : character), held);
}

function nameOfCode(code: number): string {
  if (code === KITTY_ENTER) return 'enter';
  if (code >= KITTY_F13 && code < KITTY_F13 + 12) return `f${code - KITTY_F13 + 13}`;
  return keyFor(CODES, code) ?? String.fromCharCode(code).toLowerCase();
}

const keyFor = <T>(table: Record<string, T>, value: T): string | undefined =>
  Object.keys(table).find(name => table[name] === value);

const spell = (name: string, held: number): string =>
  [...Object.entries(MODIFIER_BITS).flatMap(([word, bit]) => (held & bit ? [word] : [])), name].join('-');
