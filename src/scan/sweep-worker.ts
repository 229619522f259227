import { parentPort } from 'node:worker_threads';
import type { BytePath } from '../base/paths.js';
import { sweepShare, type SweepJob } from './stamps.js';

const known: BytePath[] = [];

parentPort?.on('message', ({ slots, paths, job }: { slots: number[]; paths: BytePath[]; job?: SweepJob }) => {
  slots.forEach((slot, i) => (known[slot] = paths[i]!));
  if (job) sweepShare(known, job);
});
