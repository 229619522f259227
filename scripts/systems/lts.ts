// npm run test:lts -- [test files]: the main flows on the newest long-term lines of Node.
import { delimiter, join } from 'node:path';
import { projectRoot } from '../offline/codex-home.js';
import { installNode, mustRun, run } from './run.js';

const LINES = [24, 26];
const MAIN_FLOWS = ['test/e2e/rewind', 'test/e2e/systems', 'test/codex/hook-channel', 'test/cli/snapshots'];

const filters = process.argv.slice(2);
for (const major of LINES) {
  const prefix = join(projectRoot, '.scratch', `node-${major}`);
  installNode(prefix, major);
  // codexr and Codex start by `#!/usr/bin/env node`, so PATH decides for them too.
  const env = { ...process.env, PATH: join(prefix, 'bin') + delimiter + process.env.PATH };
  mustRun('node', ['-p', `assert.equal(parseInt(process.versions.node), ${major}), process.version`], { env });
  const code = run('vitest', ['run', ...(filters.length > 0 ? filters : MAIN_FLOWS)], { env });
  if (code !== 0) process.exit(code);
}
