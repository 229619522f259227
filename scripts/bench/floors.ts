// What no Node program could go below, since it does less than a restore has to.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { runInThisContext } from 'node:vm';
import { settle, timed } from './measure.js';

export const STAT_ALL = "for (const path of fs.readFileSync(process.argv[1], 'utf8').split('\\0')) fs.lstatSync(path)";

/** Reads each file, writes it again beside itself, and renames that into place, with a barrier before and after. */
const REWRITE = `(fs, execFileSync, paths) => {
  for (const path of paths) fs.writeFileSync(path + '.new', fs.readFileSync(path), { mode: fs.statSync(path).mode });
  execFileSync('sync', ['-f', paths[0]]);
  for (const path of paths) fs.renameSync(path + '.new', path);
  execFileSync('sync', ['-f', paths[0]]);
}`;

export async function timeRewrite(paths: string[]): Promise<number> {
  await settle();
  return timed(() => (runInThisContext(REWRITE) as (...args: unknown[]) => void)(fs, execFileSync, paths));
}

/** The same from a start of Node, after a stat of each path in the file `list`. */
export async function timeColdRewrite(paths: string[], list: string): Promise<number> {
  const script = `${STAT_ALL}; (${REWRITE})(fs, child_process.execFileSync, process.argv.slice(2))`;
  await settle();
  return timed(() => execFileSync(process.execPath, ['-e', script, list, ...paths]));
}
