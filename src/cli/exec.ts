import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { rawOf, type Argument } from '../codex/arguments.js';
import { commandLine } from '../codex/launch.js';
import type { Codex } from '../codex/locate.js';
import { hooksMayBeSilenced } from '../codex/managed-hooks.js';
import type { Exit } from '../terminal/pty.js';
import { passThrough } from './pass-through.js';
import { prepareLaunch } from './prepare.js';
import { complain, notify } from './report.js';

/**
 * `codex exec` with snapshots. Where a hook will hold the first tool, Codex starts at once, and the rest of codexr
 * loads and takes the snapshot meanwhile. Otherwise the snapshot comes first.
 */
export async function runExec(codex: Codex, args: Argument[]): Promise<Exit> {
  const prepared = await prepareLaunch(codex, args);
  const { launch, layout, hooks, active, notices } = prepared;
  notices.forEach(notify);
  if (!active) return passThrough(codex, rawOf(launch.args));

  const unheardLastTime = join(layout.cache, 'hooks-unheard');
  const trustsHooks =
    hooks.channel !== undefined && !hooksMayBeSilenced(launch.home, launch.config) && !fs.existsSync(unheardLastTime);
  const stop = new AbortController();
  const start = (): Promise<Exit> => passThrough(codex, commandLine(launch.args, hooks.flags), stop.signal);
  try {
    const [early, loading] = [trustsHooks ? start() : undefined, import('./exec-recording.js')];
    const recording = loading.then(({ recordExec }) => recordExec(prepared, trustsHooks, () => stop.abort()));
    const [exit, { finish }] = await Promise.all([
      early ?? recording.then(async ({ saved }): Promise<Exit> => ((await saved) ? start() : { code: 1 })),
      recording,
    ]);
    const heard = await finish();
    if (stop.signal.aborted) return { code: 1 };
    if (heard !== trustsHooks && exit.code === 0 && hooks.channel) rememberHooks(unheardLastTime, heard);
    return exit;
  } finally {
    stop.abort();
    hooks.channel?.close();
  }
}

function rememberHooks(marker: string, heard: boolean): void {
  try {
    if (heard) return fs.rmSync(marker, { force: true });
    notify(
      "Codex did not run codexr's hooks, so this snapshot may be late. From now on it is taken before Codex starts.",
    );
    fs.mkdirSync(dirname(marker), { recursive: true, mode: 0o700 });
    fs.writeFileSync(marker, '', { mode: 0o600 });
  } catch (error) {
    complain(error);
  }
}
