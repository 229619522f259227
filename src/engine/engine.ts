import { createSerial } from '../base/serial.js';
import { layoutOf } from '../base/layout.js';
import { toBytePath, type BytePath } from '../base/paths.js';
import { newId, type Restore, type Snapshot } from '../store/records.js';
import { Store } from '../store/store.js';
import type { Change } from '../store/trees.js';
import type { Progress } from '../store/verify.js';
import { coverageOf, type Coverage } from '../scan/coverage.js';
import { canonical } from '../scan/expand.js';
import { checkObjects, recoverRestores, type Recovery } from '../restore/journal.js';
import { belongsTo, undoable, type Conversation } from '../history/lineage.js';
import {
  findSnapshot,
  prepareRestore,
  restore,
  type Preview,
  type RestoreFields,
  type RestoreRequest,
} from './restore.js';
import { LIMITS, type Limits } from '../scan/scope.js';
import { countChanges, snapshotsByTurn, statsOf, type TurnStats } from './turns.js';
import { diffFile, fileChanges, formatDiff, nameInDiff } from '../cli/snapshots/unified-diff.js';
import { Workspace, type Place, type SnapshotFields, type Taken } from './workspace.js';

const MOST_PREVIEW_LINES = 20_000;

export interface EngineOptions {
  codexHome: string;
  home: string;
  trackHidden: boolean;
  env?: NodeJS.ProcessEnv;
  resident?: boolean;
  watch?: boolean;
  limits?: Partial<Limits>;
  denied?: string[];
}

export interface EngineEvents {
  progress?: Progress;
  recovered?: (recovery: Recovery) => void;
}

export interface Status {
  /** Those that the user chooses among: no steps, and no ends of turns. */
  snapshots: number;
  bytesOnDisk: number;
  coverage?: Coverage;
}

/** The operations on snapshots, one at a time. Arguments and results are plain data, so it can live in a worker. */
export class Engine {
  readonly store: Store;
  private readonly workspace: Workspace;
  protected readonly serial = createSerial();

  constructor(
    protected readonly options: EngineOptions,
    protected readonly events: EngineEvents = {},
  ) {
    const { codexHome, home, trackHidden, env = {}, resident, watch, limits } = options;
    this.store = new Store(layoutOf(codexHome));
    const scope = {
      codexHome: canonical(toBytePath(codexHome)),
      home: canonical(toBytePath(home)),
      trackHidden,
      env,
      limits: { ...LIMITS, ...limits },
    };
    this.workspace = new Workspace(this.store, scope, { resident, watch, progress: events.progress });
  }

  /** Sweeps and saves without taking a snapshot, so that the next one has little left to do. */
  warm(place: Place): Promise<string> {
    return this.write(
      place.roots,
      async () => (await this.workspace.scan(await this.workspace.enter(place), true)).tree,
    );
  }

  /** Durable once it resolves. `replaces` names a snapshot that this one makes needless. */
  capture(
    place: Place,
    fields: SnapshotFields,
    { sweep = true, replaces }: { sweep?: boolean; replaces?: string } = {},
  ): Promise<Taken> {
    return this.write(place.roots, async () => {
      const taken = await this.workspace.take(place, fields, sweep);
      const turn = fields.kind === 'end' ? snapshotsByTurn(this.store).get(fields.turn!) : undefined;
      if (turn) taken.snapshot.changed = countChanges(this.store, [...turn, taken.snapshot]);
      await this.store.commit(taken.snapshot, ...(replaces ? [{ type: 'drop' as const, id: replaces }] : []));
      return taken;
    });
  }

  /** Drops a snapshot with what belongs to it: a turn's steps, or a restore's place in the redo stack. */
  delete(id: string): Promise<void> {
    return this.read(() => {
      const snapshot = findSnapshot(this.store, id);
      const own = (isMilestone(snapshot) && snapshotsByTurn(this.store).get(snapshot.turn ?? snapshot.id)) || [
        snapshot,
      ];
      const restores = [...this.store.restores.values()].filter(({ safety }) => safety === snapshot.id);
      return this.store.commit(...[...restores, ...own].map(record => ({ type: 'drop' as const, id: record.id })));
    });
  }

  amend(id: string, fields: Partial<SnapshotFields>): Promise<Snapshot> {
    return this.write([], async () => {
      const snapshot = { ...findSnapshot(this.store, id), ...fields };
      await this.store.commit(snapshot);
      return snapshot;
    });
  }

  /** Makes up for what the watcher may have missed in the latest snapshot. */
  recheck(id: string): Promise<void> {
    return this.write([], async () => {
      const corrected = await this.workspace.corrected(findSnapshot(this.store, id));
      if (corrected) await this.store.commit(corrected);
    });
  }

