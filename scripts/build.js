// Start-up time is the user's. So the code is one CommonJS file, which spares Node's module loader and its search for
// each package, and comes with V8's bytecode for what most commands run, which spares the parser.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build, transform } from 'esbuild';
import { joinChunks } from './join-chunks.js';

const require = createRequire(import.meta.url);
const BUNDLE = 'dist/bundle.js';
const COMMON = { outdir: 'dist', bundle: true, platform: 'node', target: 'node26' };
const COMMONJS = { ...COMMON, format: 'cjs', define: { 'import.meta.url': '__filename' } };

/** Each of these takes Node milliseconds to load, and most runs never call it. */
const SLOW = /^(node:)?(child_process|worker_threads|crypto|http|tty|readline|timers\/promises|v8)$/;

const builtins = {
  name: 'builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: new RegExp(`${SLOW.source}|^node:`) }, ({ path, namespace, kind }) => {
      if (namespace === 'builtin') return { external: true };
      return SLOW.test(path) || kind !== 'require-call' ? { path, namespace: 'builtin' } : undefined;
    });
    onLoad({ filter: SLOW, namespace: 'builtin' }, ({ path }) => ({
      contents: `for (const name of ${JSON.stringify(Object.keys(require(path)))})
        Object.defineProperty(exports, name, { enumerable: true, get: () => require('${path}')[name] });`,
    }));
    // The real one brings Node's ES module loader with it.
    onLoad({ filter: /^node:module$/, namespace: 'builtin' }, () => ({
      contents: `export const createRequire = from =>
        from === __filename ? globalRequire : require('node:module').createRequire(from);`,
    }));
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `const all = require('${path}'); export default all;
        ${Object.keys(require(path))
          .filter(name => /^[a-z]\w*$/i.test(name) && name !== 'promises')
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
  format: 'esm',
  splitting: true,
  entryPoints: ['src/cli/main.ts', 'src/cli/engine-worker.ts'],
  plugins: [builtins],
  write: false,
});
const { code } = await transform(joinChunks(outputFiles), { minifyWhitespace: true, lineLimit: 200, target: 'node26' });
// One character beyond ASCII, as in a regular expression, would double the whole text's size in memory.
const ascii = code.replace(/[^\0-\x7f]/g, unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
fs.writeFileSync(
  BUNDLE,
  `(function (require, __filename) {'use strict';const globalRequire=require;${ascii}\nreturn loadChunk})`,
);
fs.writeFileSync('dist/engine-worker.cjs', "require('./compiled.cjs').start('engine-worker.js', 'restore');\n");
rehearse();

/** Runs the usual commands in a scratch folder, each adding to its bytecode. Where that fails, codexr does without. */
function rehearse() {
  const scratch = fs.mkdtempSync(join(tmpdir(), 'codexr-build-'));
  const [cwd, home, codex] = ['project', 'home', 'codex.js'].map(name => join(scratch, name));
  const { bytecodePath, workOf } = require('../dist/compiled.cjs');
  // Bytecode fits only the flags that it was saved under, so the one that the engine's thread sets is taken back.
  const keepBytecode = `const [main, bytecode] = process.argv.splice(1, 2, 'codexr');
    const script = require(main);
    process.on('exit', () => {
      v8.setFlagsFromString('--heap-growing-percent=0');
      fs.writeFileSync(bytecode, script.createCachedData());
    });`;
  const run = (...args) => {
    const bytecode = join(process.cwd(), bytecodePath(BUNDLE, workOf(args)));
    const env = { ...process.env, CODEX_HOME: home, CODEXR_CODEX_BIN: codex };
    const main = require.resolve('../bin/codexr.js');
    return spawnSync(process.execPath, ['-e', keepBytecode, main, bytecode, ...args], { cwd, env, encoding: 'utf8' });
  };
  const snapshots = (...args) => run('snapshots', ...args).stdout ?? '';
  for (const folder of [cwd, home]) fs.mkdirSync(folder);
  fs.writeFileSync(join(home, 'config.toml'), 'model = "any"\n[features]\nfile_snapshots = true\n');
  // It stands in for a Codex whose turn edits one file.
  fs.writeFileSync(codex, `if (process.argv.includes('exec')) require('fs').appendFileSync('file', 'turn\\n');`);
  fs.writeFileSync(join(cwd, 'file'), 'one\n');
  const [manual = ''] = /[0-9a-f]{12}/.exec(snapshots('capture')) ?? [];
  run('exec', 'edit');
  const [turn = ''] = /[0-9a-f]{12}(?=.*edit)/.exec(snapshots('list')) ?? [];
  for (const args of [['capture'], ['diff', manual], ['revert', turn, '-n'], ['restore', manual, '--yes']])
    snapshots(...args);
  for (const args of [['show', turn], ['list'], ['status']]) snapshots(...args);
  fs.rmSync(scratch, { recursive: true, force: true });
}
