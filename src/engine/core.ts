import { CodexrError, hasErrno, UNWRITABLE } from '../base/errors.js';
import { layoutOf, type Layout } from '../base/layout.js';
import { toBytePath, type BytePath } from '../base/paths.js';
import type { Pace } from '../base/progress.js';
import { createSerial } from '../base/serial.js';
import { canonical } from '../scan/expand.js';
import { LIMITS } from '../scan/scope.js';
import { formatOf } from '../store/catalog.js';
import { openJournals } from '../store/journals.js';
import { isMigrationDue } from '../store/migration-due.js';
import type { EngineEvents, EngineOptions, ForkSources } from './api.js';
import { Projects, type Project } from './projects.js';
import { Workspace } from './workspace.js';

// How long background work keeps the thread before it looks for calls.
const SLICE_MS = 4;

/** What the engine's operations share. They run one at a time. */
export class Core {
  readonly layout: Layout;
  readonly projects: Projects;
  readonly workspace: Workspace;
  /** The user's word to the calls that have been made so far. */
  readonly wishes = { skipBulkUpTo: 0, cancelUpTo: 0 };
  /** The numbers of the latest call, and of the one that runs. */
  readonly calls = { made: 0, running: 0 };
  /** The roots whose left-out files the user has been told of. */
  readonly noticed = new Set<BytePath>();
  private readonly serial = createSerial();

  constructor(
    readonly options: EngineOptions,
    readonly events: EngineEvents,
    private readonly forkSources: ForkSources,
  ) {
    const { codexHome, home, trackHidden, denied = [], env = {}, resident, watch, limits } = options;
    const places = { codexHome: canonical(toBytePath(codexHome)), home: canonical(toBytePath(home)) };
    const scope = { ...places, trackHidden, denied, env, limits: { ...LIMITS, ...limits } };
    this.layout = layoutOf(codexHome);
    this.projects = new Projects(this.layout, places.home, this.waiting, events.passedOver);
    this.workspace = new Workspace(this.projects, scope, { resident, watch, progress: events.progress });
  }

  run<T>(task: () => Promise<T> | T): Promise<T> {
    const call = ++this.calls.made;
    return this.serial(async () => {
      this.calls.running = call;
      formatOf(this.layout);
      if (isMigrationDue(this.layout)) await (await import('./migration.js')).migrate(this, this.forkSources);
      return task();
    });
  }

  close(): Promise<void> {
    const call = ++this.calls.made;
    return this.serial(async () => {
      this.calls.running = call;
      const { scanner, project } = this.workspace.current ?? {};
      try {
        if (scanner?.wantsCaching && project?.store.exists()) await project.store.write(() => scanner.saveCache());
      } catch (error) {
        if (!hasErrno(error, ...UNWRITABLE, 'store-damaged', 'cancelled')) throw error;
      } finally {
        this.workspace.close();
      }
    });
  }

  readonly waiting = (cause: string | undefined): void => {
    if (this.isCancelled) throw new CodexrError('cancelled', 'Cancelled');
    if (cause) this.events.progress?.(cause, 0, 0);
  };

  /** Lets the thread hear of calls, and throws 'cancelled' once `shouldEnd`. */
  pace(shouldEnd: () => boolean): Pace {
    let next = 0;
    return async () => {
      if (Date.now() < next) return;
      await new Promise(resolve => setImmediate(resolve));
      if (shouldEnd()) throw new CodexrError('cancelled', 'Gave way to other work');
      next = Date.now() + SLICE_MS;
    };
  }

  get isCancelled(): boolean {
    return this.calls.running <= this.wishes.cancelUpTo;
  }

  get hasCallsWaiting(): boolean {
    return this.calls.made > this.calls.running;
  }

  /** A transaction that may look at the disk, so any restore there has ended first. */
  async write<T>(project: Project, roots: BytePath[], task: () => Promise<T> | T): Promise<T> {
    await this.projects.prepare(project, roots);
    return project.store.write(() => this.recover(project, true).then(task));
  }

  /** Call it inside a transaction. */
  async recover({ store }: Project, wait: boolean): Promise<void> {
    if (!openJournals(store.layout).some(({ journal }) => journal)) return;
    const { recoverRestores } = await import('../restore/journal.js');
    for (const recovery of await recoverRestores(store, wait)) this.events.recovered?.(recovery);
  }
}
