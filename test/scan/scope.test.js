import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toBytePath } from '../../src/base/paths.ts';
import { expectRoundTrip, runCli, setUp } from '../support/engine.js';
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
  const bench = setUp({ limits: { bulkBytes: 100, buildFiles: 3 } });
  const expected = {
    plain: 'file',
    'ignored.log': 'file',
    '.hidden': 'file',
    '.github/other': 'file',
    'node_modules/a': 'dependency',
    'node_modules/tracked': 'file',
    'sub/Pods/a': 'dependency',
    'venv/pyvenv.cfg': 'dependency',
    'sub/__pycache__/a': 'cache',
    '.next/a': 'cache',
    '.DS_Store': 'cache',
    'cache/CACHEDIR.TAG': 'cache',
    'dist/a': 'file',
    'sub/target/a': 'build',
    'sub/target/b': 'build',
    'sub/target/deep/c': 'build',
    'sub/target/tracked': 'file',
    ...Object.fromEntries([1, 2, 3, 4].map(i => [`build/${i}`, 'file'])),
  };
  bench.files.write(Object.fromEntries(Object.keys(expected).map(name => [name, 'x'])));
  bench.files.write({ '.gitignore': '*.log\n/dist\n', 'sub/.gitignore': 'target/\n', big: 'x'.repeat(101) });
  bench.files.sh(
    'git init -q; git add -f node_modules/tracked sub/target/tracked; mkfifo pipe; mkdir .agents; : > .aws',
  );
  await expectVerdicts(bench, {
    ...expected,
    big: 'file',
    pipe: 'special',
    '.git/config': 'file',
    '.agents': 'absent',
    '.aws': 'absent',
    missing: 'absent',
    '../beside': 'outside',
  });
});

test('track_hidden_files = false leaves out what git does not track, also where the cache had it', async () => {
  const bench = setUp();
  bench.files.write({ '.env': 'x', '.config/a': 'x', '.github/tracked': 'x', '.github/other': 'x' });
  bench.files.sh('git init -q; git add .github/tracked');
  await bench.capture();
  await bench.restart({ trackHidden: false });
  await expectVerdicts(bench, {
    '.env': 'hidden',
    '.config/a': 'hidden',
    '.github/tracked': 'file',
    '.github/other': 'hidden',
  });
  expect(await bench.restore(await bench.turn('rm .env .config/a'))).toEqual({
    '.env': 'gap: hidden',
    '.config': 'gap: hidden',
  });
});

test('a file joins when git starts to track it, and stays when git would drop it', async () => {
  const bench = setUp({ trackHidden: false });
  bench.files.sh('git init -q; echo 1 > .rc');
  await bench.turn('git add .rc');
  await bench.turn('git rm -qf --cached .rc');
  await bench.restart();
  const id = await bench.turn('echo 2 > .rc');
  expect([await bench.restore(id), bench.files.read('.rc')]).toEqual([{ '.rc': 'restore' }, '1\n']);
});

