import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toBytePath } from '../../src/base/paths.ts';
import { expectRoundTrip, setUp } from '../support/engine.js';
import { asPlainUser, scratchFolder } from '../support/files.js';

async function verdicts(bench, names) {
  const id = await bench.capture();
  const entries = [];
  for (const name of names) entries.push([name, await bench.entry(id, name)]);
  return Object.fromEntries(entries.map(([name, entry]) => [name, entry.reason ?? entry.kind]));
}

async function savedAmong(bench, id) {
  for (const name of fs.readdirSync(bench.files.root)) if ((await bench.entry(id, name)).kind === 'file') return name;
}

async function expectVerdicts(bench, expected) {
  expect(await verdicts(bench, Object.keys(expected))).toEqual(expected);
}

test('each path is saved, absent, or unknown for a reason', async () => {
  const bench = setUp({ limits: { fileBytes: 100 } });
  const expected = {
    plain: 'file',
    'ignored.log': 'file',
    '.hidden': 'hidden',
    '.tracked': 'file',
    '.github/tracked': 'file',
    '.github/other': 'hidden',
    'node_modules/a': 'dependency',
    'node_modules/tracked': 'file',
    'sub/Pods/a': 'dependency',
    'sub/__pycache__/a': 'dependency',
    'cache/CACHEDIR.TAG': 'dependency',
    'venv/pyvenv.cfg': 'dependency',
    'dist/a': 'dependency',
    'sub/target/a': 'dependency',
    'build/a': 'file',
  };
  bench.files.write(Object.fromEntries(Object.keys(expected).map(name => [name, 'x'])));
  bench.files.write({
    '.gitignore': '*.log\n/dist\n',
    'sub/.gitignore': 'target/\n',
    big: 'x'.repeat(101),
    'big-tracked': 'x'.repeat(101),
  });
  bench.files.sh('git init -q; git add -f .tracked .github/tracked node_modules/tracked big-tracked; mkfifo pipe');
  await expectVerdicts(bench, {
    ...expected,
    big: 'too-large',
    'big-tracked': 'file',
    pipe: 'special',
    '.git/config': 'git',
    missing: 'absent',
    '../beside': 'outside',
  });
});

test('without git, build folders are saved; track_hidden_files adds hidden entries but never .git', async () => {
  const bench = setUp({ trackHidden: true, env: { PATH: '' } });
  bench.files.write({ 'dist/a': 'x', '.gitignore': 'dist', '.config/a': 'x', 'sub/.git/HEAD': 'x' });
  await expectVerdicts(bench, { 'dist/a': 'file', '.config/a': 'file', 'sub/.git/HEAD': 'git' });
});

test('a file joins when git starts to track it, and stays when git or its size would drop it', async () => {
  const bench = setUp({ limits: { fileBytes: 100 } });
  bench.files.sh('git init -q; echo 1 > .rc; echo 1 > grows');
  await bench.turn('git add .rc');
  await bench.turn('git rm -qf --cached .rc; head -c 500 /dev/zero > grows');
  await bench.restart();
  await expectRoundTrip(bench, 'echo 2 > .rc; echo more >> grows');
});

test('the budget takes the newest first, and a later capture does not take as much again', async () => {
  const bench = setUp({ limits: { files: 2 } });
  bench.files.sh(
    'for i in 1 2 3 4 5; do echo $i > f$i; touch -d 202$i-01-01 f$i; done; git init -q; git add f1; sleep 0.03',
  );
  const expected = { f1: 'file', f2: 'over-budget', f3: 'over-budget', f4: 'file', f5: 'file' };
  await expectVerdicts(bench, expected);
  await expectVerdicts(bench, expected);
  expect(
    await bench.restore(
      await bench.turn('echo changed > f2; rm f3; echo changed > f4; for i in 6 7 8 9; do echo > f$i; done'),
    ),
  ).toEqual({
    f2: 'gap: over-budget',
    f3: 'gap: over-budget',
    f4: 'restore',
    f6: 'remove',
    f7: 'remove',
    f8: 'remove',
    f9: 'remove',
  });
  expect(bench.files.read('f2')).toBe('changed\n');
});

test('beyond the names that it records, a folder is incomplete and licenses no delete', async () => {
  const bench = setUp({ limits: { files: 5, namedOverBudget: 3 } });
  bench.files.sh('for i in $(seq 40); do echo $i > f$i; done; sleep 0.03');
  const id = await bench.capture();
  bench.files.sh('for i in $(seq 40); do echo edited > f$i; done; sleep 0.03; echo > new');
  bench.files.sh(`rm ${await savedAmong(bench, id)}`);
  expect((await bench.restore(id)).new).toBe('gap: over-budget');
  expect(fs.readdirSync(bench.files.root)).toHaveLength(41);
  expect(bench.files.sh('grep -L edited f* | wc -l').trim()).toBe('5');
});

