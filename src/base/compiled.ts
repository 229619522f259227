import fs from 'node:fs';
import { basename, join } from 'node:path';
import { Script } from 'node:vm';

/** All of a bytecode file is loaded, whether it runs or not. So each kind of work has its own. */
export type Work = 'launch' | 'list' | 'show' | 'capture' | 'restore';

const QUICK_COMMANDS = new Map<string | undefined, Work>([
  ['list', 'list'],
  ['status', 'list'],
  ['show', 'show'],
  ['capture', 'capture'],
]);

/** A wrong guess costs only time. */
export const workOf = ([first, second]: string[]): Work =>
  first === 'snapshots' ? (QUICK_COMMANDS.get(second) ?? 'restore') : 'launch';

/** Bytecode fits only the Node that made it. Any other compiles the source as usual. */
export const bytecodePath = (bundle: string, work: Work): string =>
  `${bundle}.${work}.${process.version}-${process.arch}`;

/** Starts one of the bundle's entries. The script that it gives has the bytecode of every function run so far. */
export function start(entry: string, work = workOf(process.argv.slice(2))): Script {
  const bundle = join(__dirname, 'bundle.js');
  const bytecode = bytecodePath(bundle, work);
  const cachedData = fs.existsSync(bytecode) ? fs.readFileSync(bytecode) : undefined;
  // The name goes into the bytecode, and a tarball must not tell where it was built.
  const script = new Script(fs.readFileSync(bundle, 'latin1'), { filename: basename(bundle), cachedData });
  type Bundle = (require: NodeJS.Require, path: string) => (entry: string) => unknown;
  (script.runInThisContext() as Bundle)(require, bundle)(entry);
  return script;
}
