import fs from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';

/** Bytecode fits only the Node that made it. Any other compiles the source as usual. */
export const bytecodePath = (path: string): string => `${path}.${process.version}-${process.arch}.v8`;

export function compile(path: string, cachedData?: Buffer): Script {
  const source = `(function (require, __filename, module, exports) {${fs.readFileSync(path, 'utf8')}\n})`;
  return new Script(source, { filename: path, cachedData });
}

/** Runs one of the build's CommonJS files. */
export function run(path: string): void {
  const bytecode = fs.existsSync(bytecodePath(path)) ? fs.readFileSync(bytecodePath(path)) : undefined;
  const main = compile(path, bytecode).runInThisContext() as (...args: unknown[]) => void;
  const module = { exports: {} };
  main(createRequire(path), path, module, module.exports);
}