test('files over the cap are left alone and named, but a saved file that outgrew it is saved before it is replaced', async () => {
  const bench = setUp({ limits: { fileBytes: 100 } });
  bench.files.sh('mkdir out; head -c 200 /dev/urandom > out/old.bin; echo small > grows');
  const id = await bench.capture();
  bench.files.sh('head -c 200 /dev/urandom > out/new.bin; head -c 200000 /dev/urandom > grows');
  const after = bench.files.state();
  await bench.restart();
  expect(await bench.restore(id)).toEqual({ grows: 'restore', 'out/new.bin': 'gap: too-large' });
  expect(bench.files.state('out')).toEqual({ 'new.bin': after['out/new.bin'], 'old.bin': after['out/old.bin'] });
  await bench.restart();
  await bench.redo();
  expect(bench.files.state()).toEqual(after);
});

test('what could not be read is kept and named, and never taken for absent', async () => {
  const bench = setUp();
  const { files } = bench;
  files.sh('echo secret > a; mkdir closed; echo inner > closed/b; chmod 0 a closed');
  await asPlainUser(bench.scratch, async () => {
    const id = await bench.capture();
    for (const name of ['a', 'closed']) fs.chmodSync(files.path(name), 0o700);
    files.write({ a: 'edited' });
    expect(await bench.restore(id)).toEqual({ a: 'gap: unreadable', closed: 'gap: unreadable' });
    expect([files.read('a'), files.read('closed/b')]).toEqual(['edited', 'inner\n']);
  });
});

test('a FIFO and a tree deeper than any path neither hang it nor get touched', async () => {
  const bench = setUp();
  bench.files.sh(
    'mkfifo pipe; echo 1 > a; mkdir -p $(printf "d/%.0s" $(seq 1010)); cd $(printf "d/%.0s" $(seq 1010)); echo deep > f; mkdir -p $(printf "e/%.0s" $(seq 2000))',
  );
  const deep = `${'d/'.repeat(1010)}f`;
  const id = await bench.turn(`echo 2 > a; echo changed > ${deep}`);
  expect(Object.values(await bench.restore(id))).toEqual(['restore', 'restore']);
  expect([bench.files.read(deep), fs.lstatSync(bench.files.path('pipe')).isFIFO()]).toEqual(['deep\n', true]);
  expect((await bench.cli('capture')).stdout).toContain('path too long');
  bench.files.sh('rm -r d');
  for (const [args, code] of [
    [['diff', id], 0],
    [['restore', id, '--all', '--yes'], 3],
    [['gc'], 0],
    [['verify'], 0],
  ]) {
    expect(await bench.cli(...args)).toMatchObject({ code });
  }
  expect(bench.files.read(deep)).toBe('deep\n');
});

test('only the root is touched, never the repository around it', async () => {
  const bench = setUp({ workspace: 'repo/front' });
  bench.files.sh(
    'cd ..; mkdir back front-extra; for d in front back front-extra; do echo 1 > $d/.f; done; git init -q; git add .',
  );
  await bench.restore(await bench.turn('cd ..; for d in front back front-extra; do echo 2 > $d/.f; done; chmod 700 .'));
  expect(['.f', '../back/.f', '../front-extra/.f'].map(bench.files.read)).toEqual(['1\n', '2\n', '2\n']);
  expect(fs.statSync(bench.files.path('..')).mode & 0o777).toBe(0o700);
});

test('in the home folder only tracked and named files are saved, and CODEX_HOME never', async () => {
  const bench = setUp({ workspace: 'user', codexHome: 'user/.codex', trackHidden: true });
  bench.files.sh('echo 1 > loose; echo 1 > .bashrc; git init -q; git add .bashrc');
  await expectVerdicts(bench, { loose: 'home', '.bashrc': 'file', '.codex': 'codex-home' });
  const packs = () => bench.files.sh('cat .codex/file_snapshots/codexr/packs/* | wc -c');
  const before = packs();
  for (let i = 0; i < 5; i++) await bench.turn(':', { named: ['.codex/config.toml'] });
  expect(packs()).toBe(before);
});

test('a root inside CODEX_HOME is covered', async () => {
  const bench = setUp({ workspace: 'home/worktrees/w/project' });
  bench.files.write({ a: '1' });
  await expectRoundTrip(bench, 'rm a');
});

test('.codexsnapignore wins over git and over naming, in the form people save it', async () => {
  const bench = setUp();
  bench.files.write({
    '.codexsnapignore': '\ufeff*.key\r\n!public.key\r\n密/  \r\n',
    'sub/.codexsnapignore': '/local',
    'a.key': 'TOPSECRET',
    'public.key': '',
    'A.KEY': '',
    '密/x': '',
    'sub/local': '',
    local: '',
  });
  bench.files.sh('git init -q; git add a.key');
  await expectVerdicts(bench, {
    'a.key': 'ignored',
    'public.key': 'file',
    'A.KEY': 'file',
    '密/x': 'ignored',
    'sub/local': 'ignored',
    local: 'file',
  });
  expect(
    await bench.restore(await bench.turn('echo changed > a.key; echo new > b.key', { named: ['a.key', 'b.key'] })),
  ).toEqual({});
  expect([bench.files.read('a.key'), bench.files.read('b.key')]).toEqual(['changed\n', 'new\n']);
});

