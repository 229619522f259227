import { createRequire } from 'node:module';
import { DISK_FULL, UNHEARD } from './hook-protocol.js';

/**
 * $1 is the channel and $2 our pid. The call is a file and so is the answer, because a sandbox that forbids writing
 * files still lets its processes write to a FIFO. The signal and the FIFO only wake the other side. Opening the FIFO
 * never blocks, and reading it blocks only while we hold it open, so the relay cannot outlive us.
 */
const SH_RELAY = [
  'exec 3>&2 2>/dev/null; umask 077; c="$1/$$"; [ -d "$1" ] || exit 0',
  `mkfifo "$c.wake" || { echo '${UNHEARD}'; exit 0; }`,
  'command exec 4<>"$c.wake" 5<"$c.wake" 4>&-; kill -s URG "$2"',
  'cat >"$c.call" || true >"$c.cut"',
  'while [ -e "$c.call" ]; do kill -s URG "$2" || exit 1; read -r _ <&5 || sleep 0.005; done',
  '[ ! -e "$c.say" ] || exec cat "$c.say"',
  `[ ! -e "$c.no" ] || { cat "$c.no"; [ -s "$c.no" ] || echo "${DISK_FULL}"; exit 2; } >&3`,
].join('; ');

export type Relay = 'sh' | 'node';

/** The command line that Codex hands to the user's shell, to carry one hook call to `folder`. */
export function relayCommand(relay: Relay, folder: string): string {
  if (relay === 'sh') return ['/bin/sh', '-c', SH_RELAY, 'hook', folder, String(process.pid)].map(shellQuote).join(' ');
  return `node "${createRequire(import.meta.url).resolve('#hook-relay')}" "${folder}" ${process.pid}`;
}

/** Quotes and backslashes stand outside the quotes, the one spelling that sh, bash, zsh and fish read alike. */
function shellQuote(word: string): string {
  return `'${word.replace(/['\\]/g, character => `'\\${character}'`)}'`;
}
