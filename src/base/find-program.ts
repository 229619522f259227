import fs from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { tolerate } from './errors.js';

/** Searches PATH, leaving out its relative entries: those point into whatever folder one happens to be in. */
export function findProgram(
  name: string,
  accept: (path: string) => boolean = () => true,
  env = process.env,
): string | undefined {
  const names = process.platform === 'win32' && !/\.(exe|cmd)$/i.test(name) ? [`${name}.exe`, `${name}.cmd`] : [name];
  const folders = (env.PATH ?? env.Path ?? '')
    .split(delimiter)
    // Windows allows an entry to be quoted.
    .map(folder => folder.replace(/^"(.*)"$/, '$1'))
    .filter(folder => isAbsolute(folder));
  return folders.flatMap(folder => names.map(file => join(folder, file))).find(path => isProgram(path) && accept(path));
}

export function isProgram(path: string): boolean {
  const check = (): boolean => {
    if (!fs.statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    fs.accessSync(path, fs.constants.X_OK);
    return true;
  };
  return tolerate(['EACCES', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG'], check) ?? false;
}