test('the rules on disk when a restore starts govern it', async () => {
  const { files, capture, restore } = setUp();
  files.write({ edited: '1', deleted: '1', other: '1' });
  const id = await capture();
  files.sh(
    'echo 2 > edited; rm deleted other; echo 2 > created; printf "edited\\ndeleted\\ncreated\\n" > .codexsnapignore',
  );
  await restore(id);
  expect(['edited', 'deleted', 'created', 'other'].map(files.read)).toEqual(['2\n', undefined, '2\n', '1']);
});

test('named paths come back wherever they are, also from an earlier turn and after a restart', async () => {
  const bench = setUp();
  const { files } = bench;
  files.write({
    '.env': 'secret',
    '../notes.txt': 'notes',
    '../data/deep/.x': 'x',
    '../target': 'target',
    'node_modules/m/i.js': 'm',
    '../unnamed': 'u',
  });
  files.sh('ln -s ../target link');
  const states = () => [
    files.state(),
    files.state('../data'),
    ...['../notes.txt', '../target'].map(files.read),
    fs.existsSync(files.path('../made')),
  ];
  const before = states();
  const first = await bench.turn('echo 1 > plain');
  const named = ['.env', '../notes.txt', '../data', 'link', 'node_modules', '../made/new'];
  await bench.turn(
    'rm -r .env ../notes.txt ../data node_modules; echo through > link; mkdir ../made; echo > ../made/new; echo changed > ../unnamed',
    { named },
  );
  await bench.restart();
  await bench.restore(first);
  expect(states()).toEqual(before);
  expect(files.read('../unnamed')).toBe('changed\n');
  await bench.restart();
  await bench.redo();
  expect(['.env', '../notes.txt', '../target', '../made/new'].map(files.read)).toEqual([
    undefined,
    undefined,
    'through\n',
    '\n',
  ]);
});

test("one conversation's named paths are not saved for another", async () => {
  const bench = setUp();
  bench.files.write({ '.env': 'secret' });
  await bench.turn('echo x >> .env', { named: ['.env'] });
  expect(await bench.entry(await bench.turn(':', { thread: 'B' }), '.env')).toMatchObject({ reason: 'hidden' });
});

test('a call stops saving at its limit, and what it missed is named', async () => {
  const bench = setUp({ limits: { callBytes: 150 } });
  bench.files.write({ '.data/a': 'x'.repeat(100), '.data/b': 'y'.repeat(100) });
  expect(await bench.restore(await bench.turn('rm -r .data', { named: ['.data'] }))).toEqual({
    '.data/a': 'restore',
    '.data/b': 'gap: hidden',
  });
});

test("a repository's config cannot make a capture run a program, nor can a git inside the workspace", async () => {
  const scratch = scratchFolder();
  const bench = setUp({ scratch, env: { PATH: `${join(scratch, 'project/bin')}:.:${process.env.PATH}` } });
  const trap = `#!/bin/sh\ntouch ${join(scratch, 'ran')}\n`;
  bench.files.write({ 'bin/git': trap, trap, '.tracked': '1' });
  bench.files.sh(
    'chmod +x bin/git trap; git init -q; git add .tracked; git commit -qm one; git config core.fsmonitor "$PWD/trap"; git config core.pager "$PWD/trap"',
  );
  await expectVerdicts(bench, { '.tracked': 'file' });
  expect(fs.existsSync(join(scratch, 'ran'))).toBe(false);
  bench.files.sh('git ls-files');
  expect(fs.existsSync(join(scratch, 'ran'))).toBe(true);
});

test('a restore never writes through a link above the root', async () => {
  const bench = setUp({ workspace: 'above/project' });
  bench.files.write({ a: 'mine', '../../elsewhere/project/a': 'theirs' });
  const id = await bench.capture();
  bench.files.sh('cd ../..; rm -r above; ln -s elsewhere above');
  await bench.restart();
  expect(await bench.restore(id)).toEqual({ [join(bench.scratch, 'above')]: 'gap: blocked' });
  expect(bench.files.read('a')).toBe('theirs');
});

test('several roots are saved and restored together', async () => {
  const { files, engine, roots } = setUp();
  files.write({ a: '1', '../second/b': '1' });
  const { snapshot } = await engine.capture(
    { roots: [...roots, toBytePath(files.path('../second'))] },
    { kind: 'manual' },
  );
  files.sh('rm a ../second/b');
  await engine.restore({ snapshot: snapshot.id });
  expect(['a', '../second/b'].map(files.read)).toEqual(['1', '1']);
});
