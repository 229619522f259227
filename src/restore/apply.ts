import { CodexrError, hasErrno, toCodexrError } from '../base/errors.js';
import { inStoredOrder } from '../store/content.js';
import { disk, removeFile } from '../base/disk.js';
import { ABSENT, isContent, type FileEntry } from '../store/entry.js';
import type { Objects } from '../store/objects.js';
import { isWithin, onDisk, parentOf, toNative, type BytePath } from '../base/paths.js';
import type { Change } from '../store/trees.js';
import type { Progress } from '../base/progress.js';
import { alike, Folders, probe } from './probe.js';
import { isGitObject, stagingPrefix } from '../scan/scope.js';
import { fold } from '../scan/spelling.js';
import { modeOf, statOf } from '../scan/stat.js';
import type { Rename } from '../store/records.js';
import { inheritOwner, Staging } from './staging.js';
import { Syncs } from './syncs.js';
import { isHeldOpen, Refusals } from './windows.js';

const OWNER_ALL = 0o700;

export interface Job {
  id: string;
  /** A diff of two trees: parents first, and every folder above a change is in it. */
  changes: Change[];
  /** What is moved as it is. The changes know nothing of it. */
  renames?: Rename[];
  /** If one path of these has changed meanwhile, all are left alone. */
  units?: BytePath[][];
  /** When the `before` side was scanned. Without it the job takes over from an attempt that stopped anywhere. */
  scannedAt?: number;
  progress?: Progress;
}

/** The paths that were left alone, and why. */
export type Skipped = Map<BytePath, 'changed-meanwhile' | 'locked'>;

/**
 * Brings each path from `before` to `after`. All new content is on disk before the first path changes.
 * A path that is in neither state is somebody's newer work: it is left alone, and returned.
 */
export function applyChanges(objects: Objects, job: Job): Promise<Skipped> {
  return new Application(objects, job).run();
}

class Application {
  private readonly uid = process.geteuid?.();
  private folders = new Folders();
  private readonly skipped: Skipped = new Map();
  private readonly aroundLocked = new Set<BytePath>();
  private readonly touched = new Set<BytePath>();
  private readonly chmodded: BytePath[] = [];
  private readonly refusals = new Refusals();
  private readonly syncs: Syncs;
  private readonly staging: Staging;

  constructor(
    private readonly objects: Objects,
    private readonly job: Job,
  ) {
    this.syncs = new Syncs(job.changes.length);
    this.staging = new Staging(objects, job, this.syncs);
  }

  async run(): Promise<Skipped> {
    const { changes, scannedAt, renames = [] } = this.job;
    const replacements = changes.filter(({ before, after }) => before.kind !== 'folder' || after.kind !== 'folder');
    let todo = scannedAt === undefined ? await this.takeOver(replacements) : replacements;
    try {
      // Nothing is staged in a folder that is still to be made, even if a namesake answers for it.
      for (const { path, after } of todo) if (after.kind === 'folder') this.folders.deny(path);
      const toWrite = inStoredOrder(
        this.objects,
        todo.filter(change => isContent(change.after) && !isModeChange(change)),
        ({ after }) => (after.kind === 'file' ? after : undefined),
      );
      await this.each(toWrite, 'Writing files', change =>
        this.staging.write(change, this.open(this.folders.nearestReal(parentOf(change.path)))),
      );
      await this.syncs.barrier();
      todo = await this.withoutDisturbedUnits(todo);
      const holdsMoved = ({ path }: Change): boolean => renames.some(({ from }) => isWithin(from, path));
      const toClear = todo.filter(mustClear).reverse();
      const [folders, files] = [
        todo.filter(({ after }) => after.kind === 'folder'),
        todo.filter(({ after }) => isContent(after)).sort(objectsFirst),
      ];
      const moves = renames.map(({ from, to }) => ({ from, path: to }));
      await this.inPhase(
        toClear.filter(change => !holdsMoved(change)),
        'Removing files',
        change => this.clear(change),
      );
      await this.inPhase(folders, 'Restoring folders', change => this.place(change));
      // What is moved has no other copy, so its new folder is durable before the move, and the move before its old one goes.
      if (moves.length > 0) await this.syncTouched();
      await this.inPhase(moves, 'Moving files', move => this.move(move));
      if (moves.length > 0) await this.syncTouched();
      const made = new Map(moves.length > 0 ? folders.map(({ path }) => [fold(path), path]) : []);
      await this.inPhase(toClear.filter(holdsMoved), 'Removing files', change =>
        this.folders.isAlias(change.path, made.get(fold(change.path)) ?? change.path) ? undefined : this.clear(change),
      );
      await this.inPhase(files, 'Restoring files', change => this.place(change));
    } finally {
      await this.syncs.settled();
      this.staging.discard();
    }
    await this.inPhase(changes.toReversed(), 'Setting modes', change => this.setFolderMode(change));
    await this.syncTouched();
    return this.skipped;
  }

