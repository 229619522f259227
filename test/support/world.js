import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { onTestFinished } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { World } from '../../scripts/offline/world.ts';
import { compareVersions } from '../../src/codex/locate.ts';
import { filesIn } from './files.js';

export const [ENTER, ESCAPE, TAB, UP, DOWN, RIGHT] = ['\r', '\x1b', '\t', '\x1b[A', '\x1b[B', '\x1b[C'];

/** In a later Codex, `/goal` only switches the effort to `persistent`. */
export const goalsTakeTurns = () =>
  compareVersions(/\d\S+/.exec(execFileSync(codexBin, ['--version']))[0], '0.178.0') < 0;

export async function createWorld(options) {
  const world = await World.create(options);
  onTestFinished(() => world.close());
  return { world, files: filesIn(world.workspace) };
}

/** A world with codexr running in it. `seed` are the files that it starts with. */
export async function start({ seed = {}, args, terminal, ...options } = {}) {
  const { world, files } = await createWorld(options);
  files.write(seed);
  return { world, files, tui: await world.launch(args, terminal) };
}

export const threadOf = rollout => /([0-9a-f-]{36})(_[0-9a-f-]{36})?\.jsonl$/.exec(rollout)[1];
export const lastRequest = world => JSON.stringify(world.model.requests.at(-1).input);
export const jsonLines = text =>
  text
    .split('\n')
    .filter(Boolean)
    .map(line => JSON.parse(line));
export const payloadsOf = rollout => jsonLines(fs.readFileSync(rollout, 'utf8')).map(line => line.payload);

/** A step that the model holds back until `release` is called. */
export function heldStep(step = { say: 'Done.' }) {
  const held = { reached: false };
  const released = new Promise(resolve => (held.release = resolve));
  held.step = { ...step, until: () => ((held.reached = true), released) };
  return held;
}

export async function rewind(tui, words = '1') {
  await tui.enter(`/rewind ${words}`);
  await tui.see('• Rewound');
}

export async function redo(tui) {
  if (tui.draft) await tui.clear();
  await tui.enter('/redo');
  await tui.see('• Redone');
}

/** Enters a command, expects a question that shows each of `texts`, and answers it with `keys`. */
export async function answer(tui, command, texts, keys = ENTER) {
  await tui.enter(command);
  await tui.see('enter select · esc cancel');
  for (const text of texts) await tui.see(text);
  tui.press(keys);
}

export async function quit(tui) {
  if (tui.draft) await tui.clear();
  await tui.enter('/quit');
  await tui.until(() => tui.exit);
}
