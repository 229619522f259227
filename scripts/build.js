// Start-up time is the user's. So the code is one CommonJS file, which spares Node's module loader and its search for
// each package, and comes with V8's bytecode, which spares the parser.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { build } from 'esbuild';

const require = createRequire(import.meta.url);
const COMMON = { outdir: 'dist', bundle: true, platform: 'node', target: 'node20' };
const COMMONJS = {
  ...COMMON,
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.url': '__filename' },
};
const COMPILED = { main: 'src/cli/main.ts', 'engine-worker': 'src/cli/engine-worker.ts' };

/** Each of these takes Node milliseconds to load, and most runs never call it. */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup({ onResolve, onLoad }) {
    const filter = /^(node:)?(child_process|worker_threads|crypto|http|tty|readline|timers\/promises|v8)$/;
    onResolve({ filter }, ({ path, namespace }) =>
      namespace === 'lazy' ? { external: true } : { path, namespace: 'lazy' },
    );
    onLoad({ filter, namespace: 'lazy' }, ({ path }) => ({
      contents: `for (const name of ${JSON.stringify(Object.keys(require(path)))})
        Object.defineProperty(exports, name, { enumerable: true, get: () => require('${path}')[name] });`,
    }));
  },
};

fs.rmSync('dist', { recursive: true, force: true });
await build({
  ...COMMONJS,
  entryPoints: Object.fromEntries(Object.entries(COMPILED).map(([name, path]) => [`${name}-code`, path])),

  supported: { 'dynamic-import': false },
  minifyWhitespace: true,
  lineLimit: 200,
  plugins: [lazyBuiltins],
});
await build({
  ...COMMONJS,
  entryPoints: { 'sweep-worker': 'src/scan/sweep-worker.ts', compiled: 'src/base/compiled.ts' },
});
await build({
  ...COMMON,
  entryPoints: { 'naming-worker': 'src/codex/naming/naming-worker.ts', 'hook-relay': 'src/codex/hook-relay.ts' },
  format: 'esm',
  splitting: true,
  packages: 'external',
});

const { compile, bytecodePath } = require('../dist/compiled.cjs');
for (const name of Object.keys(COMPILED)) {
  const path = require.resolve(`../dist/${name}-code.cjs`);
  fs.writeFileSync(`dist/${name}.cjs`, `require('./compiled.cjs').run(require.resolve('./${name}-code.cjs'));\n`);
  // Every function is compiled now, and the flag is back as it was before V8 notes its flags in the bytecode.
  setFlagsFromString('--no-lazy');
  const script = compile(path);
  setFlagsFromString('--lazy');
  fs.writeFileSync(bytecodePath(path), script.createCachedData());
}
