import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { hasErrno } from '../base/errors.js';
import { readCall, scriptOf, type Findings, type NamedPaths, type ToolCall } from './naming/read-call.js';

export type { NamedPaths, ToolCall } from './naming/read-call.js';

// A turn waits for the answer.
const TIME_LIMIT_MS = 4000;
const MEMORY_LIMIT_MB = 256;
// Each of these keeps the main thread for a few milliseconds at most.
const QUICK_STEPS = 2000;
const QUICK_LENGTH = 32_000;
const QUICK_PARSE_COST = 200_000;

const NOTHING: NamedPaths = { paths: [], complete: false };

/**
 * The paths that a tool is about to change, as far as its call shows them. The usual command is read on the spot. One
 * whose paths need the disk searched is read again in a worker, and if that meets a limit, the folders around them
 * are named.
 */
export async function namedPaths(call: ToolCall, timeLimitMs = TIME_LIMIT_MS): Promise<NamedPaths> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>(resolve => (timer = setTimeout(() => resolve(undefined), timeLimitMs)));
  try {
    if (!isQuickToParse(call)) return await readInWorker(call, undefined, late);
    const quick = await Promise.race([readCall(call, QUICK_STEPS), late]);
    if (!quick) return NOTHING;
    return quick.rough ? await readInWorker(call, quick, late) : { paths: quick.paths, complete: quick.complete };
  } finally {
    clearTimeout(timer);
  }
}

/** The parser goes over the rest of a script again for each construct that nests. */
function isQuickToParse(call: ToolCall): boolean {
  const script = call.tool === 'apply_patch' ? '' : (scriptOf(call) ?? '');
  return script.length < QUICK_LENGTH && script.length * script.split(/\$[({[]|<[<(]/).length < QUICK_PARSE_COST;
}

async function readInWorker(
  call: ToolCall,
  quick: Findings | undefined,
  late: Promise<undefined>,
): Promise<NamedPaths> {
  const worker = new Worker(createRequire(import.meta.url).resolve('#naming-worker'), {
    workerData: { call, roughFirst: !quick?.complete },
    resourceLimits: { maxOldGenerationSizeMb: MEMORY_LIMIT_MB },
  });
  let rough = quick?.paths ?? [];
  const exact = new Promise<NamedPaths | undefined>((resolve, reject) => {
    worker.on('message', ({ isLast, paths, complete }: Findings & { isLast: boolean }) =>
      isLast ? resolve({ paths, complete }) : (rough = paths),
    );
    worker.on('error', (error: Error) =>
      hasErrno(error, 'ERR_WORKER_OUT_OF_MEMORY') ? resolve(undefined) : reject(error),
    );
  });
  try {
    const found = (await Promise.race([exact, late])) ?? NOTHING;
    return found.complete ? found : { paths: [...new Set([...found.paths, ...rough])], complete: false };
  } finally {
    void worker.terminate();
  }
}
