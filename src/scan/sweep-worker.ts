import { parentPort, workerData } from 'node:worker_threads';
import type { BytePath } from '../base/paths.js';
import { sweepShare, type SweepJob } from './stamps.js';

const known: BytePath[] = (workerData as string).split('\0');

parentPort?.on('message', ({ slots, paths, job }: { slots: number[]; paths: BytePath[]; job: SweepJob }) => {
  slots.forEach((slot, i) => (known[slot] = paths[i]!));
  sweepShare(known, job);
});
