#!/usr/bin/env node
// The real Codex, altered as $ALTERATION says, in the ways that a future release might differ.
import { spawnSync } from 'node:child_process';
import pty from 'node-pty';

const { ALTERATION, REAL_CODEX, CLAIMED_VERSION = '9.0.0' } = process.env;
const DROPPED = { title: /^tui\.terminal_title=/, hooks: /^hooks\./, 'silent hooks': /^hooks\./ };
const REDRAWN = {
  composer: text => text.replaceAll('›', '❯'),
  // Its list shows /recap under the name of one of ours.
  command: text => text.replaceAll('/recap', '/redo '),
};
let args = process.argv.slice(2);
const isServer = args.includes('app-server');

if (args.includes('--version')) {
  console.log(`codex-cli ${CLAIMED_VERSION}`);
  process.exit(0);
}
if (ALTERATION === 'fork' && isServer && !args.some(word => word.startsWith('hooks.'))) {
  console.error('WARNING: this is not the cause');
  console.error('error: no such thing any more');
  process.exit(2);
}
if (DROPPED[ALTERATION] && !(ALTERATION === 'silent hooks' && isServer)) {
  args = args.filter((word, i, all) => !DROPPED[ALTERATION].test(word === '-c' ? all[i + 1] : word));
}
if (ALTERATION === 'keymap' && !isServer) args.unshift('-c', 'tui.keymap.composer.submit="f9"');
if (!REDRAWN[ALTERATION] || isServer) process.exit(spawnSync(REAL_CODEX, args, { stdio: 'inherit' }).status ?? 1);

const child = pty.spawn(REAL_CODEX, args, {
  cols: process.stdout.columns,
  rows: process.stdout.rows,
  env: { ...process.env },
});
const typed = bytes => (ALTERATION === 'command' ? bytes.toString().replaceAll('/redo', '/recap') : bytes);
process.stdin.setRawMode(true).on('data', bytes => child.write(typed(bytes)));
child.onData(text => process.stdout.write(REDRAWN[ALTERATION](text)));
child.onExit(({ exitCode }) => process.exit(exitCode));
