import { CodexrError } from '../../base/errors.js';
import { redo } from '../../session/redo.js';
import { rewind, type RewindCommand } from '../../session/rewind.js';
import type { Session } from '../../session/session.js';

export const COMMANDS: Record<string, string> = {
  '/rewind': 'go back to before a prompt, files and conversation together',
  '/redo': 'undo the latest rewind',
  '/unrewind': 'undo the latest rewind',
};

const USAGE = 'Usage: /rewind [N] [--code | --conversation] [--git], where 1 is the latest prompt.';

/** Those that the draft is the beginning of. */
export function completionsOf(draft: string): string[] {
  return draft.length < 3 ? [] : Object.keys(COMMANDS).filter(name => name.startsWith(draft));
}

/** Only a draft of one line is a command: a longer one is a prompt that mentions it. */
export function commandIn(draft: string): { name: string; words: string[] } | undefined {
  const [name = '', ...words] = draft.trimEnd().split(/ +/);
  return Object.hasOwn(COMMANDS, name) && !draft.trimEnd().includes('\n') ? { name, words } : undefined;
}

/** `name` is one of COMMANDS. */
export async function runCommand(session: Session, name: string, words: string[]): Promise<void> {
  if (name === '/rewind') return rewind(session, parseRewind(words));
  if (words.length > 0) throw new CodexrError('usage', `${name} takes no arguments`);
  return redo(session);
}

function parseRewind(words: string[]): RewindCommand {
  const command: RewindCommand = { halves: 'both' };
  for (const word of words) {
    const half = word === '--code' ? 'code' : word === '--conversation' ? 'conversation' : undefined;
    if (half && command.halves === 'both') command.halves = half;
    else if (word === '--git') command.git = true;
    else if (/^\d+$/.test(word) && Number(word) > 0 && !command.count) command.count = Number(word);
    else
      throw new CodexrError('usage', `/rewind does not understand "${word}"${half ? ' beside another mode' : ''}`, {
        hint: USAGE,
      });
  }
  if (command.git && command.halves === 'conversation')
    throw new CodexrError('usage', '--git goes with the files, not with --conversation', { hint: USAGE });
  return command;
}