  private syncTouched(): Promise<void> {
    // A folder that was touched on the way may be a link by now.
    for (const path of [...[...this.touched].filter(folder => this.folders.isReal(folder)), ...this.chmodded])
      this.syncs.path(path);
    return this.syncs.barrier();
  }

  private async withoutDisturbedUnits(changes: Change[]): Promise<Change[]> {
    const { units = [], scannedAt = 0 } = this.job;
    const byPath = new Map(units.length > 0 ? changes.map(change => [change.path, change]) : []);
    for (const paths of units) {
      let isDisturbed = false;
      for (const path of paths) {
        const before = byPath.get(path)?.before;
        if (before) isDisturbed ||= !alike(await probe(path, before, scannedAt), before);
      }
      const changing = paths.filter(path => byPath.has(path));
      const isLocked = changing.length > 0 && paths.some(isHeldOpen);
      if (isLocked || isDisturbed) for (const path of changing) this.skip(path, isLocked ? 'locked' : undefined);
    }
    return changes.filter(({ path }) => !this.skipped.has(path));
  }

  /** It never replaces anything. Where the source is gone and the destination is there, it was moved already. */
  private async move({ from, path }: { from: BytePath; path: BytePath }): Promise<void> {
    const [source, destination] = [from, path].map(
      end => this.folders.isReal(parentOf(end)) && this.folders.holds(end),
    );
    // It went along when its folder was given its old spelling.
    if (destination && this.folders.isAlias(from, path)) return;
    for (const end of [from, path]) if (this.folders.isReal(parentOf(end))) this.open(parentOf(end));
    const isFree =
      !destination && this.folders.isReal(parentOf(path)) && (this.folders.namesakeOf(path) ?? from) === from;
    if (source && isFree) await this.attempt(path, () => disk.rename(onDisk(from), onDisk(path)));
    else if (source || !destination) this.skip(path);
  }

  /** A path that is locked also holds up what was to take its place, and the folders that it lies in. */
  private skip(path: BytePath, reason: 'changed-meanwhile' | 'locked' = 'changed-meanwhile'): void {
    if (!this.skipped.has(path)) this.skipped.set(path, this.aroundLocked.has(path) ? 'locked' : reason);
    if (this.skipped.get(path) === 'locked') this.aroundLocked.add(parentOf(path));
  }

  private async attempt(path: BytePath, action: () => void): Promise<boolean> {
    const isDone = await this.refusals.overcome(path, action);
    if (!isDone) this.skip(path, 'locked');
    return isDone;
  }

  /** Removes what an earlier attempt staged, and gives the changes that it did not make. */
  private async takeOver(changes: Change[]): Promise<Change[]> {
    for (const { path } of this.job.changes) {
      for (const name of this.folders.namesIn(path)) {
        if (name.startsWith(stagingPrefix(this.job.id))) removeFile(onDisk(`${this.open(path)}/${name}`));
      }
    }
    const todo: Change[] = [];
    // Where case is ignored, a missing folder may answer with the files of its namesake.
    const missing = new Set<BytePath>();
    for (const change of changes) {
      if (missing.has(parentOf(change.path)) || !this.folders.holds(change.path)) missing.add(change.path);
      const now = missing.has(change.path) ? ABSENT : await probe(change.path, ABSENT, 0);
      if (!alike(now, change.after)) todo.push(change);
      // What that attempt did may not be durable yet. Every folder on the way is synced again too.
      else if (isModeChange(change)) this.chmodded.push(change.path);
    }
    return todo;
  }

  private async clear({ path, before }: Change): Promise<void> {
    const now = this.folders.isReal(parentOf(path)) ? await probe(path, before, this.job.scannedAt ?? 0) : ABSENT;
    if (now.kind === 'absent') return;
    if (!alike(now, before)) return this.skip(path);
    this.open(parentOf(path));
    try {
      await this.attempt(path, () => (before.kind === 'folder' ? disk.rmdir : disk.unlink)(onDisk(path)));
    } catch (error) {
      if (!hasErrno(error, 'ENOTEMPTY', 'EEXIST')) throw error;
      this.skip(path);
    }
  }

