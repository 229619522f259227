import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { CodexrError, toCodexrError } from '../base/errors.js';
import type { EngineEvents, EngineOptions } from './api.js';
import type { Engine } from './engine.js';
import { Typing } from './typing.js';

export interface Request {
  id: number;
  method: keyof Engine;
  args: unknown[];
}

export interface WorkerData {
  options: EngineOptions;
  typing: Int32Array;
}

export type Reply =
  | { id: number; result?: unknown; error?: Pick<CodexrError, 'code' | 'message' | 'path' | 'hint'> }
  | { event: keyof EngineEvents; args: unknown[] };

/** The engine in a worker thread, off the path of keys. It starts on first use, and again after a crash. */
export function remoteEngine(options: EngineOptions, events: EngineEvents, typing = new Typing()): Engine {
  const pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  let worker: Worker | undefined;
  let lastId = 0;

  function receive(reply: Reply): void {
    if ('event' in reply) return (events[reply.event] as ((...args: unknown[]) => void) | undefined)?.(...reply.args);
    const { id, result, error } = reply;
    if (error) pending.get(id)?.reject(new CodexrError(error.code, error.message, error));
    else pending.get(id)?.resolve(result);
    pending.delete(id);
  }

  function start(): Worker {
    const entry = createRequire(import.meta.url).resolve('#engine-worker');
    // Most of what a scan allocates dies at once, so a larger nursery would only add to the process's size.
    const started = new Worker(entry, {
      workerData: { options, typing: typing.shared } satisfies WorkerData,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    });
    return started.on('message', receive).on('error', error => {
      worker = undefined;
      for (const call of pending.values()) call.reject(toCodexrError(error));
      pending.clear();
    });
  }

  const call = (method: keyof Engine, args: unknown[]): Promise<unknown> =>
    new Promise((resolve, reject) => {
      pending.set(++lastId, { resolve, reject });
      (worker ??= start()).postMessage({ id: lastId, method, args } satisfies Request);
    });
  // Without the exception for `then`, awaiting the engine itself would call it.
  return new Proxy({} as Engine, {
    get: (_, method) => (method === 'then' ? undefined : (...args: unknown[]) => call(method as keyof Engine, args)),
  });
}
