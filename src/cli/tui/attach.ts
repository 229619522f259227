import { appServerFlags, isRemote, launchRoots } from '../../codex/launch.js';
import { Threads } from '../../codex/threads.js';
import { TitleFilter, titleItems } from '../../codex/title.js';
import type { TuiProcess } from '../../codex/tui-process.js';
import { Tui } from '../../codex/tui.js';
import { explain, hasErrno } from '../../errors.js';
import { Follower } from '../../rewind/follower.js';
import { Recorder } from '../../rewind/recorder.js';
import { remoteEngine } from '../../rewind/remote-engine.js';
import { offerFiles } from '../../rewind/rewind.js';
import { Typing } from '../../rewind/typing.js';
import { describeRecovery, formatProgress } from '../../rewind/wording.js';
import { Display } from '../../terminal/display.js';
import { Keyboard } from '../../terminal/keyboard.js';
import type { Key } from '../../terminal/keys.js';
import type { Exit } from '../../terminal/pty.js';
import { leaveRawMode, suspend, terminalSize } from '../../terminal/tty.js';
import type { Prepared } from '../prepare.js';
import { complain } from '../report.js';
import { completionsOf } from './commands.js';
import { Router } from './router.js';
import { ScreenUi } from './screen-ui.js';
import { Suspension } from './suspend.js';
import { Watchman } from './watchman.js';

/** Wires the terminal, Codex and the engine together, and runs until Codex ends. With `prompt`, Codex is still to be started. */
export async function attach(prepared: Prepared, child: TuiProcess, prompt?: string): Promise<Exit> {
  const { launch, layout, settings, hooks, active } = prepared;
  const display = new Display(terminalSize(), bytes => process.stdout.write(bytes));
  const keyboard: Keyboard = new Keyboard({
    forward: bytes => (typing.note(), child.write(bytes)),
    route: (key, next) => router.route(key, next),
    failed: error => warn(error),
  });
  const ui = new ScreenUi(display, keyboard, size => child.resize(size));
  let warn = (error: unknown): void => ui.say(explain(error), 'warning');

  const typing = new Typing();
  let hooksWaiting = 0;
  const engine = remoteEngine(
    { ...settings.engine, resident: true, watch: true },
    {
      progress: (...args) =>
        void (
          (router.waiting || hooksWaiting > 0) &&
          ui.say(`Taking a snapshot first. ${formatProgress(...args)}`, 'busy')
        ),
      recovered: recovery => ui.say(describeRecovery(recovery)),
    },
    typing,
  );
  let askToGoOn = async (error: unknown): Promise<boolean> => {
    const remarks = [explain(error), 'If you go on, /rewind cannot bring back what this turn changes.'];
    const go =
      (await ui.ask({
        title: 'No snapshot could be taken',
        remarks,
        choices: ['Stop here', 'Go on without a snapshot'],
      })) === 1;
    if (go) watchman.pauseHooks();
    return go;
  };
  const recorder = new Recorder(engine, settings.enabled, {
    failed: error => askToGoOn(error),
    warn: error => warn(error),
  });
  const follower = new Follower(launch.home, launchRoots(launch), recorder, {
    warn: error => warn(error),
    reverted: turns => keyboard.hold(() => offerFiles(session, turns)),
  });
  const threads = new Threads(launch.codex, launch.home, appServerFlags(launch), launch.config.profile);
  const tui = new Tui(child, display);
  const session = { home: launch.home, layout, engine, recorder, follower, threads, tui, ui };
  const watchman = new Watchman(session, prepared, error => warn(error));

  const send = (key: Key): void => child.write(Buffer.from(key.bytes, 'latin1'));
  const suspension = new Suspension(bytes => display.show(bytes));
  const router = new Router(session, display, keyboard, {
    send,
    suspend: key =>
      suspension.run(
        () => send(key),
        () => child.whileStopped(suspend),
      ),
    submitted: inComposer => watchman.submitted(inComposer),
    limits: () => watchman.limits(),
    unavailable: isRemote(launch)
      ? 'This conversation runs elsewhere, so it has no snapshots. Press Esc twice to go back in the conversation only'
      : undefined,
  });

  const titles = new TitleFilter(titleItems(launch.config).added, title => watchman.titleChanged(title));
  child.listen(bytes => suspension.output(titles.filter(bytes)));
  process.stdin.on('data', (bytes: Buffer) => keyboard.receive(bytes));
  // A terminal that is gone has sent SIGHUP too, or is about to.
  for (const stream of [process.stdin, process.stdout])
    stream.on('error', error => void (hasErrno(error, 'EIO', 'EPIPE') ? child.stop('SIGHUP') : warn(error)));
  process.stdout.on('resize', () => ui.resized());
  process.on('uncaughtException', error => warn(error));
  child.resize(terminalSize());
  display.onFrame(() => {
    const { composer } = tui;
    if (composer) watchman.composerSeen();
    // The app-server takes about as long to start as the rest of the command takes to type.
    if (composer && !isRemote(launch) && completionsOf(composer.text).length === 1) threads.warm();
  });
  hooks.channel?.listen(async call => {
    hooksWaiting++;
    const go = await follower.onHook(call);
    if (--hooksWaiting === 0) ui.dismiss('busy');
    return go;
  });

  if (prompt !== undefined) {
    const start = (go: boolean): void => void (go ? child.start() : child.stop('SIGINT'));
    void follower
      .site()
      .then(site => recorder.beforeSubmit(site, { label: prompt }, true))
      .then(start);
  }

  const exit = await child.exited;
  display.setOverlay(undefined);
  await display.reset();
  process.stdin.pause();
  leaveRawMode();
  threads.close();
  [warn, askToGoOn] = [complain, () => Promise.resolve(false)];
  if (active) await watchman.finish().catch(complain);
  return exit;
}
