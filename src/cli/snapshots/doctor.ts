import { homedir, release } from 'node:os';
import { join } from 'node:path';
import type { Argument } from '../../codex/arguments.js';
import { codexHome, loadConfig, type Config } from '../../codex/config.js';
import { hooksSwitchedOff } from '../../codex/hooks.js';
import {
  codexVersion,
  locateCodex,
  NEWEST_TESTED_CODEX,
  OLDEST_CODEX,
  requireSupported,
  type Codex,
} from '../../codex/locate.js';
import { diagnose } from '../../codex/diagnosis.js';
import type { Check } from '../../codex/trial.js';
import { explain } from '../../base/errors.js';
import { layoutOf } from '../../base/layout.js';
import { VERSION } from '../../base/version.js';
import { readSettings } from '../settings.js';
import { checkStore } from './doctor-store.js';
import type { Output } from './output.js';

/** Prints what a bug report needs. Every check runs, whichever fail. */
export async function doctor(out: Output, flags: Argument[]): Promise<number> {
  const home = codexHome();
  let healthy = true;
  const check: Check = async (name, probe) => {
    const [ok, detail] = await Promise.resolve()
      .then(probe)
      .then(
        found => [true, found] as const,
        error => [false, explain(error)] as const,
      );
    // The output is meant to be pasted into a report, so it does not give away the user's name.
    const shown = homedir().length > 1 ? detail.replaceAll(homedir(), '~') : detail;
    out.emit({ check: name, ok, detail: shown }, [
      ok ? ['ok    ', 'added'] : ['FAIL  ', 'removed'],
      name.padEnd(10),
      shown,
    ]);
    healthy &&= ok;
    return ok;
  };

  await check(
    'codexr',
    () =>
      `${VERSION} on Node ${process.versions.node}, ${process.platform} ${release()} ${process.arch}, shell ${process.env.SHELL ?? 'unknown'}, terminal ${process.env.TERM ?? 'unknown'}`,
  );
  let config: Config | undefined;
  await check('config', () => {
    config = loadConfig(home, flags);
    const { enabled, engine } = readSettings(home, config, flags);
    return `snapshots ${enabled ? 'on' : 'off'}, hidden files ${engine.trackHidden ? 'tracked' : 'left out'}, hooks ${hooksSwitchedOff(config, flags) ? 'switched off' : 'on'}`;
  });
  await checkStore(home, check, out);
  let codex: Codex | undefined;
  const usable = await check('codex', () => {
    const version = codexVersion((codex = locateCodex()));
    requireSupported(codex, version);
    return `${version ?? 'unknown version'} at ${codex.path} (tested: ${OLDEST_CODEX} and ${NEWEST_TESTED_CODEX})`;
  });
  const scratch = join(layoutOf(home).root, `doctor-${process.pid}`);
  // Where the user's config cannot be read, Codex is still tried, with none.
  const outcomes = usable ? await diagnose(codex!, scratch, config ?? loadConfig(scratch, [])) : [];
  for (const outcome of outcomes)
    await check(outcome.name, () => ('found' in outcome ? outcome.found : Promise.reject(outcome.error as Error)));
  return healthy ? 0 : 1;
}
