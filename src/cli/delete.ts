import { homedir } from 'node:os';
import { hasFlag, positionalsOf, rawOf, type Argument } from '../codex/arguments.js';
import { codexHome } from '../codex/config.js';
import type { Codex } from '../codex/locate.js';
import { listRollouts } from '../codex/rollout-files.js';
import { Threads } from '../codex/threads.js';
import { branchesInTheWay, freeDeleted } from '../session/retention.js';
import { openEngine } from './open-engine.js';
import type { Exit } from '../terminal/pty.js';
import { passThrough } from './pass-through.js';
import { complain, notify } from './report.js';
import { withoutOwnFlags } from './settings.js';

/** `codex delete`, together with the conversation's snapshots and the branches that its rewinds left. */
export async function runDelete(codex: Codex, args: Argument[]): Promise<Exit> {
  const home = codexHome();
  const engine = openEngine({ codexHome: home, home: homedir(), trackHidden: false });
  const thread = positionalsOf(args)[1]?.value ?? '';
  const branches = await branchesInTheWay({ engine, home }, thread).catch((error: unknown) => (complain(error), []));
  // Without --force the user has yet to say yes, and says it to Codex.
  const forced = hasFlag(args, '--force') && !hasFlag(args, '--remote');
  const threads = new Threads(codex, home);
  try {
    for (const branch of forced ? branches : []) await threads.delete(branch);
  } finally {
    threads.close();
  }
  const existing = new Set(listRollouts(home).map(file => file.thread));
  const exit = await passThrough(codex, rawOf(withoutOwnFlags(args)));
  if (exit.code !== 0 && !forced && branches.length > 0)
    notify('Branches that its rewinds left behind refer to this conversation. With --force they are deleted too.');
  await freeDeleted({ engine, home }, existing).catch(complain);
  return exit;
}
