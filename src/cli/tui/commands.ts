import { CodexrError } from '../../base/errors.js';
import { switchBranch } from '../../session/branches.js';
import { redo } from '../../session/redo.js';
import { rewind, type RewindCommand } from '../../session/rewind.js';
import type { Session } from '../../session/session.js';
import { showChanges, undo } from '../../session/undo.js';

/** Where a draft is the beginning of several, Tab takes the first. */
export const COMMANDS: Record<string, string> = {
  '/rewind': 'go back to before a prompt, files and conversation together',
  '/changes': 'show what the latest prompt changed, or the Nth latest',
  '/undo': "take back one prompt's changes, and keep the conversation",
  '/branches': 'compare the attempts that rewinds left behind, and switch',
  '/redo': 'take back the latest rewind, undo or switch',
  '/unrewind': 'the same as /redo',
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

/** The others have no need of an app-server. */
export const mayMoveConversation = (name: string): boolean => name !== '/changes' && name !== '/undo';

/** `name` is one of COMMANDS. */
export async function runCommand(session: Session, name: string, words: string[]): Promise<void> {
  if (name === '/rewind') return rewind(session, parseRewind(words));
  if (name === '/changes') return showChanges(session, parseNumber(name, words));
  if (name === '/undo') return undo(session, parseNumber(name, words));
  if (words.length > 0) throw new CodexrError('usage', `${name} takes no arguments`);
  return name === '/branches' ? switchBranch(session) : redo(session);
}

const isNumber = (word: string): boolean => /^\d+$/.test(word) && Number(word) > 0;

function parseNumber(name: string, words: string[]): number {
  const wrong = words.find((word, i) => i > 0 || !isNumber(word));
  if (wrong === undefined) return Number(words[0] ?? 1);
  throw new CodexrError('usage', `${name} does not understand "${wrong}"`, {
    hint: `Usage: ${name} [N], where 1 is the latest prompt.`,
  });
}

function parseRewind(words: string[]): RewindCommand {
  const command: RewindCommand = { halves: 'both' };
  for (const word of words) {
    const half = word === '--code' ? 'code' : word === '--conversation' ? 'conversation' : undefined;
    if (half && command.halves === 'both') command.halves = half;
    else if (word === '--git') command.git = true;
    else if (isNumber(word) && !command.count) command.count = Number(word);
    else
      throw new CodexrError('usage', `/rewind does not understand "${word}"${half ? ' beside another mode' : ''}`, {
        hint: USAGE,
      });
  }
  if (command.git && command.halves === 'conversation')
    throw new CodexrError('usage', '--git goes with the files, not with --conversation', { hint: USAGE });
  return command;
}
