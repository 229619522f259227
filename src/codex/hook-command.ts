import { createRequire } from 'node:module';
import { parse } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CodexrError } from '../base/errors.js';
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
export function relayCommand(relay: Relay, folder: string, node = process.execPath): string {
  if (relay === 'sh') return ['/bin/sh', '-c', SH_RELAY, 'hook', folder, String(process.pid)].map(shellQuote).join(' ');
  // Codex may use PowerShell or cmd, which have no quoting in common. Encoded, a path needs none.
  const script = btoa(pathToFileURL(createRequire(import.meta.url).resolve('#hook-relay')).href);
  const channel = Buffer.from(folder).toString('base64url');
  return `${asProgram(node)} -e "import(atob('${script}'))" ${channel} ${process.pid}`;
}

/**
 * The whole path, because cmd looks for a bare name in the workspace first. PowerShell takes a line that starts with a
 * quote for a string, so the quote opens after the root.
 */
function asProgram(path: string): string {
  if (/[`"“-„]|%.*%/.test(path))
    throw new CodexrError('codex-unsupported', `no hook can run ${path}, because of a character in that path`, {
      path,
    });
  const root = parse(path).root.slice(0, 'C:\\'.length);
  return `${root}"${path.slice(root.length)}"`;
}

/** Quotes and backslashes stand outside the quotes, the one spelling that sh, bash, zsh and fish read alike. */
function shellQuote(word: string): string {
  return `'${word.replace(/['\\]/g, character => `'\\${character}'`)}'`;
}
