// npm run test:codex -- VERSION [test files]: the end-to-end tests against any published Codex.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from './offline/codex-home.js';

const [version, ...filters] = process.argv.slice(2);
if (!version || !/^\w[\w.-]*$/.test(version)) {
  console.error(
    'Usage: npm run test:codex -- VERSION [test files], where VERSION is a version or a tag of @openai/codex',
  );
  process.exit(2);
}

const prefix = join(projectRoot, '.scratch', `codex-${version}`);
fs.mkdirSync(prefix, { recursive: true });
execFileSync('npm', ['install', '--prefix', prefix, '--no-save', `@openai/codex@${version}`], { stdio: 'inherit' });
const env = { ...process.env, CODEXR_CODEX_BIN: join(prefix, 'node_modules/@openai/codex/bin/codex.js') };
process.exit(
  spawnSync('vitest', ['run', ...(filters.length > 0 ? filters : ['test/e2e'])], { env, stdio: 'inherit' }).status ?? 1,
);