test("the budget takes the smallest first and git's objects last, and holds for the project as a whole", async () => {
  const bench = setUp({ limits: { bytes: 650, bulkBytes: 250 } });
  bench.files.sh('for i in 1 2 3 4 5; do head -c ${i}00 /dev/urandom > f$i; done; git init -q; git add f5; sleep 0.03');
  const object = `.git/objects/${bench.files.sh('git hash-object f5').trim().replace(/../, '$&/')}`;
  const expected = { f1: 'file', f2: 'file', f3: 'file', f4: 'over-budget', f5: 'file', [object]: 'over-budget' };
  await expectVerdicts(bench, expected);
  await bench.restart();
  await expectVerdicts(bench, expected);
  expect((await bench.engine.warm(bench.place)).notice).toMatch(/beyond the budget.*f4.*max_untracked_mb/);
  expect((await bench.engine.warm(bench.place)).notice).toBeUndefined();
  const id = await bench.turn('echo changed > f1; rm f4; head -c 200 /dev/zero > small; head -c 900 /dev/zero > large');
  expect(await bench.restore(id)).toEqual({ f1: 'restore', f4: 'gap: over-budget', small: 'remove', large: 'remove' });
  await bench.redo();
  expect(bench.files.read('large')).toHaveLength(900);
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

test('what is too large to save is never removed, but is saved at any size if a saved file needs its place', async () => {
  const bench = setUp({ limits: { bulkBytes: 100, bytes: 100, callBytes: 100 } });
  bench.files.sh('mkdir out; head -c 200 /dev/urandom > out/old.bin; echo small > grows; sleep 0.03');
  const id = await bench.capture();
  bench.files.sh('head -c 200 /dev/urandom > out/new.bin; head -c 200000 /dev/urandom > grows');
  const after = bench.files.state();
  await bench.restart();
  expect(await bench.restore(id)).toEqual({ grows: 'restore', 'out/new.bin': 'gap: over-budget' });
  expect(bench.files.state('out')).toEqual({ 'new.bin': after['out/new.bin'], 'old.bin': after['out/old.bin'] });
  await bench.restart();
  await bench.redo();
  expect(bench.files.state()).toEqual(after);
});

test('bulk follows in the background: a patch does not wait for it, and a command does unless the user says so', async () => {
  const bench = setUp({ limits: { bulkBytes: 100 } });
  const { files, record, entry, engine } = bench;
  files.write({ big: 'x'.repeat(200_000), other: 'y'.repeat(200_000) });
  const start = await record('turn', 't');
  expect(await entry(await record('step', 't', { bulk: false }), 'big')).toMatchObject({ reason: 'pending' });
  const [skipped] = await Promise.all([record('step', 't'), engine.skipBulk()]);
  expect(await entry(skipped, 'big')).toMatchObject({ reason: 'pending' });
  expect(await entry(await record('step', 't'), 'big')).toMatchObject({ kind: 'file' });
  files.sh('rm big; echo more >> other');
  await record('end', 't');
  expect(await bench.restore(start)).toEqual({ big: 'restore', other: 'restore' });

  files.write({ later: 'z'.repeat(200_000) });
  await engine.warm(bench.place);
  await expect.poll(() => engine.core.workspace.current.scanner.hasBulk).toBe(false);
});

test('what the agent may not read is never saved, by any way in', async () => {
  const scratch = scratchFolder();
  const bench = setUp({
    scratch,
    denied: ['key.txt', 'vault', '**/*.pem'].map(name => join(scratch, 'project', name)),
  });
  const secrets = { 'key.txt': 'SECRET', 'vault/deep/a': 'SECRET', 'sub/.a.pem': 'SECRET' };
  bench.files.write({ ...secrets, plain: '1' });
  bench.files.sh('git init -q; git add -N .');
  const id = await bench.turn('echo 2 > plain; echo x >> key.txt', { named: Object.keys(secrets) });
  expect(await bench.restore(id)).toEqual({ plain: 'restore' });
  const stored = await bench.inStore(({ store: { objects } }) =>
    Array.from({ length: objects.index.count }, (_, row) => objects.get(objects.index.hashAt(row))).join(),
  );
  expect([stored.includes('plain'), stored.includes('SECRET')]).toEqual([true, false]);
});

test('a failure of `git ls-files` is no answer', async () => {
  const scratch = scratchFolder();
  const bench = setUp({ scratch, trackHidden: false, env: { PATH: `${join(scratch, 'bin')}:${process.env.PATH}` } });
  const git = bench.files.sh('command -v git').trim();
  bench.files.write({
    '.env': '1',
    '../bin/git': `#!/bin/sh\nrmdir ${scratch}/fail-* 2>/dev/null && exit 1\nexec ${git} "$@"\n`,
  });
  bench.files.sh('chmod +x ../bin/git; git init -q; git add .env; mkdir ../fail-once; sleep 0.03');
  await expectVerdicts(bench, { '.env': 'file' });
  expect(fs.existsSync(join(scratch, 'fail-once'))).toBe(false);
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

test('the rest of the repository goes back only where a turn changed it', async () => {
  const bench = setUp({ workspace: 'repo/front' });
  const { files } = bench;
  files.sh(
    'cd ..; mkdir back; for f in front/a back/a back/b; do echo 1 > $f; done; git init -q; git add .; git commit -qm one',
  );
  files.sh('echo edited > ../back/a; echo loose > ../loose');
  const manual = await bench.capture();
  const id = await bench.turn('echo 2 > ../../beside; git reset -q --hard; git clean -qf ..');
  files.sh('echo mine > ../back/b');
  expect(await bench.restore(manual)).toEqual({});
  expect(Object.values(await bench.restore(id, { all: true }))).toEqual(['restore', 'restore']);
  expect(['../back/a', '../back/b', '../loose', '../../beside'].map(files.read)).toEqual([
    'edited\n',
    'mine\n',
    'loose\n',
    '2\n',
  ]);
});

test('in the home folder only tracked and named files are saved, and CODEX_HOME never', async () => {
  const bench = setUp({ workspace: 'user', codexHome: 'user/.codex', trackHidden: true });
  bench.files.sh('echo 1 > loose; echo 1 > .bashrc; git init -q; git add .bashrc');
  await expectVerdicts(bench, { loose: 'home', '.bashrc': 'file', '.codex': 'codex-home' });
  const packs = () => bench.files.sh('cat .codex/file_snapshots/codexr/projects/*/packs/* | wc -c');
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
  const bench = setUp({ trackHidden: false });
  bench.files.write({ '.env': 'secret' });
  await bench.turn('echo x >> .env', { named: ['.env'] });
  await bench.restart();
  expect(await bench.entry(await bench.turn(':', { thread: 'B' }), '.env')).toMatchObject({ reason: 'hidden' });
});

test('a call stops saving at its limit, and what it missed is named', async () => {
  const bench = setUp({ trackHidden: false, limits: { callBytes: 150 } });
  bench.files.write({ '.data/a': 'x'.repeat(100), '.data/b': 'y'.repeat(100) });
  expect(await bench.restore(await bench.turn('rm -r .data', { named: ['.data'] }))).toEqual({
    '.data/a': 'restore',
    '.data/b': 'gap: hidden',
  });
});

test("a repository's config cannot make a capture run a program, nor can a git inside the workspace", async () => {
  const scratch = scratchFolder();
  const bench = setUp({
    scratch,
    trackHidden: false,
    env: { PATH: `${join(scratch, 'project/bin')}:.:${process.env.PATH}` },
  });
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
  const { files, engine, roots, restore, home } = setUp();
  files.write({ a: '1', '../second/b': '1' });
  const { id } = await engine.captureByHand({ roots: [...roots, toBytePath(files.path('../second'))] });
  files.sh('rm a ../second/b');
  await restore(id);
  expect(['a', '../second/b'].map(files.read)).toEqual(['1', '1']);
  expect((await runCli(['list'], { cwd: files.path('../second'), home })).stdout).toContain(id);
});
