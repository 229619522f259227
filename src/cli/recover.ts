import { locateCodex } from '../codex/locate.js';
import { Threads } from '../codex/threads.js';
import { explain } from '../base/errors.js';
import { abandonedMoves, settleMove } from '../session/move-journal.js';
import { describeRecovery } from '../session/wording.js';
import { toBytePath } from '../base/paths.js';
import { layoutOf } from '../base/layout.js';
import { canonical, type EngineOptions } from '../engine/api.js';
import { openEngine } from './open-engine.js';

/** Ends the rewinds here that a kill cut off. Maps each thread that it archived to the one that is current. */
export async function recoverHere(
  options: EngineOptions,
  folders: string[],
  notify: (notice: string) => void,
): Promise<Map<string, string>> {
  const engine = openEngine(options, { recovered: recovery => notify(describeRecovery(recovery)) });
  const layout = layoutOf(options.codexHome);
  const replacements = new Map<string, string>();
  for (const move of abandonedMoves(layout, folders.map(toBytePath).map(canonical))) {
    let threads: Threads | undefined;
    try {
      threads = new Threads(locateCodex(), options.codexHome);
      const { arrived, current, left } = await settleMove(options.codexHome, layout, engine, threads, move);
      for (const thread of left) replacements.set(thread, current);
      notify(
        `An interrupted rewind was ${arrived ? 'finished' : 'rolled back'}. The files agree with conversation ${current}.`,
      );
    } catch (error) {
      notify(`An interrupted rewind is still unfinished, and will be tried again: ${explain(error)}`);
    } finally {
      threads?.close();
    }
  }
  return replacements;
}
