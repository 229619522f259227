import { hasFlag, rawOf, type Argument } from '../codex/arguments.js';
import { locateCodex } from '../codex/locate.js';
import type { Exit } from '../terminal/pty.js';
import { VERSION } from '../base/version.js';
import { passThrough } from './pass-through.js';
import { withoutOwnFlags } from './settings.js';

const HELP = `
codexr runs Codex as above, and adds file snapshots (unofficial, not affiliated with OpenAI).

In the composer:
  /rewind [N] [--code | --conversation] [--git]
                    Go back to before a prompt, files and conversation together
  /changes [N]      Show what the Nth latest prompt changed; there, u undoes chosen files or hunks
  /undo [N]         Take back that prompt's changes alone, and keep the conversation
  /branches         Compare the attempts that rewinds left behind, and switch between them
  /redo, /unrewind  Take back the latest rewind, undo or switch
  /status           Also shows the snapshots' state, size and coverage

Commands:
  snapshots         List, compare and restore snapshots from a shell (see \`codexr snapshots --help\`)

Options:
      --enable file_snapshots, --disable file_snapshots
          Switch snapshots on (the default) or off
`;

/** `--version` and `--help`: ours, and Codex's. Ours is printed even where Codex is missing. */
export async function about(args: Argument[]): Promise<Exit> {
  const wantsVersion = hasFlag(args, '--version') && !hasFlag(args, '--help');
  if (wantsVersion) process.stdout.write(`codexr ${VERSION}\n`);
  try {
    return await passThrough(locateCodex(), rawOf(withoutOwnFlags(args)));
  } finally {
    if (!wantsVersion) process.stdout.write(HELP);
  }
}
