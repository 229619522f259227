// Start-up time is the user's. So the code is one CommonJS file, which spares Node's module loader and its search for
// each package, and comes with V8's bytecode for what most commands run, which spares the parser.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';

const require = createRequire(import.meta.url);
const BUNDLE = 'dist/bundle.js';
const COMMON = { outdir: 'dist', bundle: true, platform: 'node', target: 'node20' };
const COMMONJS = { ...COMMON, format: 'cjs', define: { 'import.meta.url': '__filename' } };

/** Each of these takes Node milliseconds to load, and most runs never call it. */
const SLOW = /^(node:)?(child_process|worker_threads|crypto|http|tty|readline|timers\/promises|v8)$/;

const builtins = {
  name: 'builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: new RegExp(`${SLOW.source}|^node:(fs|zlib)$`) }, ({ path, namespace, kind }) => {
      if (namespace === 'builtin') return { external: true };
      return SLOW.test(path) || kind === 'import-statement' ? { path, namespace: 'builtin' } : undefined;
    });
    onLoad({ filter: SLOW, namespace: 'builtin' }, ({ path }) => ({
      contents: `for (const name of ${JSON.stringify(Object.keys(require(path)))})
        Object.defineProperty(exports, name, { enumerable: true, get: () => require('${path}')[name] });`,
    }));
    // Otherwise each file that imports one makes a copy of it, with a getter for every function.
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `const all = require('${path}'); export default all;
        ${Object.keys(require(path))
          .filter(name => /^[a-z]\w*$/.test(name) && name !== 'promises')
          .map(name => `export const ${name} = /* @__PURE__ */ (() => all.${name})();`)
          .join('\n')}`,
    }));
  },
};

fs.rmSync('dist', { recursive: true, force: true });
await build({
  ...COMMONJS,
  entryPoints: {
    compiled: 'src/base/compiled.ts',
    'sweep-worker': 'src/scan/sweep-worker.ts',
    'codec-worker': 'src/store/codec-worker.ts',
  },
  outExtension: { '.js': '.cjs' },
});
await build({
  ...COMMON,
  entryPoints: { 'naming-worker': 'src/codex/naming/naming-worker.ts', 'hook-relay': 'src/codex/hook-relay.ts' },
  format: 'esm',
  splitting: true,
  packages: 'external',
});

const { outputFiles } = await build({
  ...COMMONJS,
  entryPoints: ['src/cli/entries.ts'],
  supported: { 'dynamic-import': false },
  minifyWhitespace: true,
  lineLimit: 200,
  plugins: [builtins],
  write: false,
});
// One character beyond ASCII, as in a regular expression, would double the whole text's size in memory.
const ascii = outputFiles[0].text.replace(
  /[^\0-\x7f]/g,
  unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
);
fs.writeFileSync(BUNDLE, `(function (require, __filename, module) {${ascii}\n})`);
for (const [file, entry] of Object.entries({ main: 'main', 'engine-worker': 'engineWorker' }))
  fs.writeFileSync(
    `dist/${file}.cjs`,
    `module.exports = require('./compiled.cjs').start(__dirname + '/bundle.js', '${entry}');\n`,
  );
rehearse();

/** Runs the usual commands in a scratch folder, each adding to the bytecode. Where that fails, codexr does without. */
function rehearse() {
  const scratch = fs.mkdtempSync(join(tmpdir(), 'codexr-build-'));
  const [cwd, home] = ['project', 'home'].map(name => join(scratch, name));
  const bytecode = join(process.cwd(), require('../dist/compiled.cjs').bytecodePath(BUNDLE));
  const keepBytecode = `const [main, bytecode] = process.argv.splice(1, 2, 'codexr');
    const script = require(main);
    process.on('exit', () => fs.writeFileSync(bytecode, script.createCachedData()));`;
  const run = (...args) =>
    spawnSync(
      process.execPath,
      ['-e', keepBytecode, require.resolve('../dist/main.cjs'), bytecode, 'snapshots', ...args],
      {
        cwd,
        env: { ...process.env, CODEX_HOME: home },
        encoding: 'utf8',
      },
    ).stdout;
  for (const folder of [cwd, home]) fs.mkdirSync(folder);
  fs.writeFileSync(join(home, 'config.toml'), 'model = "any"\n[features]\nfile_snapshots = true\n');
  fs.writeFileSync(join(cwd, 'file'), 'one\n');
  const [id = ''] = /[0-9a-f]{12}/.exec(run('capture') ?? '') ?? [];
  fs.writeFileSync(join(cwd, 'file'), 'two\n');
  for (const args of [['diff', id], ['restore', id, '--yes'], ['show', id], ['list'], ['status']]) run(...args);
  fs.rmSync(scratch, { recursive: true, force: true });
}
