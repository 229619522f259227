import { expect, test } from 'vitest';
import { PACKAGE, toWindows, windowsWorld } from '../support/wine.js';

async function takeBackTurn({ snapshots }) {
  const turn = (await snapshots('list', '--json')).find(({ kind }) => kind === 'prompt');
  await snapshots('restore', turn.id, '--yes');
}

test("a turn's hooks save what cmd's commands name, and run no node.cmd of the workspace", async () => {
  const world = windowsWorld();
  const { top, files } = world;
  top.write({ 'outside/.env': '1', 'outside/a': '2', 'outside/d': '', 'outside/b.log': '3', 'outside/c': '4' });
  files.write({ 'src/a': '5', 'node.cmd': 'echo ran>ran' });
  const before = [top.state('outside'), files.state()];
  const { code, stderr } = await world.exec([
    'del /q ..\\outside\\.env ..\\outside\\*.LOG',
    'move ..\\outside\\c src & echo six>src\\a',
    'del ..\\outside\\a ..\\outside\\d',
  ]);
  expect([code, top.state('outside'), files.read('ran')], stderr).toEqual([0, {}, undefined]);
  await takeBackTurn(world);
  expect([top.state('outside'), files.state()]).toEqual(before);
});

test('codex.cmd as pnpm writes it is started', async () => {
  const { top, codexr } = windowsWorld();
  const script = `${PACKAGE}\\node_modules\\@openai\\codex\\bin\\codex.js`.replace('C:', '..\\..');
  top.write({ 'bin/codex.cmd': `@SETLOCAL\r\n@node "%~dp0\\${script}" %*\r\n` });
  const env = { CODEXR_CODEX_BIN: toWindows(top.path('bin/codex.cmd')) };
  expect(await codexr(['exec', '--help'], { env })).toMatchObject({ code: 0, stdout: expect.stringMatching(/Usage/) });
});
