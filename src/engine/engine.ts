import type { EngineEvents, EngineOptions, ForkSources } from './api.js';
import { Core } from './core.js';

type Operation = (core: Core, ...args: never[]) => unknown;

/** Each command loads only the operations that it uses. */
function lazily<Module extends Record<Name, Operation>, Name extends string>(
  load: () => Promise<Module>,
  ...names: Name[]
): Pick<Module, Name> {
  const operation =
    (name: Name): Operation =>
    async (core, ...args) =>
      (await load())[name](core, ...args);
  return Object.fromEntries(names.map(name => [name, operation(name)])) as Pick<Module, Name>;
}

const OPERATIONS = {
  ...lazily(() => import('./recording.js'), 'warm', 'catchUp', 'capture', 'captureByHand', 'amend', 'recheck'),
  ...lazily(() => import('./planning.js'), 'plan'),
  ...lazily(() => import('./restoring.js'), 'apply', 'recordMove'),
  ...lazily(() => import('./lookups.js'), 'recover', 'hasSnapshots', 'turnsOf', 'restoreOf', 'redoStack', 'branches'),
  ...lazily(() => import('./goals.js'), 'hasFilesFor'),
  ...lazily(() => import('./timeline.js'), 'reportOn', 'changesOfTurns', 'namesChangedBy'),
  ...lazily(() => import('./untold.js'), 'hasUntold', 'takeUntold'),
  ...lazily(() => import('./listing.js'), 'list', 'describe', 'status'),
  ...lazily(() => import('./changes.js'), 'changesOf', 'changesIn', 'compare', 'diff', 'countLines'),
  ...lazily(() => import('./changes.js'), 'topOf', 'bytesOf'),
  ...lazily(() => import('./usage.js'), 'usage', 'countAllSnapshots'),
  ...lazily(() => import('./blame.js'), 'blame'),
  ...lazily(() => import('./copy-out.js'), 'copyOut'),
  ...lazily(() => import('./bisection.js'), 'bisection'),
  ...lazily(() => import('./scratch-copy.js'), 'fillScratch', 'removeScratch'),
  ...lazily(() => import('./upkeep.js'), 'families', 'tidy', 'collect', 'remove'),
  ...lazily(() => import('./checking.js'), 'verify', 'repair', 'watches'),
};

type Call<T> = T extends (core: Core, ...args: infer Args) => infer Result
  ? (...args: Args) => Promise<Awaited<Result>>
  : never;

/** The operations on snapshots. They run one at a time, in the order of the calls. */
export type Engine = { [Name in keyof typeof OPERATIONS]: Call<(typeof OPERATIONS)[Name]> } & {
  /** Writes the cache if that pays, and lets go of the workspace. */
  close(): Promise<void>;
  /** At once: a capture that waits for bulk goes on without it. */
  skipBulk(): Promise<void>;
  /** At once: a call that waits for a lock fails with 'cancelled'. */
  cancel(): Promise<void>;
};

export function createEngine(
  options: EngineOptions,
  events: EngineEvents = {},
  forkSources: ForkSources = () => Promise.resolve(new Map<string, string>()),
): Engine {
  return engineOf(new Core(options, events, forkSources));
}

export function engineOf(core: Core): Engine {
  const call =
    (operation: Operation) =>
    (...args: never[]) =>
      core.run(() => operation(core, ...args));
  const wish = (name: keyof Core['wishes']) => () => Promise.resolve(void (core.wishes[name] = core.calls.made));
  const calls = Object.entries(OPERATIONS).map(([name, operation]) => [name, call(operation)]);
  return {
    ...Object.fromEntries(calls),
    close: () => core.close(),
    skipBulk: wish('skipBulkUpTo'),
    cancel: wish('cancelUpTo'),
  } as Engine;
}
