import fs from 'node:fs';
import type { Argument } from '../codex/arguments.js';
import { codexHome, loadConfig } from '../codex/config.js';
import { setUpHooks, type Hooks } from '../codex/hooks.js';
import { isRemote, launchRoots, type Launch } from '../codex/launch.js';
import { codexVersion, requireSupported, type Codex } from '../codex/locate.js';
import { CodexrError } from '../base/errors.js';
import { WITHOUT_HOOKS } from '../session/wording.js';
import { listFolder } from '../base/disk.js';
import { layoutOf, type Layout } from '../base/layout.js';
import { toBytePath, type BytePath } from '../base/paths.js';
import { readSettings, withoutOwnFlags, type Settings } from './settings.js';

export interface Prepared {
  launch: Launch;
  layout: Layout;
  settings: Settings;
  hooks: Hooks;
  /** False where no conversation can get snapshots, so that nothing needs to be started or written. */
  active: boolean;
  /** What a recovery did, for the user. */
  notices: string[];
}

/** All that precedes the start of a Codex that takes snapshots. */
export async function prepareLaunch(codex: Codex, args: Argument[]): Promise<Prepared> {
  const home = codexHome();
  // Codex refuses this too. Creating the store first would hide the mistake.
  if (process.env.CODEX_HOME && !fs.existsSync(home))
    throw new CodexrError('config', `CODEX_HOME is ${home}, which does not exist`, { path: home });
  const config = loadConfig(home, args);
  const settings = readSettings(home, config, args);
  const version = codexVersion(codex);
  requireSupported(codex, version);
  const layout = layoutOf(home);
  const launch: Launch = { codex: { ...codex, version }, home, config, args: withoutOwnFlags(args) };

  const notices: string[] = [];
  if (listFolder(layout.moves).length > 0) {
    const { recoverHere } = await import('./recover.js');
    const replacements = await recoverHere(settings.engine, launchRoots(launch), notice => notices.push(notice));
    // `resume <id>` of the thread that recovery has just archived means its successor.
    launch.args = launch.args.map(argument =>
      (id => (id ? { value: id, raw: [id] } : argument))(!argument.flag && replacements.get(argument.value!)),
    );
  }

  if (isRemote(launch))
    return {
      launch,
      layout,
      notices,
      active: false,
      settings: { ...settings, enabled: false },
      hooks: { flags: [], off: 'Codex runs elsewhere' },
    };
  const active = settings.enabled || fs.existsSync(layout.format);
  const hooks: Hooks = active
    ? await setUpHooks(codex, version, layout, config, launch.args)
    : { flags: [], off: 'snapshots are off' };
  return { launch, layout, settings, hooks, active, notices };
}

/** What this launch will not protect, though the user did not ask for that. */
export function launchWarnings({ hooks, settings }: Prepared, roots: BytePath[]): string[] {
  const isHome = roots.some(root => root === '' || root === toBytePath(settings.engine.home));
  return [
    ...(hooks.off !== undefined && hooks.failed ? [`${hooks.off}: ${WITHOUT_HOOKS}.`] : []),
    ...(isHome && settings.enabled
      ? ['In the home folder or /, snapshots hold only what git tracks and what the agent names.']
      : []),
  ];
}
