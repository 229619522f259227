import { toCodexrError } from '../../base/errors.js';
import type { Argument } from '../../codex/arguments.js';
import { codexHome, loadConfig } from '../../codex/config.js';
import { layoutOf } from '../../base/layout.js';
import { openEngine } from '../open-engine.js';
import { describeRecovery } from '../../session/wording.js';
import { listFolder } from '../../base/disk.js';
import { toBytePath } from '../../base/paths.js';
import { canonical } from '../../engine/api.js';
import { complain, notify } from '../report.js';
import { readSettings } from '../settings.js';
import type { Context } from './context.js';
import type { Output } from './output.js';

/** Opens the engine for one command, once any restore that was interrupted here has ended. */
export async function withContext(
  flags: Argument[],
  paths: string[],
  out: Output,
  task: (context: Context, enabled: boolean) => Promise<number | void>,
): Promise<number> {
  const home = codexHome();
  const settings = readSettings(home, loadConfig(home, flags), flags);
  const engine = openEngine(settings.engine, {
    progress: out.progress,
    passedOver: notify,
    recovered: recovery => notify(describeRecovery(recovery)),
  });
  const cwd = canonical(toBytePath(process.cwd()));
  const place = { roots: [cwd] };
  try {
    // A recovery that fails must not bar `list`, `verify` or `delete`, which are the way out. A
    // capture or restore meets it again.
    await engine
      .recover(place)
      .catch(error =>
        ['io', 'store-damaged'].includes(toCodexrError(error).code) ? complain(error) : Promise.reject(error as Error),
      );
    if (listFolder(layoutOf(home).moves).length > 0)
      await (await import('../recover.js')).recoverHere(settings.engine, [process.cwd()], notify);
    const code = await task({ engine, home, place, out, cwd, paths }, settings.enabled);
    return code ?? 0;
  } finally {
    await engine.close();
    out.clearProgress();
  }
}
