import fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { toCodexrError } from '../base/errors.js';
import type { Layout } from '../base/layout.js';
import type { Argument } from './arguments.js';
import { featureSetting, type Config } from './config.js';
import { HookChannel } from './hook-channel.js';
import { askTrust, hookFlags, predictTrust, type Trust } from './hook-flags.js';
import { compareVersions, NEWEST_TESTED_CODEX, OLDEST_CODEX, type Codex } from './locate.js';

export type Hooks =
  | { flags: string[]; channel: HookChannel; off?: undefined }
  | { flags: []; channel?: undefined; off: string; failed?: boolean };

export const hooksSwitchedOff = (config: Config, args: Argument[]): boolean =>
  ['hooks', 'codex_hooks'].some(name => featureSetting(config, args, name) === false);

/** Never fails: without hooks Codex still runs, behind the Enter barrier, and `off` says why. */
export async function setUpHooks(
  codex: Codex,
  version: string | undefined,
  layout: Layout,
  config: Config,
  args: Argument[],
): Promise<Hooks> {
  if (hooksSwitchedOff(config, args)) return { flags: [], off: 'hooks are switched off' };
  let channel: HookChannel | undefined;
  try {
    channel = new HookChannel(layout.hooks);
    return {
      channel,
      flags: hookFlags(
        channel.command,
        config.overrides,
        await trustFor(codex, version, layout, channel.command, config),
      ),
    };
  } catch (error) {
    channel?.close();
    return { flags: [], off: `hooks are unavailable (${toCodexrError(error).message})`, failed: true };
  }
}

/** An untested Codex is asked, until it has once agreed with the prediction. */
async function trustFor(
  codex: Codex,
  version: string | undefined,
  layout: Layout,
  command: string,
  { overrides }: Config,
): Promise<Trust> {
  const predicted = predictTrust(command, overrides);
  const tested =
    version && compareVersions(version, OLDEST_CODEX) >= 0 && compareVersions(version, NEWEST_TESTED_CODEX) <= 0;
  const marker =
    version && !version.startsWith('0.0.0') && join(layout.cache, `hooks-agree-${encodeURIComponent(version)}`);
  if ((tested && process.platform !== 'win32') || (marker && fs.existsSync(marker))) return predicted;
  const trust = await askTrust(codex, command, overrides);
  if (marker && isDeepStrictEqual(trust, predicted)) {
    fs.mkdirSync(layout.cache, { recursive: true, mode: 0o700 });
    fs.writeFileSync(marker, '', { mode: 0o600 });
  }
  return trust;
}
