import { positionalsOf, rawOf, type Argument } from '../codex/arguments.js';
import { commandLine, launchRoots } from '../codex/launch.js';
import type { Codex } from '../codex/locate.js';
import { explain } from '../base/errors.js';
import { Follower } from '../session/follower.js';
import { Recorder } from '../session/recorder.js';
import { Service } from '../session/service.js';
import { describeRecovery } from '../session/wording.js';
import type { Exit } from '../terminal/pty.js';
import { passThrough } from './pass-through.js';
import { launchWarnings, prepareLaunch } from './prepare.js';
import { complain, notify } from './report.js';

/** `codex exec` with snapshots. Codex keeps the stdio, and with no keys to serve the engine shares this thread. */
export async function runExec(codex: Codex, args: Argument[]): Promise<Exit> {
  const prepared = await prepareLaunch(codex, args);
  const { launch, settings, hooks, active, notices } = prepared;
  notices.forEach(notify);
  if (!active) return passThrough(codex, rawOf(launch.args));

  const engine = new Service(
    { ...settings.engine, watch: true },
    { recovered: recovery => notify(describeRecovery(recovery)) },
  );
  const failed = (error: unknown): Promise<boolean> => {
    notify(
      `Stopped, because no snapshot could be taken: ${explain(error)} To run without snapshots, pass --disable file_snapshots.`,
    );
    return Promise.resolve(false);
  };
  const recorder = new Recorder(engine, settings.enabled, { failed, warn: complain });
  const follower = new Follower(launch.home, launchRoots(launch), recorder, { warn: complain });
  hooks.channel?.listen(async call => ({ go: await follower.onHook(call) }));
  try {
    // Before Codex starts, since a hook may be silenced by settings that only Codex sees.
    const site = await follower.site();
    launchWarnings(prepared, site.place.roots).forEach(notify);
    if (!(await recorder.beforeSubmit(site, { label: positionalsOf(args).slice(1).at(-1)?.value }, true)))
      return { code: 1 };
    const exit = await passThrough(codex, commandLine(launch.args, hooks.flags));
    await follower.refresh();
    await recorder.endAll({ draft: site });
    await engine
      .close()
      .then(() => engine.freeDeleted())
      .catch(complain);
    return exit;
  } finally {
    hooks.channel?.close();
  }
}
