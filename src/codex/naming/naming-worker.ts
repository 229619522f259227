import { parentPort, workerData } from 'node:worker_threads';
import { diskLookups } from './disk-lookups.js';
import { readCall, type ToolCall } from './read-call.js';

// Room for a loop over some 100,000 files.
const STEPS = 1_000_000;

const { call, roughFirst } = workerData as { call: ToolCall; roughFirst: boolean };
// The rough answer stands in, should the exact one never come.
if (roughFirst) parentPort!.postMessage({ ...(await readCall(call, STEPS)), isLast: false });
parentPort!.postMessage({ ...(await readCall(call, STEPS, diskLookups)), isLast: true });
