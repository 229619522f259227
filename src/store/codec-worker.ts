import { workerData } from 'node:worker_threads';
import { CodecRing } from './codec-ring.js';

new CodecRing(workerData as SharedArrayBuffer).serve();
