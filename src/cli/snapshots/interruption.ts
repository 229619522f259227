import { constants } from 'node:os';
import type { Engine } from '../../engine/engine.js';

const SIGNALS: NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'];

/** On Ctrl-C and its like, `task` gets to clean up. The exit code is then the one that a shell gives for that signal. */
export async function interruptible(engine: Engine, task: (stop: AbortSignal) => Promise<number>): Promise<number> {
  const controller = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => {
    if (controller.signal.aborted) return;
    controller.abort(signal);
    void engine.cancel();
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    return await task(controller.signal);
  } catch (error) {
    if (!controller.signal.aborted) throw error;
    return 128 + constants.signals[controller.signal.reason as NodeJS.Signals];
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