  private async place(change: Change): Promise<void> {
    const { path, before, after } = change;
    if (!this.folders.isReal(parentOf(path))) return this.skip(path);
    const expected = mustClear(change) ? ABSENT : before;
    const found = await probe(path, expected, this.job.scannedAt ?? 0);
    const now = !alike(found, expected) && this.folders.isGhost(path) ? ABSENT : found;
    if (now.kind === 'folder' && after.kind === 'folder') return this.adoptFolder(path);
    if (!alike(now, expected)) return alike(now, after) ? undefined : this.skip(path);
    if (isModeChange(change)) {
      disk.chmod(onDisk(path), (after as FileEntry).mode);
      return void this.chmodded.push(path);
    }
    this.open(parentOf(path));
    if (after.kind === 'folder') {
      disk.mkdir(onDisk(path));
      inheritOwner(path, parentOf(path));
      return this.folders.forget(path);
    }
    await this.staging.freeingInPool(path, expected, () => this.attempt(path, () => this.staging.place(path)));
  }

  /** A folder that was renamed by case alone cannot be removed and made again while it holds something that stays. */
  private async adoptFolder(path: BytePath): Promise<void> {
    const namesake = this.folders.namesakeOf(path);
    if (!namesake) return;
    this.open(parentOf(path));
    if (await this.attempt(path, () => disk.rename(onDisk(namesake), onDisk(path)))) this.skipped.delete(namesake);
  }

  /** Last, since a folder's own mode may forbid changing it. Any mode but those this job knows is the user's. */
  private setFolderMode({ path, before, after }: Change): void {
    const folder = after.kind === 'folder' ? after : before;
    if (folder.kind !== 'folder' || !this.folders.isReal(path)) return;
    const mode = modeOf(statOf(path)!);
    const known = [before, after].flatMap(entry =>
      entry.kind === 'folder' ? [entry.mode, entry.mode | OWNER_ALL] : [],
    );
    const isNew = before.kind !== 'folder' && (mode & 0o777) === OWNER_ALL;
    if (mode !== folder.mode && (isNew || known.includes(mode))) disk.chmod(onDisk(path), folder.mode);
    else if (this.job.scannedAt !== undefined) return;
    this.touched.add(path);
  }

  /** Makes a read-only folder of ours writable for the time being. */
  private open(folder: BytePath): BytePath {
    if (this.touched.has(folder)) return folder;
    this.touched.add(folder);
    const stat = statOf(folder);
    if (stat && this.uid !== 0 && stat.uid === this.uid && (stat.mode & OWNER_ALL) !== OWNER_ALL) {
      disk.chmod(onDisk(folder), modeOf(stat) | OWNER_ALL);
    }
    return folder;
  }

  /** Folders came or went in the phase before. */
  private inPhase<T extends { path: BytePath }>(
    changes: T[],
    task: string,
    action: (change: T) => Promise<void> | void,
  ): Promise<void> {
    this.folders = new Folders();
    return this.each(changes, task, action);
  }

  private async each<T extends { path: BytePath }>(
    changes: T[],
    task: string,
    action: (change: T, at: number) => Promise<void> | void,
  ): Promise<void> {
    for (const [done, change] of changes.entries()) {
      this.job.progress?.(task, done, changes.length);
      try {
        await action(change, done);
      } catch (cause) {
        const { code, message, hint } = toCodexrError(cause);
        const path = toNative(change.path);
        // Node's message goes on with the staged file's name, which means nothing to the user.
        throw new CodexrError(code, `Cannot restore ${path}: ${message.replace(/, \w+ '.*$/s, '')}`, {
          path,
          hint,
          cause,
        });
      }
    }
  }
}

/** A rename replaces a file or a link in one step, but neither puts one over a folder nor the reverse. */
function mustClear({ before, after }: Change): boolean {
  return before.kind !== 'absent' && (after.kind === 'absent' || before.kind === 'folder' || after.kind === 'folder');
}

/** Git's objects are placed first, so that a restore that is cut off leaves no ref without its commit. */
const objectsFirst = (a: Change, b: Change): number => Number(isGitObject(b.path)) - Number(isGitObject(a.path));

function isModeChange({ before, after }: Change): boolean {
  return before.kind === 'file' && after.kind === 'file' && before.hash === after.hash && before.size === after.size;
}
