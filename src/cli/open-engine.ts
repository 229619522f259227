import type { EngineEvents, EngineOptions } from '../engine/api.js';
import { createEngine, type Engine } from '../engine/engine.js';

/** The engine in this thread, with what it has to ask of Codex. */
export function openEngine(options: EngineOptions, events: EngineEvents = {}): Engine {
  return createEngine(options, events, async threads => {
    const { listRollouts, readMeta } = await import('../codex/rollout-files.js');
    const files = listRollouts(options.codexHome).filter(file => threads.has(file.thread));
    return new Map(files.map(file => [file.thread, readMeta(file.path)?.forked_from_id]));
  });
}
