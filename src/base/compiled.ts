import fs from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { Script } from 'node:vm';

/** Bytecode fits only the Node that made it. Any other compiles the source as usual. */
export const bytecodePath = (bundle: string): string => `${bundle}.${process.version}-${process.arch}`;

/** Starts one of the bundle's entries. The script that it gives has the bytecode of every function run so far. */
export function start(bundle: string, entry: string): Script {
  const cachedData = fs.existsSync(bytecodePath(bundle)) ? fs.readFileSync(bytecodePath(bundle)) : undefined;
  // The name goes into the bytecode, and a tarball must not tell where it was built.
  const script = new Script(fs.readFileSync(bundle, 'utf8'), { filename: basename(bundle), cachedData });
  const module = { exports: {} as Record<string, () => unknown> };
  (script.runInThisContext() as (...args: unknown[]) => void)(createRequire(bundle), bundle, module);
  module.exports[entry]!();
  return script;
}
