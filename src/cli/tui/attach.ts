import { FarewellFilter } from '../../codex/farewell.js';
import { appServerFlags } from '../../codex/launch.js';
import { hooksMayBeSilenced } from '../../codex/managed-hooks.js';
import { Threads } from '../../codex/threads.js';
import { TitleFilter, titleItems } from '../../codex/title.js';
import type { TuiProcess } from '../../codex/tui-process.js';
import { Tui } from '../../codex/tui.js';
import { hasErrno } from '../../base/errors.js';
import { offerForResumed } from '../../session/branches.js';
import { Follower } from '../../session/follower.js';
import { Recorder } from '../../session/recorder.js';
import { remoteEngine } from '../../engine/remote-engine.js';
import { offerFiles } from '../../session/rewind.js';
import type { Session } from '../../session/session.js';
import { launchPlace } from '../../session/site.js';
import { filesMovedUnder } from '../../session/tell-model.js';
import { TurnLine } from '../../session/turn-line.js';
import { Typing } from '../../engine/typing.js';
import { describeRecovery } from '../../session/wording.js';
import { Display } from '../../terminal/display.js';
import { Keyboard } from '../../terminal/keyboard.js';
import type { Exit } from '../../terminal/pty.js';
import { leaveRawMode, suspend, terminalSize } from '../../terminal/tty.js';
import type { EngineEvents } from '../../engine/api.js';
import type { Prepared } from '../prepare.js';
import { Attendant } from './attendant.js';
import { Barrier } from './barrier.js';
import { Lifecycle } from './lifecycle.js';
import { Router } from './router.js';
import { ScreenUi } from './screen-ui.js';
import { Suspension } from './suspend.js';

/**
 * Wires the terminal, Codex and the engine together, and runs until Codex ends. With `prompt`, Codex is still to be
 * started.
 */
export async function attach(prepared: Prepared, child: TuiProcess, prompt?: string): Promise<Exit> {
  const { launch, layout, settings, hooks } = prepared;
  const typing = new Typing();
  const forward = (bytes: Buffer): void => {
    typing.note();
    child.write(bytes);
  };
  const warn = (error: unknown): void => ui.warn(error);
  const display = new Display(terminalSize(), bytes => process.stdout.write(bytes));
  const keyboard: Keyboard = new Keyboard({
    forward,
    route: (key, next) => (barrier.takes(key) ? 'drop' : router.route(key, next)),
    failed: warn,
  });
  const tui = new Tui(child, display);
  const ui = new ScreenUi(
    display,
    keyboard,
    size => child.resize(size),
    () => tui.composer,
  );

  const events: EngineEvents = {
    progress(...args) {
      barrier.progress(...args);
      attendant.progress(...args);
    },
    recovered: recovery => ui.say(describeRecovery(recovery)),
  };
  const engine = remoteEngine({ ...settings.engine, resident: true, watch: true }, events, typing);
  const recorder: Recorder = new Recorder(engine, settings.enabled, {
    failed: error => barrier.failed(error),
    warn,
    notice: text => ui.say(text),
    turnRecorded: (site, turn) => turnLine.turnRecorded(session, site, turn),
  });
  const follower: Follower = new Follower(launch.home, launchPlace(launch), recorder, {
    warn,
    reverted: turns => attend(attended => offerFiles(attended, turns)),
    contextFor: site => filesMovedUnder(engine, site),
  });
  const threads = new Threads(launch.codex, launch.home, appServerFlags(launch), launch.config.profile);
  const session = { home: launch.home, layout, engine, recorder, follower, threads, tui, ui };
  const barrier: Barrier = new Barrier(session, keyboard, hooks, hooksMayBeSilenced(launch.home, launch.config));
  const turnLine = new TurnLine(warn);
  const attendant = new Attendant(session, keyboard);
  const attend = (task: (session: Session) => Promise<void>): void => keyboard.hold(() => attendant.attend(task));
  const lifecycle = new Lifecycle(session, prepared, barrier);
  lifecycle.openedByUser = () => void offerForResumed(session).then(offer => offer && attend(offer), warn);

  const suspension = new Suspension(
    bytes => display.show(bytes),
    () => child.whileStopped(suspend),
  );
  const router = new Router(session, {
    display,
    keyboard,
    attendant,
    barrier,
    lifecycle,
    suspend: key => suspension.run(() => keyboard.send(key)),
  });

  const titles = new TitleFilter(titleItems(launch.config).addedActivity, title => lifecycle.titleChanged(title));
  const farewell = new FarewellFilter();
  child.listen(bytes => suspension.output(farewell.filter(titles.filter(bytes))));
  child.resize(terminalSize());
  display.onFrame(() => lifecycle.frameDrawn(display.mirror.screen));
  process.stdin.on('data', (bytes: Buffer) => keyboard.receive(bytes));
  process.stdout.on('resize', () => ui.resized());
  const onTerminalError = (error: Error): void =>
    void (hasErrno(error, 'EIO', 'EPIPE') ? child.stop('SIGHUP') : warn(error));
  for (const stream of [process.stdin, process.stdout, process.stderr]) stream.on('error', onTerminalError);
  // A fault of ours must not take the user's Codex down with it.
  process.on('uncaughtException', warn);

  if (prompt !== undefined) {
    const saved = follower.site().then(site => recorder.beforeSubmit(site, { label: prompt }));
    void saved.then(go => (go ? child.start() : child.stop('SIGINT')));
  }

  const exit = await child.exited;
  await ui.close();
  process.stdin.pause();
  leaveRawMode();
  threads.close();
  await lifecycle.finish().catch(warn);
  return exit;
}
