import { spawn } from 'node:child_process';
import fs, { type PathLike } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { hasErrno, MISSING, tolerate } from './errors.js';

const fsync = promisify(fs.fsync);

/** Every write of the store and of a restore goes through here, so that a test can fail or kill the Nth. */
export const disk = {
  create: (path: PathLike): number => fs.openSync(path, 'wx', 0o600),
  write(fd: number, bytes: Uint8Array, position: number): void {
    for (let done = 0; done < bytes.length;) {
      done += fs.writeSync(fd, bytes, done, bytes.length - done, position + done);
    }
  },
  truncate: (fd: number, length: number): void => fs.ftruncateSync(fd, length),
  syncData: (fd: number): void => fs.fdatasyncSync(fd),
  /** Runs in the thread pool: a file system merges syncs that arrive together. */
  sync: (fd: number): Promise<void> => fsync(fd),
  /** Makes all that was written to the file system of `folder` durable at once. False where that cannot be done. */
  syncVolume: (folder: string): Promise<boolean> => syncVolume(folder),
  mkdir: (path: PathLike): void => fs.mkdirSync(path, 0o700),
  symlink: (target: PathLike, path: PathLike, type?: fs.symlink.Type): void => fs.symlinkSync(target, path, type),
  rename: (from: PathLike, to: PathLike): void => fs.renameSync(from, to),
  chmod: (path: PathLike, mode: number): void => fs.chmodSync(path, mode),
  chown: (path: PathLike, uid: number, gid: number): void => fs.lchownSync(path, uid, gid),
  unlink: (path: PathLike): void => fs.unlinkSync(path),
  rmdir: (path: PathLike): void => fs.rmdirSync(path),
};

/** Node has no syncfs(2), and the `sync` of coreutils and BusyBox does. */
function syncVolume(folder: string): Promise<boolean> {
  return new Promise(resolve =>
    spawn('/bin/sync', ['-f', folder], { stdio: 'ignore' })
      .on('error', () => resolve(false))
      .on('exit', code => resolve(code === 0)),
  );
}

/** Makes a folder's entries, or a file's mode, durable. Windows and some mounts have no such sync. */
export async function syncPath(path: PathLike): Promise<void> {
  const fd = tolerate([...MISSING, 'EACCES', 'EISDIR', 'EPERM'], () => fs.openSync(path, 'r'));
  if (fd === undefined) return;
  try {
    await disk.sync(fd);
  } catch (error) {
    if (!hasErrno(error, 'EINVAL', 'EPERM', 'ENOTSUP')) throw error;
  } finally {
    fs.closeSync(fd);
  }
}

export async function makeFolders(path: string): Promise<void> {
  if (fs.existsSync(path)) return;
  await makeFolders(dirname(path));
  tolerate(['EEXIST'], () => disk.mkdir(path));
  await syncPath(dirname(path));
}

/** Readers see the old file or the new one, never a part. */
export async function replaceFile(path: string, parts: Iterable<Uint8Array>, { durable = true } = {}): Promise<void> {
  const temporary = `${path}.${process.pid}.tmp`;
  removeFile(temporary);
  const fd = disk.create(temporary);
  try {
    try {
      let position = 0;
      for (const part of parts) {
        disk.write(fd, part, position);
        position += part.length;
      }
      if (durable) disk.syncData(fd);
    } finally {
      fs.closeSync(fd);
    }
    disk.rename(temporary, path);
  } catch (error) {
    removeFile(temporary);
    throw error;
  }
  if (durable) await syncPath(dirname(path));
}

export function removeFile(path: PathLike): void {
  tolerate(MISSING, () => disk.unlink(path));
}

/** Fills `into` unless the file ends first. */
export function readAt(fd: number, into: Buffer, position: number): Buffer {
  let done = 0;
  while (done < into.length) {
    const count = fs.readSync(fd, into, done, into.length - done, position + done);
    if (count === 0) return into.subarray(0, done);
    done += count;
  }
  return into;
}

export function listFolder(path: string): string[] {
  return tolerate(MISSING, () => fs.readdirSync(path)) ?? [];
}

export const sizeOf = (path: string): number => tolerate(MISSING, () => fs.statSync(path).size) ?? 0;
