import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { setUp } from '../support/engine.js';

test('it writes exact bytes, modes and links, and changes neither the workspace nor the store', async () => {
  const { cli, files, turn, engine } = setUp();
  files.write({ 'd/a': randomBytes(300_000), secret: 'x' });
  files.sh(`git init -q; mkdir empty; ln -s /nowhere link; chmod 600 secret; chmod 555 d; touch "$(printf 'b\\377')"`);
  const before = files.state();
  const id = await turn('rm secret link; echo > new');
  await engine.close();
  const untouched = [files.state(), files.state('../home')];
  expect((await cli('restore', id, '--to', '../deep/copy', '--json')).json).toMatchObject([
    { restored: 4, unrestored: 0 },
  ]);
  expect(files.state('../deep/copy')).toEqual(before);
  expect([files.state(), files.state('../home')]).toEqual(untouched);

  for (const taken of ['../deep', 'new'])
    expect(await cli('restore', id, '--to', taken)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('not an empty folder'),
    });
  await cli('restore', id, '--to', '../some', '--', 'secret');
  expect(Object.keys(files.state('../some'))).toEqual(['secret']);
  await cli('restore', id, '--to', '../dry', '--dry-run');
  expect(fs.existsSync(files.path('../dry'))).toBe(false);
});

test('bulk that a later step saved unchanged is included, and what was not saved is named', async () => {
  const { cli, files, record, entry } = setUp({ limits: { bulkBytes: 100 }, watch: false });
  files.write({ kept: 'k'.repeat(200), changed: 'c'.repeat(200), 'node_modules/x/index.js': '' });
  const id = await record('turn', 'one');
  expect(await entry(id, 'kept')).toMatchObject({ reason: 'pending' });
  files.write({ changed: 'C'.repeat(201) });
  await record('step', 'one');
  files.sh('rm kept');
  await record('end', 'one');
  const { code, stdout } = await cli('restore', id, '--to', '../copy');
  expect([code, Object.keys(files.state('../copy')), files.read('../copy/kept')]).toEqual([
    3,
    ['kept'],
    'k'.repeat(200),
  ]);
  expect(stdout).toMatch(/cannot +changed .*\nskip +node_modules/);
});

test("a linked work tree's copy is not tied to the repository", async () => {
  const { cli, files, capture } = setUp();
  files.sh(
    'git init -q ../main; cd ../main; git commit -qm one --allow-empty; git worktree add -q ../project; echo > ../project/a',
  );
  expect((await cli('restore', await capture(), '--to', '../copy')).stdout).toMatch(/skip +\.git/);
  expect(Object.keys(files.state('../copy'))).toEqual(['a']);
});
