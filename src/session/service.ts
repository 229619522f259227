import fs from 'node:fs';
import { join } from 'node:path';
import { collectGarbage, type Collected } from '../store/gc.js';
import { Engine } from '../engine/engine.js';
import { branchesInTheWay, recordsOfDeleted, recordsOlderThan, supersededThreads } from './retention.js';

/** The engine, with the operations that need to know which conversations Codex still has. */
export class Service extends Engine {
  /** `before` also drops the turns and restores from before that time. */
  collect(before?: number): Promise<Collected> {
    const choose = (): Set<string> =>
      new Set([...recordsOfDeleted(this.store, this.options.codexHome), ...recordsOlderThan(this.store, before ?? 0)]);
    return this.serial(() => collectGarbage(this.store, choose, this.events.progress));
  }

  superseded(): Promise<Set<string>> {
    return this.read(() => supersededThreads(this.store));
  }

  branchesInTheWay(thread: string): Promise<string[]> {
    return this.read(() => branchesInTheWay(this.store, this.options.codexHome, thread));
  }

  /**
   * Does nothing unless a conversation was deleted. If Codex's whole `sessions` folder is gone, that may be the
   * accident to undo.
   */
  async freeDeleted(): Promise<void> {
    const { codexHome } = this.options;
    if (!fs.existsSync(join(codexHome, 'sessions'))) return;
    if (await this.read(() => recordsOfDeleted(this.store, codexHome).length > 0)) await this.collect();
  }
}
