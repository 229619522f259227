import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codexBin, projectRoot } from '../../scripts/offline/codex-home.ts';
import { createWorld, jsonLines } from '../support/world.js';

const EXEC = ['exec', '--skip-git-repo-check'];
const WRECK = [...EXEC, 'run find . -type f -delete'];

/** So many files that an instant model would be at them before they are saved. */
async function largeWorld() {
  const { world, files } = await createWorld();
  files.write(Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`f${i}`, `${i}`])));
  return { world, files, before: files.state() };
}

async function expectWreckUndone({ world, files, before }, options) {
  const run = await world.run(WRECK, options);
  expect([run.code, files.state()]).toEqual([0, {}]);
  const listed = jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout);
  await world.run(['snapshots', 'restore', listed.find(({ prompt }) => prompt === WRECK.at(-1)).id, '--yes']);
  expect(files.state()).toEqual(before);
}

test('the first tool waits for a snapshot that is taken while Codex starts', async () => {
  await expectWreckUndone(await largeWorld());
});

test('once the hooks have gone unheard, the snapshot comes before Codex', async () => {
  const bench = await largeWorld();
  const altered = join(projectRoot, 'test/support/altered-codex.js');
  const env = { CODEXR_CODEX_BIN: altered, REAL_CODEX: codexBin, ALTERATION: 'silent hooks' };
  const cwd = bench.files.path('../elsewhere');
  fs.mkdirSync(cwd);
  expect((await bench.world.run([...EXEC, 'hello'], { env, cwd })).stderr).toContain("did not run codexr's hooks");
  await expectWreckUndone(bench, { env });
});

test('a snapshot that fails ends the run before any tool', async () => {
  const { world, files } = await createWorld();
  files.write({ a: '0' });
  await world.run([...EXEC, 'hello']);
  fs.writeFileSync(join(world.home, 'file_snapshots/codexr/format'), 'codexr-store 99\n');
  const run = await world.run(WRECK);
  expect([run.code, files.read('a')]).toEqual([1, '0']);
  expect(run.stderr.match(/format 99/g)).toHaveLength(1);
});
