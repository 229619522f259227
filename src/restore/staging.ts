import fs from 'node:fs';
import { promisify } from 'node:util';
import { disk, removeFile } from '../base/disk.js';
import { MISSING, tolerate } from '../base/errors.js';
import { onDisk, parentOf, toNative, toText, type BytePath } from '../base/paths.js';
import { canonical } from '../scan/expand.js';
import { READ_FLAGS } from '../scan/read-entry.js';
import { stagingPrefix } from '../scan/scope.js';
import { statOf, UNREADABLE } from '../scan/stat.js';
import { readContent } from '../store/content.js';
import type { Entry, FileEntry } from '../store/entry.js';
import type { Objects } from '../store/objects.js';
import type { Change } from '../store/trees.js';
import type { Syncs } from './syncs.js';
import { windowsLinkType } from './windows.js';

const close = promisify(fs.close);
const isRoot = (): boolean => process.geteuid?.() === 0;

/** A restore's new files and links, under temporary names until each is renamed into place. */
export class Staging {
  private readonly staged = new Map<BytePath, BytePath>();
  /** The folders that there will be, of those that the job knows. */
  private coming: Set<BytePath> | undefined;

  constructor(
    private readonly objects: Objects,
    private readonly job: { id: string; changes: Change[] },
    private readonly syncs: Syncs,
  ) {}

  async write({ path, after }: Change, folder: BytePath): Promise<void> {
    const temporary = `${folder}/${stagingPrefix(this.job.id)}${this.staged.size}`;
    this.staged.set(path, temporary);
    if (after.kind === 'file') return this.writeFile(temporary, after, path);
    if (after.kind === 'link') this.writeLink(temporary, after.target, path);
    inheritOwner(temporary, path);
  }

  place(path: BytePath): void {
    disk.rename(onDisk(this.staged.get(path)!), onDisk(path));
    this.staged.delete(path);
  }

  /** Removes whatever was not placed. */
  discard(): void {
    for (const temporary of this.staged.values()) removeFile(onDisk(temporary));
  }

  /** Freeing a file's blocks takes ten times as long as replacing its name, and happens wherever it is last closed. */
  async freeingInPool(path: BytePath, old: Entry, replace: () => Promise<unknown>): Promise<void> {
    const fd =
      old.kind === 'file' && process.platform !== 'win32'
        ? tolerate([...UNREADABLE, ...MISSING], () => fs.openSync(onDisk(path), READ_FLAGS))
        : undefined;
    try {
      await replace();
    } finally {
      if (fd !== undefined) await this.syncs.start(close(fd));
    }
  }

  private writeLink(temporary: BytePath, target: string, path: BytePath): void {
    if (process.platform !== 'win32') return disk.symlink(Buffer.from(target, 'latin1'), onDisk(temporary));
    this.coming ??= new Set(this.job.changes.flatMap(change => (change.after.kind === 'folder' ? change.path : [])));
    const isFolder = (other: BytePath): boolean =>
      this.coming!.has(other) || statOf(canonical(other))?.isDirectory() === true;
    disk.symlink(toText(target), toNative(temporary), windowsLinkType(path, target, isFolder));
  }

  private async writeFile(temporary: BytePath, file: FileEntry, path: BytePath): Promise<void> {
    const fd = disk.create(onDisk(temporary));
    try {
      let position = 0;
      for (const chunk of readContent(this.objects, file)) {
        disk.write(fd, chunk, position);
        position += chunk.length;
      }
      inheritOwner(temporary, path);
      disk.chmod(onDisk(temporary), file.mode);
    } catch (error) {
      fs.closeSync(fd);
      throw error;
    }
    await this.syncs.file(fd, temporary);
  }
}

/** Under root, as in many containers, a restore would otherwise take files from their owner. */
export function inheritOwner(created: BytePath, replaced: BytePath): void {
  const stat = isRoot() ? (statOf(replaced) ?? statOf(parentOf(created))) : undefined;
  if (stat && (stat.uid !== 0 || stat.gid !== 0))
    tolerate(['EPERM', 'EINVAL'], () => disk.chown(onDisk(created), stat.uid, stat.gid));
}
