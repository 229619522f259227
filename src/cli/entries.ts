/** The threads that run from the one bundle. Each loads only its own modules. */
export const main = (): Promise<unknown> => import('./main.js');
export const engineWorker = (): Promise<unknown> => import('./engine-worker.js');
