import fs from 'node:fs';
import { posix } from 'node:path';
import { disk } from '../base/disk.js';
import { CodexrError, tolerate } from '../base/errors.js';
import { isWithin, onDisk, overlap, parentOf, toNative, type BytePath } from '../base/paths.js';
import { canonical } from '../scan/expand.js';
import { isGitPath, isInGitFolder } from '../scan/scope.js';
import { listNames, statOf } from '../scan/stat.js';
import { inStoredOrder, readBytes, readContent } from '../store/content.js';
import { fromSpec, isSaved, type Entry, type FileEntry, type Reason } from '../store/entry.js';
import type { Objects } from '../store/objects.js';
import type { Place } from './api.js';
import type { Core } from './core.js';
import { withSavedLater } from './saved-later.js';

const LONGEST_GIT_FILE = 4096;

export interface Copied {
  id: string;
  /** The folder of the snapshot that was written. */
  root: BytePath;
  /** Git's own are not counted. */
  files: number;
  bytes: number;
  /** `linked` is a `.git` through which git would change the original. */
  missing: { path: BytePath; reason: Reason | 'linked' | 'other-root' }[];
}

/** Writes a snapshot's working directory into a new or empty folder. It only reads the store. */
export async function copyOut(
  core: Core,
  place: Place,
  id: string,
  destination: BytePath,
  { only, dryRun }: { only?: BytePath[]; dryRun?: boolean } = {},
): Promise<Copied> {
  const [project, snapshot] = await core.projects.withSnapshot(place, id);
  const { trees, objects } = project.store;
  const [root, folder] = [snapshot.roots[0]!, canonical(destination)];
  const existing = statOf(folder);
  if (existing && (!existing.isDirectory() || listNames(folder).length > 0))
    throw new CodexrError('io', `${toNative(destination)} is not an empty folder`, {
      hint: 'Name a new or empty one.',
    });

  return project.store.read(async () => {
    const stranger = only?.find(
      path => !overlap([path], [root]) || trees.lookup(snapshot.tree, path).kind === 'absent',
    );
    if (stranger !== undefined)
      throw new CodexrError(
        'not-found',
        `${toNative(stranger)} is not in snapshot ${snapshot.id} of ${toNative(root)}`,
      );
    const others = only ? [] : snapshot.roots.filter(other => !isWithin(other, root));
    const copied: Copied = {
      id: snapshot.id,
      root,
      files: 0,
      bytes: 0,
      missing: others.map(path => ({ path, reason: 'other-root' })),
    };
    const complete = withSavedLater(project, snapshot);
    const entries: [BytePath, Entry][] = [];
    trees.walk(root, trees.lookup(snapshot.tree, root), (path, stored) => {
      if (only && !overlap(only, [path])) return false;
      const entry = complete(path, stored);
      const rest = entry.kind === 'folder' ? fromSpec(trees.restOf(entry.hash)) : entry;
      if (rest.kind === 'unknown') copied.missing.push({ path, reason: rest.reason });
      if (leadsToOtherRepository(objects, path, entry, root))
        return void copied.missing.push({ path, reason: 'linked' });
      if (isSaved(entry) && path !== root) entries.push([folder + path.slice(root.length), entry]);
      if (!isSaved(entry) || entry.kind === 'folder' || isInGitFolder(path)) return;
      copied.files++;
      copied.bytes += entry.kind === 'file' ? entry.size : 0;
    });
    if (dryRun) return copied;
    fs.mkdirSync(onDisk(folder), { recursive: true });
    try {
      await writeAll(core, objects, entries);
    } catch (error) {
      // Half a snapshot could be taken for the whole.
      for (const [path] of entries) if (parentOf(path) === folder) removeTree(path);
      if (!existing) tolerate(['ENOTEMPTY'], () => disk.rmdir(onDisk(folder)));
      throw error;
    }
    const top = trees.lookup(snapshot.tree, root);
    if (!existing && top.kind === 'folder') disk.chmod(onDisk(folder), top.mode);
    return copied;
  });
}

/** Links come last, so that nothing is written through one, and then the modes that may close a folder. */
async function writeAll(core: Core, objects: Objects, entries: [BytePath, Entry][]): Promise<void> {
  const pace = core.pace(() => core.isCancelled);
  for (const [path, entry] of entries) if (entry.kind === 'folder') disk.mkdir(onDisk(path));
  const inOrder = inStoredOrder(objects, entries, ([, entry]) => (entry.kind === 'file' ? entry : undefined));
  for (const [done, [path, entry]] of inOrder.entries()) {
    if (entry.kind === 'file') writeStored(objects, entry, path);
    core.events.progress?.('Writing files', done, entries.length);
    await pace();
  }
  for (const [path, entry] of entries)
    if (entry.kind === 'link') disk.symlink(Buffer.from(entry.target, 'latin1'), onDisk(path));
  for (const [path, entry] of entries.toReversed()) if (entry.kind === 'folder') disk.chmod(onDisk(path), entry.mode);
}

export function writeStored(objects: Objects, entry: FileEntry, path: BytePath): void {
  const fd = disk.create(onDisk(path));
  try {
    let position = 0;
    for (const chunk of readContent(objects, entry)) {
      disk.write(fd, chunk, position);
      position += chunk.length;
    }
    fs.fchmodSync(fd, entry.mode);
  } finally {
    fs.closeSync(fd);
  }
}

/** Read-only folders too. It follows no link. */
export function removeTree(path: BytePath): void {
  const stat = statOf(path);
  if (!stat) return;
  if (!stat.isDirectory()) return disk.unlink(onDisk(path));
  if ((stat.mode & 0o700) !== 0o700) disk.chmod(onDisk(path), 0o700);
  for (const name of listNames(path)) removeTree(`${path}/${name}`);
  disk.rmdir(onDisk(path));
}

function leadsToOtherRepository(objects: Objects, path: BytePath, entry: Entry, root: BytePath): boolean {
  if (!isGitPath(path)) return false;
  const text =
    entry.kind === 'file' && entry.size <= LONGEST_GIT_FILE ? readBytes(objects, entry).toString('latin1') : '';
  const target = entry.kind === 'link' ? entry.target : /^gitdir: (.+)/.exec(text)?.[1];
  return target !== undefined && (/^(\/|\w:)/.test(target) || !isWithin(posix.join(parentOf(path), target), root));
}
