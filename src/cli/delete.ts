import { homedir } from 'node:os';
import { hasFlag, positionalsOf, rawOf, type Argument } from '../codex/arguments.js';
import { codexHome } from '../codex/config.js';
import type { Codex } from '../codex/locate.js';
import { Threads } from '../codex/threads.js';
import { Service } from '../session/service.js';
import type { Exit } from '../terminal/pty.js';
import { passThrough } from './pass-through.js';
import { complain, notify } from './report.js';
import { withoutOwnFlags } from './settings.js';

/** `codex delete`, together with the conversation's snapshots and the branches that its rewinds left. */
export async function runDelete(codex: Codex, args: Argument[]): Promise<Exit> {
  const home = codexHome();
  const engine = new Service({ codexHome: home, home: homedir(), trackHidden: false });
  const thread = positionalsOf(args)[1]?.value ?? '';
  const branches = await engine.branchesInTheWay(thread).catch((error: unknown) => (complain(error), []));
  // Without --force the user has yet to say yes, and says it to Codex.
  const forced = hasFlag(args, '--force') && !hasFlag(args, '--remote');
  const threads = new Threads(codex, home);
  try {
    for (const branch of forced ? branches : []) await threads.delete(branch);
  } finally {
    threads.close();
  }
  const exit = await passThrough(codex, rawOf(withoutOwnFlags(args)));
  if (exit.code !== 0 && !forced && branches.length > 0)
    notify('Branches that its rewinds left behind refer to this conversation. With --force they are deleted too.');
  await engine.freeDeleted().catch(complain);
  return exit;
}
