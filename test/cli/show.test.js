import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { codexrBin } from '../../scripts/offline/codex-home.ts';
import { runCli, setUp } from '../support/engine.js';
import { inTerminal } from '../support/snapshots-terminal.js';

test('a piped show applies with git', async () => {
  const { cli, files, turn } = setUp();
  files.write({
    a: 'one\r\ntwo\r\n',
    'old name': 'moved\n',
    image: randomBytes(999),
    gone: '\0',
    link: 'text\n',
    'd/f': 'f\n',
  });
  files.write({ latin: Buffer.from('caf\xe9\n', 'latin1') });
  const before = files.state();
  const id = await turn(() => {
    files.write({ a: 'one\r\n2', image: randomBytes(1001), 'né"w': '\0\x01', empty: '', latin: 'x\n' });
    files.sh('mv "old name" "new name"; rm -r gone link d; ln -s a link; echo now > d; chmod +x a');
  });
  const after = files.state();
  const { stdout } = await cli('show', id);
  expect(stdout).toContain('rename from old name\nrename to new name\n');
  files.sh(`CODEX_HOME=../home "${codexrBin}" snapshots show ${id} > ../patch`);
  await cli('revert', id, '--yes');
  expect(files.state()).toEqual(before);
  files.sh('git apply ../patch');
  expect(files.state()).toEqual(after);
});

test('show takes --stat and paths, and leaves out what the user changed', async () => {
  const { cli, files, turn } = setUp();
  files.write({ a: 'a\n', b: 'b\n' });
  const id = await turn('mv a moved; echo more >> b', { label: 'tidy up' });
  files.write({ mine: 'x' });
  expect((await cli('show', id, '--stat')).stdout).toBe(
    `${id} tidy up\n\n b | +1 -0\n a => moved | moved\n 2 files changed, +1 -0\n`,
  );
  expect((await cli('show', id, '--json', '--', 'a')).json).toMatchObject([
    { path: files.path('moved'), from: files.path('a'), status: 'moved' },
  ]);
  expect((await cli('show', id, '--', 'mine')).stdout).toContain('did not change mine');
});

test('the JSON holds the patch, also with a line longer than a batch of output', async () => {
  const { cli, files, turn } = setUp();
  const id = await turn(() => files.write({ a: `${'é"\x7f😀'.repeat(40_000)}\n\n` }));
  const [{ diff, added }] = (await cli('show', id, '--json')).json;
  expect([`${id} \n\n${diff}`, added]).toEqual([(await cli('show', id)).stdout, 2]);
});

test('a patch from a sub-folder applies there and at the top, whatever else the turn wrote', async () => {
  const { files, home, turn } = setUp({ workspace: 'repo/sub' });
  files.sh('git init -q ..; echo 1 > a; echo 1 > ../top; echo 1 > ../../outside');
  const id = await turn('echo 2 > a; echo 2 > ../top; echo 2 > ../../outside', { named: ['../../outside'] });
  const cli = (...args) => runCli(args, { cwd: files.root, home });
  files.write({ '../../diff': (await cli('diff', id)).stdout, '../../show': (await cli('show', id)).stdout });
  expect(files.read('../../show')).toContain('# +2\n');
  files.sh('git apply -R ../../diff');
  expect(['a', '../top'].map(files.read)).toEqual(['1\n', '2\n']);
  files.sh('echo 1 > ../top; cd ..; git apply ../show');
  expect(['a', '../top'].map(files.read)).toEqual(['2\n', '2\n']);
});

test('in a terminal the changed words are marked', async () => {
  const bench = setUp();
  bench.files.write({ a: 'const limit = 10;\n' });
  const show = inTerminal(bench, ['show', await bench.turn('sed -i s/10/25/ a')]);
  await show.until(() => show.exit);
  expect(show.output).toContain('\x1b[31;7m10\x1b[0m');
  expect(show.output).toContain('\x1b[32;7m25\x1b[0m');
});

test('revert takes back one prompt, keeps a conflict, and is undone by redo', async () => {
  const { cli, files, turn } = setUp();
  files.write({ a: '1\n2\n3\n4\n5\n' });
  const ids = [await turn('sed -i s/1/one/ a'), await turn('sed -i s/3/three/ a'), await turn('sed -i s/one/ONE/ a')];
  expect((await cli('revert', ids[1], '--yes')).code).toBe(0);
  expect(files.read('a')).toBe('ONE\n2\n3\n4\n5\n');
  expect(await cli('revert', ids[0], '--yes')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('--conflicts'),
  });
  expect((await cli('revert', ids[0], '-n', '--conflicts', 'markers')).stdout).toContain('with conflict markers');
  await cli('redo', '--yes');
  expect(files.read('a')).toBe('ONE\n2\nthree\n4\n5\n');
});
