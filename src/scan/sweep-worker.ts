import { parentPort } from 'node:worker_threads';
import type { BytePath } from '../base/paths.js';
import { sweepShare, type SweepJob } from './stamps.js';

/** First come the paths of all slots, in order. Then each job, with the slots that have changed since the last. */
type Message = string | { slots: number[]; paths: BytePath[]; job: SweepJob };

const known: BytePath[] = [];

parentPort?.on('message', (message: Message) => {
  if (typeof message === 'string') return void known.push(...message.split('\0'));
  message.slots.forEach((slot, i) => (known[slot] = message.paths[i]!));
  sweepShare(known, message.job);
});
