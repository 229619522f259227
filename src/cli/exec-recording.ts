import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { explain } from '../base/errors.js';
import { positionalsOf } from '../codex/arguments.js';
import { DISK_FULL, type HookAnswer, type HookCall } from '../codex/hook-protocol.js';
import { remoteEngine } from '../engine/remote-engine.js';
import { REQUEST_MS } from '../session/courtesy.js';
import { Follower } from '../session/follower.js';
import { Recorder, type Choice } from '../session/recorder.js';
import { tidyUp } from '../session/retention.js';
import { launchPlace, type Site } from '../session/site.js';
import { filesMovedUnder } from '../session/tell-model.js';
import { describeRecovery } from '../session/wording.js';
import { launchWarnings, type Prepared } from './prepare.js';
import { complain, notify } from './report.js';

const MUTE_MS = 1000;
// Codex's start keeps two cores busy, and they are idle while the model thinks. Its first hook ends the wait.
const [FEW_CORES, CODEX_START_MS] = [2, 300];
const STOPPED = 'Stopped, because no snapshot could be taken.';

export interface ExecRecording {
  /** False if the snapshot before the turn failed. */
  saved: Promise<boolean>;
  /** Call it once Codex has ended. Resolves true if any hook was heard. */
  finish: () => Promise<boolean>;
}

/** The engine has a thread of its own, so that a hook is answered while it sweeps. `stop` ends Codex. */
export async function recordExec(prepared: Prepared, trustsHooks: boolean, stop: () => void): Promise<ExecRecording> {
  const { launch, settings, hooks } = prepared;
  let task = '';
  // After a failure Codex is on its way out, and all that still fails has the same cause.
  let stopped = false;
  const warn = (error: unknown): void => void (stopped || complain(error));
  const engine = remoteEngine(
    { ...settings.engine, resident: true, watch: true },
    { recovered: recovery => notify(describeRecovery(recovery)), progress: name => (task = name) },
  );
  const explained = <Result>(waiting: Promise<Result>): Promise<Result> => {
    const timer = setTimeout(() => notify(`Waiting for the snapshot.${task && ` ${task}.`}`), MUTE_MS);
    return waiting.finally(() => clearTimeout(timer));
  };
  const failed = (error: unknown): Promise<Choice> => {
    const hint = 'To run without snapshots, pass --disable file_snapshots.';
    if (!stopped) notify(`Stopped, because no snapshot could be taken: ${explain(error)} ${hint}`);
    stopped = true;
    stop();
    recorder.cancel();
    return Promise.resolve('stop');
  };
  const recorder: Recorder = new Recorder(engine, settings.enabled, {
    failed,
    warn,
    notice: notify,
    endsWithTurn: true,
  });
  // The first snapshot keeps the engine busy, so the prompt waits for it only if there may be something to tell.
  const contextFor = async (at: Site): Promise<string | undefined> => {
    const isFromHere = at.place.conversation?.folders?.every(folder => folder === site.place.roots[0]);
    return !isFromHere || (await hasUntold) ? filesMovedUnder(engine, at) : undefined;
  };
  const follower: Follower = new Follower(launch.home, launchPlace(launch), recorder, {
    warn,
    promptsGoAhead: true,
    contextFor,
  });

  const site = await follower.site();
  launchWarnings(prepared, site.place.roots).forEach(notify);
  const label = positionalsOf(launch.args).slice(1).at(-1)?.value;
  const isNew = !['resume', 'fork'].includes(positionalsOf(launch.args)[1]?.value ?? '');
  const hasUntold = !isNew && engine.hasUntold(site.place).catch(() => true);
  let saved: Promise<boolean> | undefined;
  const save = (): Promise<boolean> => (saved ??= recorder.beforeSubmit(site, { label }, { bulk: !trustsHooks }));
  const givesWay = trustsHooks && availableParallelism() <= FEW_CORES;
  let firstPrompt: Promise<unknown> | undefined;
  const answer = async (call: HookCall): Promise<HookAnswer> => {
    await firstPrompt;
    void save();
    return follower.onHook(call);
  };
  hooks.channel?.listen(
    call => {
      if (stopped) return Promise.resolve({ go: false, reason: STOPPED });
      if (!givesWay || !isNew || firstPrompt || call.hook_event_name !== 'UserPromptSubmit')
        return explained(answer(call));
      // A new conversation's prompt goes ahead whatever the answer, so Codex gets that first.
      firstPrompt = sleep(REQUEST_MS).then(() => (void save(), follower.onHook(call)));
      return Promise.resolve({ go: true });
    },
    error => failed(error).then(() => ({ go: false, reason: DISK_FULL })),
  );
  return {
    saved: trustsHooks ? sleep(givesWay ? CODEX_START_MS : 0, undefined, { ref: false }).then(save) : explained(save()),
    async finish() {
      await firstPrompt;
      void save();
      await follower.refresh();
      await explained(recorder.endAll({ draft: site }));
      await tidyUp({ engine, home: launch.home }, site.place)
        .finally(() => engine.close())
        .catch(warn);
      return follower.hooked.size > 0;
    },
  };
}
