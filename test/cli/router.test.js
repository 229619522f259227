import { expect, test } from 'vitest';
import { Lifecycle } from '../../src/cli/tui/lifecycle.ts';
import { Router } from '../../src/cli/tui/router.ts';
import { Tui } from '../../src/codex/tui.ts';
import { Display } from '../../src/terminal/display.ts';
import { Keyboard } from '../../src/terminal/keyboard.ts';

const COMPOSER = '\x1b[1m›\x1b[m ';
const MENU = '\x1b[?25l› 1. Yes\r\n\r\n  Press \x1b[1menter\x1b[m to confirm';
const IDLE = { thread: 'a', working: false, asking: false };

/** The real router and screen. `events` is what reached the barrier and Codex, in order. */
function wired({ lets = true, config = {} } = {}) {
  const events = [];
  const display = new Display({ columns: 40, rows: 6 }, () => undefined);
  const tui = Object.assign(new Tui({ launch: { config: { merged: config } } }, display), { title: IDLE });
  const note = name => () => (events.push(name), Promise.resolve(lets));
  const barrier = { approvalAsked: note('asked'), passAnswer: note('answer'), pass: note('snapshot') };
  const ui = { dismiss: () => undefined, warn: error => events.push(error.message) };
  const session = { tui, ui, follower: { current: {}, refresh: () => Promise.resolve() } };
  const lifecycle = new Lifecycle(session, {}, barrier);
  const forward = bytes => events.push(bytes.toString());
  const keyboard = new Keyboard({ forward, route: (key, next) => router.route(key, next), failed: ui.warn });
  const router = new Router(session, { display, keyboard, barrier, lifecycle });
  const draw = text => (display.show(Buffer.from(`\x1b[2J\x1b[H${text}`)), display.until(() => true, 1000));
  return { events, lifecycle, draw, press: keys => keyboard.receive(Buffer.from(keys)) };
}

async function atApproval(options) {
  const wiring = wired(options);
  await wiring.draw(MENU);
  for (let blink = 0; blink < 2; blink++) wiring.lifecycle.titleChanged({ ...IDLE, working: true, asking: true });
  return wiring;
}

test.each([
  ['a letter', 'y'],
  ['a digit', '1'],
  ['Enter', '\r'],
  ['a key of a keymap', '\x1b[20~'],
  ['a click', '\x1b[<0;3;1M'],
])('%s waits for the barrier at an approval, where an arrow or the wheel does not', async (_, keys) => {
  const { events, press } = await atApproval();
  press(`\x1b[B\x1b[<64;3;1M${keys}`);
  await expect.poll(() => events).toEqual(['asked', '\x1b[B\x1b[<64;3;1M', 'answer', keys]);
});

test('an answer that the barrier refuses never reaches Codex', async () => {
  const { events, press } = await atApproval({ lets: false });
  press('y\x1b[B');
  await expect.poll(() => events).toEqual(['asked', 'answer', '\x1b[B']);
});

test.each([
  ['a text field of an unknown kind', '>>> rm a', ['snapshot', '\r']],
  ['a screen with no cursor and no hint', '\x1b[?25lsomething new', ['snapshot', '\r']],
  ['a menu', MENU, ['\r']],
])('after a composer has been seen, Enter on %s', async (_, screen, expected) => {
  const { events, draw, press } = wired();
  await draw(COMPOSER);
  await draw(screen);
  press('\r');
  await expect.poll(() => events).toEqual(expected);
});

test('in an external editor Enter is only a key, and afterwards it is held again', async () => {
  const { events, draw, press } = wired();
  await draw(COMPOSER);
  press('\x07');
  await draw('/rewind');
  press('/rewind\r');
  await draw(`${COMPOSER}edited`);
  press('\r');
  await expect.poll(() => events).toEqual(['\x07', '/rewind\r', 'snapshot', '\r']);
});

test("a chord waits whole for its snapshot, and Codex's other chords arrive in order", async () => {
  const { events, draw, press } = wired({ config: { tui: { keymap: { composer: { submit: 'ctrl-x ctrl-s' } } } } });
  await draw(`${COMPOSER}draft`);
  press('\x1b[D\x18a\x18\x13');
  await expect.poll(() => events.join('')).toBe('\x1b[D\x18asnapshot\x18\x13');
});

test.each([
  [{}, '!rm a\rb'],
  [{ tui: { disable_paste_burst: true } }, '!rm asnapshot\rb'],
])('an Enter amid fast text is held only where Codex would submit on it: %j', async (config, expected) => {
  const { events, draw, press } = wired({ config });
  await draw(`${COMPOSER}!rm a`);
  press('!rm a\rb');
  await expect.poll(() => events.join('')).toBe(expected);
});
