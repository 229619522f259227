import { setFlagsFromString } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { toCodexrError } from '../base/errors.js';
import type { Progress } from '../base/progress.js';
import { throttle } from '../base/throttle.js';
import type { Reply, Request, WorkerData } from '../engine/remote-engine.js';
import { openEngine } from './open-engine.js';
import { Typing } from '../engine/typing.js';

// By default V8 lets the heap grow to four times what is alive, and a first capture fills that with spent buffers.
setFlagsFromString('--heap-growing-percent=40');
// Each snapshot leaves a few small buffers in the index, and each of those keeps a whole pool alive.
Buffer.poolSize = 4096;

const reply = (message: Reply): void => parentPort!.postMessage(message);

const { options, typing: shared } = workerData as WorkerData;
const typing = new Typing(shared);
const report: Progress = throttle((...args) => reply({ event: 'progress', args }));

const engine = openEngine(options, {
  progress(...args) {
    typing.giveWay();
    report(...args);
  },
  recovered: (...args) => reply({ event: 'recovered', args }),
});

parentPort!.on('message', ({ id, method, args }: Request) => {
  (engine[method] as (...args: unknown[]) => Promise<unknown>)(...args).then(
    result => reply({ id, result }),
    (error: unknown) => {
      const { code, message, path, hint } = toCodexrError(error);
      reply({ id, error: { code, message, path, hint } });
    },
  );
});
