import { resolve } from 'node:path';

/**
 * An absolute path with one character per byte and `/` between names, so that any name survives.
 * The top of the file system is the empty string. On Windows the drive is the first name: `/C:/src`.
 */
export type BytePath = string;

const WINDOWS = process.platform === 'win32';
const NON_ASCII = /[\x80-\xff]/;

export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const toText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

export function toBytePath(native: string): BytePath {
  return toBytes(WINDOWS ? fromWindowsPath(resolve(native)) : resolve(native)).replace(/\/$/, '');
}

/** What to hand to `fs`. */
export function onDisk(path: BytePath): string | Buffer {
  const native = spell(path);
  return NON_ASCII.test(native) ? Buffer.from(native, 'latin1') : native;
}

/** For people and for other programs. Bytes that are not UTF-8 are lost. */
export const toNative = (path: BytePath): string => toText(spell(path));

const spell = (path: BytePath): string => (WINDOWS ? toWindowsPath(path) : path || '/');

/** A UNC share is one name, with its backslashes, as a drive is. */
export function fromWindowsPath(native: string): string {
  const [volume = ''] = /^(?:[a-z]:|\\\\[^\\]+\\[^\\]+)/i.exec(native) ?? [];
  return `/${volume.length === 2 ? volume.toUpperCase() : volume}${native.slice(volume.length).replaceAll('\\', '/')}`;
}

export function toWindowsPath(path: string): string {
  return path.slice(1).replaceAll('/', '\\') + (path.includes('/', 1) ? '' : '\\');
}

export const parentOf = (path: BytePath): BytePath => path.slice(0, Math.max(0, path.lastIndexOf('/')));
export const nameOf = (path: BytePath): string => path.slice(path.lastIndexOf('/') + 1);
export const namesOf = (path: BytePath): string[] => path.split('/').slice(1);

/** `/`, or on Windows a drive or a share. */
export const isDrive = (path: BytePath): boolean => path === '' || (WINDOWS && !path.includes('/', 1));

export function isWithin(path: BytePath, folder: BytePath): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/');
}

export const overlap = (a: BytePath[], b: BytePath[]): boolean =>
  a.some(x => b.some(y => isWithin(x, y) || isWithin(y, x)));
