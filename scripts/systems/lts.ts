// npm run test:lts -- [test files]: the main flows on conda-forge's build of Node's current long-term line.
import fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { projectRoot } from '../offline/codex-home.js';
import { mustRun, need, run } from './run.js';

const LINE = 26;
const MAIN_FLOWS = ['test/e2e/rewind', 'test/e2e/systems', 'test/codex/hook-channel', 'test/cli/snapshots'];

const prefix = join(projectRoot, '.scratch', `node-${LINE}`);
if (!fs.existsSync(join(prefix, 'bin/node'))) {
  need(['micromamba'], 'See https://mamba.readthedocs.io.');
  mustRun('micromamba', ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge', `nodejs=${LINE}`]);
}
// codexr and Codex start by `#!/usr/bin/env node`, so PATH decides for them too.
const env = { ...process.env, PATH: join(prefix, 'bin') + delimiter + process.env.PATH };
mustRun('node', ['-p', `assert.equal(parseInt(process.versions.node), ${LINE}), process.version`], { env });
const filters = process.argv.slice(2);
process.exit(run('vitest', ['run', ...(filters.length > 0 ? filters : MAIN_FLOWS)], { env }));
