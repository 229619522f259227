import fs from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { locateCodex } from '../../src/codex/locate.ts';
import { filesIn, scratchFolder } from '../support/files.js';

afterEach(() => vi.unstubAllEnvs());

const SCRIPT = 'store/@openai/codex/bin/codex.js';

function locateThrough(shims) {
  const files = filesIn(scratchFolder());
  files.write({ [SCRIPT]: '', 'store/@openai/codex/package.json': '{"version":"1.2.3"}', ...shims });
  fs.chmodSync(files.path('bin/codex.cmd'), 0o755);
  vi.stubEnv('CODEXR_CODEX_BIN', files.path('bin/codex.cmd'));
  return files;
}

const windows = SCRIPT.replaceAll('/', '\\');

test.each([
  [
    'npm',
    { 'bin/codex.cmd': `IF EXIST "%dp0%\\node.exe" (x)\r\nendLocal & "%_prog%"  "%dp0%\\..\\${windows}" %*\r\n` },
  ],
  ['pnpm', { 'bin/codex.cmd': `@SET "NODE_PATH=C:\\x"\r\n"%~dp0\\node.exe"  "%~dp0\\..\\${windows}" %*\r\n` }],
  ['yarn', { 'bin/codex.cmd': '@"%~dp0\\..\\a\\codex.cmd"   %*', 'a/codex.cmd': `@node "%~dp0\\..\\${windows}" %*` }],
])("the script behind %s's codex.cmd is started in its place", (_, shims) => {
  const files = locateThrough(shims);
  expect(locateCodex()).toMatchObject({ version: '1.2.3', args: [files.path(SCRIPT)], program: process.execPath });
});

test.each(['@echo off', '"%~dp0\\codex.cmd" %*', '"%~dp0\\gone.js" %*'])('a batch file of %s is named', text => {
  locateThrough({ 'bin/codex.cmd': text });
  expect(locateCodex).toThrow(/Cannot tell which program .*codex\.cmd starts/);
});
