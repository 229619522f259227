import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { projectRoot } from '../../scripts/offline/codex-home.ts';

const TRY = `const { bytecodePath } = require('./dist/compiled.cjs');
  const cachedData = fs.readFileSync(bytecodePath('dist/bundle.js', process.argv[1]));
  new vm.Script(fs.readFileSync('dist/bundle.js', 'latin1'), { cachedData }).cachedDataRejected`;

test.each(['launch', 'list', 'show', 'capture', 'restore'])('the build leaves bytecode for %s that V8 takes', work => {
  expect(execFileSync(process.execPath, ['-p', TRY, work], { cwd: projectRoot, encoding: 'utf8' })).toBe('false\n');
});
