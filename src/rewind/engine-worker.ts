import { parentPort, workerData } from 'node:worker_threads';
import { toCodexrError } from '../errors.js';
import { throttle } from '../throttle.js';
import type { EngineOptions } from '../workspace/engine.js';
import type { Reply, Request } from './remote-engine.js';
import { Service } from './service.js';

const reply = (message: Reply): void => parentPort!.postMessage(message);

const service = new Service(workerData as EngineOptions, {
  progress: throttle((...args) => reply({ event: 'progress', args })),
  recovered: (...args) => reply({ event: 'recovered', args }),
});

parentPort!.on('message', ({ id, method, args }: Request) => {
  (service[method] as (...args: unknown[]) => Promise<unknown>).apply(service, args).then(
    result => reply({ id, result }),
    (error: unknown) => {
      const { code, message, path, hint } = toCodexrError(error);
      reply({ id, error: { code, message, path, hint } });
    },
  );
});