  /** With `check`, it also reads every object that the restore would write. */
  preview(request: RestoreRequest, { check = false } = {}): Promise<Preview> {
    return this.writeFor(request, async () => {
      const { preview, changes } = await prepareRestore(this.store, this.workspace, request);
      if (check) checkObjects(this.store, changes, 'after');
      return preview;
    });
  }

  /** What the restore would do, as a diff from the disk. Paths in it are relative to `base`. */
  previewDiff(request: RestoreRequest, base: BytePath): Promise<string[]> {
    return this.writeFor(request, async () => {
      const { changes } = await prepareRestore(this.store, this.workspace, request);
      await this.store.commit();
      let lines: string[] = [];
      for (const change of fileChanges(changes)) {
        if (lines.length > MOST_PREVIEW_LINES) return [...lines.slice(0, MOST_PREVIEW_LINES), '(cut short here)'];
        lines = lines.concat(formatDiff(nameInDiff(change.path, base), change, diffFile(this.store.objects, change)));
      }
      return lines;
    });
  }

  /** Calls `use` with the changes from one snapshot to another or to the disk, while their objects are safe from gc. */
  compare(from: string, to: string | undefined, use: (changes: Change[]) => void): Promise<void> {
    return this.writeFor({ snapshot: from }, async () => {
      const { store } = this;
      const trees = to
        ? { target: findSnapshot(store, from).tree, before: findSnapshot(store, to).tree }
        : await prepareRestore(store, this.workspace, { snapshot: from });
      await store.commit();
      use(store.trees.diff(trees.target, trees.before));
    });
  }

  restore(request: RestoreRequest, fields: RestoreFields = {}): Promise<Preview & { safety: string }> {
    return this.writeFor(request, () => restore(this.store, this.workspace, request, fields, this.events.progress));
  }

  /** Puts a move of the conversation alone on the redo stack. */
  recordMove(roots: BytePath[], fields: RestoreFields): Promise<void> {
    return this.write([], () =>
      this.store.commit({
        ...fields,
        type: 'restore',
        id: fields.id ?? newId(),
        time: Date.now(),
        state: 'done',
        roots: roots.map(canonical),
      }),
    );
  }

  /** Ends any restore here whose process died. Everything that scans does so too. */
  recover(roots: BytePath[]): Promise<void> {
    return this.read(() => this.recoverIn(roots));
  }

  restoreOf(id: string): Promise<Restore | undefined> {
    return this.read(() => this.store.restores.get(id));
  }

  redoStack(half: 'files' | 'both'): Promise<Restore[]> {
    return this.read(() => undoable(this.store, half));
  }

  hasSnapshots(conversation: Conversation): Promise<boolean> {
    return this.read(() => [...this.store.snapshots.values()].some(belongsTo(this.store, conversation)));
  }

  /** For each turn, the snapshot before it and those before its tools. */
  snapshotsOf(turns: string[]): Promise<(Snapshot[] | undefined)[]> {
    return this.read(() => {
      const byTurn = snapshotsByTurn(this.store);
      return turns.map(turn => byTurn.get(turn)?.filter(snapshot => snapshot.kind !== 'end'));
    });
  }

  statsOf(turns: string[]): Promise<(TurnStats | undefined)[]> {
    return this.read(() => {
      const byTurn = snapshotsByTurn(this.store);
      return turns.map(turn => byTurn.get(turn)).map(snapshots => snapshots && statsOf(this.store, snapshots));
    });
  }

  /** Counts the conversation's snapshots, and describes `tree`, which `warm` gives. */
  status(conversation: Conversation | undefined, tree?: string): Promise<Status> {
    return this.read(() => {
      const own = [...this.store.snapshots.values()].filter(belongsTo(this.store, conversation));
      const coverage = tree === undefined ? undefined : coverageOf(this.store.trees, tree);
      return { snapshots: own.filter(isMilestone).length, bytesOnDisk: this.store.bytesOnDisk(), coverage };
    });
  }

  saveCache(): Promise<void> {
    return this.serial(() => this.workspace.saveCache());
  }

  close(): Promise<void> {
    return this.serial(() => this.workspace.close());
  }

  protected read<T>(task: () => Promise<T> | T): Promise<T> {
    return this.serial(() => this.store.read(task));
  }

  private write<T>(roots: BytePath[], task: () => Promise<T>): Promise<T> {
    return this.serial(() => this.store.write(() => this.recoverIn(roots).then(task)));
  }

  private writeFor<T>(request: RestoreRequest, task: () => Promise<T>): Promise<T> {
    return this.read(() => this.recoverIn(findSnapshot(this.store, request.snapshot).roots).then(task));
  }

  private async recoverIn(roots: BytePath[]): Promise<void> {
    if (![...this.store.restores.values()].some(({ state }) => state === 'started')) return;
    for (const recovery of await recoverRestores(this.store, [...roots, ...roots.map(canonical)]))
      this.events.recovered?.(recovery);
  }
}

export const isMilestone = ({ kind }: Snapshot): boolean => kind !== 'step' && kind !== 'end';
