import { isShared } from './places.js';
import { parseOptions, type Options } from './options.js';
import { absolute, ROUGH } from './reading.js';

export interface Invocation extends Options {
  args: string[];
  cwd: string;
  /** The workspace's folders, which are saved in any case. */
  roots: string[];
}

/** The paths, absolute or relative to the call's folder, that a program may destroy, change or create. */
export type Rule = (args: string[], cwd: string, roots: string[]) => string[] | Promise<string[]>;

/** `valued` lists the program's options that take a value. */
export const rule =
  (valued: string, paths: (call: Invocation) => ReturnType<Rule>): Rule =>
  (args, cwd, roots) =>
    paths({ ...parseOptions(args, valued), args, cwd, roots });

/** For a path that the program follows if it is a link to a folder. */
export const through = (path: string): string => (path === '' ? '' : `${path}/`);

/** For a folder in which the program writes files of names that we cannot tell. */
export async function somewhereIn(folder: string, cwd: string): Promise<string> {
  return (await isShared(absolute(cwd, folder))) ? `${folder}/${ROUGH}` : through(folder);
}
