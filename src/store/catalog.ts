import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { disk, listFolder, makeFolders, removeFile, replaceFile, sizeOf, syncPath } from '../base/disk.js';
import { CodexrError, hasErrno, MISSING, tolerate, UNWRITABLE } from '../base/errors.js';
import { FORMAT_VERSION, type Layout } from '../base/layout.js';
import { nameOf, type BytePath } from '../base/paths.js';

// Enough for gc to write a log's new entries, and to copy a first block, on a disk that is otherwise full.
const RESERVE_BYTES = 256 * 1024;
const KEY = /^\w*-[0-9a-f]{16}$/;

/** A file name for a folder, by which a person can still tell which it is. */
export function keyOf(folder: BytePath): string {
  const bytes = Buffer.from(folder, 'latin1');
  const sums = [crc32(bytes), crc32(bytes.toReversed())].map(sum => sum.toString(16).padStart(8, '0'));
  return `${nameOf(folder).replace(/\W/g, '_').slice(0, 32).toLowerCase()}-${sums.join('')}`;
}

/** Undefined where there is no store, or its version is unreadable. A newer one is refused. */
export function formatOf({ format: path }: Layout): number | undefined {
  const text = tolerate(MISSING, () => fs.readFileSync(path, 'utf8')) ?? '';
  const version = Number(/^codexr-store (\d+)\s*$/.exec(text)?.[1]) || undefined;
  if (version === undefined || version <= FORMAT_VERSION) return version;
  const message = `The snapshot store has format ${version}, newer than the ${FORMAT_VERSION} that this codexr reads`;
  throw new CodexrError('store-newer', message, { path, hint: 'Upgrade codexr.' });
}

export async function writeFormat(layout: Layout, version: number = FORMAT_VERSION): Promise<void> {
  await makeFolders(layout.projects);
  // The hook channel may have made these folders, without a sync.
  for (const folder of [dirname(layout.root), dirname(dirname(layout.root))]) await syncPath(folder);
  await replaceFile(layout.format, [Buffer.from(`codexr-store ${version}\n`)]);
}

export const allProjects = ({ projects }: Layout): string[] => listFolder(projects).filter(name => KEY.test(name));

/** The projects that hold snapshots with this root, without a look at any other. */
export function projectsWith(layout: Layout, root: BytePath): string[] {
  const keys = new Set([keyOf(root), ...listFolder(join(layout.catalog, keyOf(root)))]);
  return [...keys].filter(key => KEY.test(key) && fs.existsSync(join(layout.projects, key)));
}

/** Lets `projectsWith` find a project from a root that is not the project's own folder. True if it could not. */
export async function enlist(layout: Layout, root: BytePath, project: string): Promise<boolean> {
  const path = join(layout.catalog, keyOf(root), project);
  if (project === keyOf(root) || fs.existsSync(path)) return false;
  if (fs.statSync(dirname(path), { throwIfNoEntry: false })?.isFile()) removeFile(dirname(path));
  await makeFolders(dirname(path));
  tolerate(['EEXIST'], () => fs.closeSync(disk.create(path)));
  await syncPath(dirname(path));
  return true;
}

/** Where there is no room for it, the write that follows says so. */
export async function keepReserve({ reserve }: Layout): Promise<void> {
  try {
    if (sizeOf(reserve) < RESERVE_BYTES)
      await replaceFile(reserve, [Buffer.alloc(RESERVE_BYTES, 1)], { durable: false });
  } catch (error) {
    if (!hasErrno(error, ...UNWRITABLE, 'ENOENT')) throw error;
  }
}

export async function withReserve<T>(layout: Layout, task: () => Promise<T>): Promise<T> {
  if (!fs.existsSync(layout.format)) return task();
  removeFile(layout.reserve);
  try {
    return await task();
  } finally {
    await keepReserve(layout);
  }
}
