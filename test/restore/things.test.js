// Moves, databases and repositories: what spans several paths goes back as one thing, or stays as one.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { expectRoundTrip, setUp } from '../support/engine.js';
import { sqlite, sqliteScript } from '../support/sqlite.js';

const TIGHT = { limits: { bulkBytes: 1000, bytes: 1000, callBytes: 1000 } };
const REPOSITORY = 'git init -q -b main; echo one > a; git add a; git commit -qm one';
const AGED = 'sleep 0.03';

describe('a move', () => {
  test.each([
    ['of a file over every budget', 'head -c 5000 /dev/urandom > film; mkdir log', 'mv film log/'],
    [
      'of one into a new folder, in two steps',
      'head -c 5000 /dev/urandom > film',
      'mv film f2; mkdir -p a/b; mv f2 a/b/f3',
    ],
    ['of a folder that holds one', 'mkdir d; head -c 5000 /dev/urandom > d/film; echo 1 > d/small', 'mv d e'],
    ['of one whose place was taken', 'head -c 5000 /dev/urandom > film', 'mv film old; echo new > film'],
    [
      'of a folder with dependencies and caches',
      'mkdir -p d/node_modules/m d/.next; echo 1 | tee d/a d/.next/c > d/node_modules/m/i',
      'mv d e',
    ],
    ['of dependencies to another name', 'mkdir -p node_modules/m; echo 1 > node_modules/m/i', 'mv node_modules backup'],
    ['of a repository', `mkdir site; cd site; ${REPOSITORY}`, 'mv site web'],
    ['of a file that is then edited', 'echo 1 > a', 'mv a b; echo 2 >> b'],
  ])('%s is undone and redone exactly', async (_, seed, work) => {
    const bench = setUp(TIGHT);
    bench.files.sh(`${seed}; ${AGED}`);
    await expectRoundTrip(bench, work);
  });

  test.each([
    ['a file', 'mv ../inbox/1.pdf sorted/', 'sorted/1.pdf'],
    ['a folder', 'mv ../inbox sorted/in', 'sorted/in/1.pdf'],
    ['a file that is renamed again', 'mv ../inbox/1.pdf x; mv x sorted/y', 'sorted/y'],
  ])('from an unknown place keeps %s, and names it', async (_, work, path) => {
    const { files, turn, restore } = setUp();
    files.sh(`mkdir sorted ../inbox; echo only > ../inbox/1.pdf; ${AGED}`);
    expect(await restore(await turn(work))).toEqual({ [path]: 'keep: arrived' });
    expect(files.read(path)).toBe('only\n');
  });

  test('over a saved file asks, and one that a later turn rewrote stays as it came', async () => {
    const { files, turn, restore } = setUp();
    files.sh(`echo old > a; mkdir ../in; echo only > ../in/a; echo only too > ../in/b; ${AGED}`);
    const id = await turn('mv ../in/a ../in/b .');
    await turn("sed -i 's/too/still/' b");
    expect(await restore(id)).toEqual({ a: 'keep: conflict', b: 'restore: arrived' });
    expect(files.read('b')).toBe('only too\n');
  });

  test('that a tool named goes back, and what was copied or unpacked is new whatever its mtime', async () => {
    const bench = setUp();
    bench.files.sh(
      `mkdir ../in; echo 1 > ../in/a; echo 2 > ../in/b; touch -d 2001-01-01 ../in/*; tar -cf ../in.tar -C .. in; ${AGED}`,
    );
    await expectRoundTrip(bench, 'mv ../in/a .; cp -p ../in/b .; tar -xf ../in.tar', { named: ['../in/a'] });
  });
});

describe('an only copy', () => {
  const FILM = 'head -c 5000 /dev/urandom > film.mov';

  test.each([
    ['is compressed', 'gzip film.mov', 'film.mov.gz'],
    ['is packed', 'tar -cf backup.tar film.mov; rm film.mov', 'backup.tar'],
    ['is converted', 'head -c 500 film.mov > film.mp4; rm film.mov', 'film.mp4'],
    ['is copied and deleted', 'cp film.mov other; rm film.mov', 'other'],
  ])('stays where a file that was not saved %s', async (_, work, copy) => {
    const { files, turn, restore } = setUp(TIGHT);
    files.sh(`${FILM}; ${AGED}`);
    expect(await restore(await turn(`${work}; echo 1 > code.js`))).toEqual({
      'film.mov': 'gap: over-budget',
      [copy]: 'keep: derived',
      'code.js': 'remove',
    });
    expect(Object.keys(files.state())).toEqual([copy]);
  });

  test.each([
    ['has deleted the original of a copy', 'cp d/a b', 'rm d/a'],
    ['has put a file where it was moved from', 'mv d/a b', 'echo mine > d/a'],
    ['has put a file where its folder was', 'mv d/a b; rmdir d', 'echo mine > d'],
  ])('stays where the user %s', async (_, work, mine) => {
    const { files, turn, restore } = setUp();
    files.sh(`mkdir d; echo only > d/a; ${AGED}`);
    const id = await turn(work);
    files.sh(mine);
    expect([(await restore(id)).b, files.read('b')]).toEqual(['keep: arrived', 'only\n']);
  });

  test('is not what the turns made themselves, however often it was rewound and redone', async () => {
    const { files, turn, restore, redo } = setUp();
    const first = await turn('echo 1 > a');
    await restore(first);
    await redo();
    files.sh(AGED);
    await restore(await turn('mv a b'));
    await redo();
    expect(await restore(first)).toEqual({ b: 'remove' });
  });

  test('that the user put in a new folder of the turn, which then deleted it, comes back with the folder', async () => {
    const { files, turn, restore } = setUp();
    const id = await turn('mkdir new');
    files.write({ 'new/mine': 'only' });
    await turn('rm new/mine');
    expect([await restore(id), files.read('new/mine')]).toEqual([{ 'new/mine': 'restore' }, 'only']);
  });

  test('that was moved over a file is not merged away once the user has added to it', async () => {
    const { files, turn, restore } = setUp();
    files.sh(`echo old > a; echo only > ../a; ${AGED}`);
    const id = await turn('mv ../a .');
    files.sh('echo mine >> a');
    expect([await restore(id), files.read('a')]).toEqual([{ a: 'keep: conflict' }, 'only\nmine\n']);
  });

  test('that was moved over another stays, and the other is named', async () => {
    const { files, turn, restore } = setUp();
    files.sh(`echo one > ../1; echo two > ../2; ${AGED}`);
    const id = await turn('mv ../1 a');
    await turn('mv ../2 a');
    expect([await restore(id), files.read('a')]).toEqual([{ a: 'gap: displaced' }, 'two\n']);
  });

  test('that one turn moved in and the next deleted comes back', async () => {
    const { files, turn, restore } = setUp();
    files.sh(`echo only > ../a; ${AGED}`);
    const id = await turn('mv ../a .');
    await turn('rm a');
    expect([await restore(id), files.read('a')]).toEqual([{ a: 'restore: arrived' }, 'only\n']);
  });

  test('that is moved back is named if it was written to on the way', async () => {
    const { files, turn, plan } = setUp(TIGHT);
    files.sh(`${FILM}; ${AGED}`);
    const { paths } = await plan(await turn('mv film.mov b; echo more >> b'));
    expect(paths.map(({ action }) => action)).toEqual(['move', 'gap']);
  });
});

test('a deleted file whose name the user has given to a folder is named', async () => {
  const { files, turn, restore } = setUp();
  files.write({ a: 'only' });
  const id = await turn('rm a');
  files.write({ 'a/mine': '1' });
  expect(await restore(id)).toEqual({ a: 'keep: conflict', 'a/mine': 'keep: outside' });
});

test('a deleted file is named if a folder of that name has to come back', async () => {
  const { files, turn, restore } = setUp();
  files.write({ a: 'only' });
  const id = await turn('rm a');
  files.write({ 'a/mine': '1' });
  await turn('rm a/mine');
  files.sh('rmdir a');
  expect(await restore(id)).toEqual({ a: 'gap: blocked', 'a/mine': 'restore' });
});

describe('a database', () => {
  const WAL = 'pragma journal_mode=wal; create table t(x); insert into t values (1), (2)';
  const rows = files => sqlite(files.path('dev.db'), 'select count(*) from t');

  test('that a turn migrated and a killed app then wrote to stays whole, and goes back whole if asked', async () => {
    const { files, turn, restore } = setUp();
    files.sh(sqliteScript('dev.db', WAL));
    const id = await turn(sqliteScript('dev.db', 'alter table t add y; create table u(z); create index i on t(x)'));
    files.sh(sqliteScript('dev.db', 'insert into t values (3, 3); insert into u values (1)', { killed: true }));
    const later = files.state();
    expect([await restore(id), files.state()]).toEqual([{ 'dev.db': 'keep: conflict' }, later]);
    await restore(id, { all: true });
    expect([Object.keys(files.state()), rows(files)]).toEqual([['dev.db'], '2']);
  });

  test.each([
    ['small', {}],
    ['bulk', { limits: { bulkBytes: 5000 } }],
  ])('that is %s and has a leftover log gets its rows back', async (_, options) => {
    const bench = setUp(options);
    bench.files.sh(sqliteScript('dev.db', `${WAL}; pragma wal_checkpoint; insert into t values (3)`, { killed: true }));
    const id = await bench.turn(sqliteScript('dev.db', 'delete from t'));
    const later = bench.files.state();
    await bench.restore(id);
    await bench.redo();
    expect(bench.files.state()).toEqual(later);
    await bench.restore(id);
    expect(rows(bench.files)).toBe('3');
  });

  test('that was not saved is moved back with the log that it has now', async () => {
    const { files, turn, restore } = setUp({ limits: { bulkBytes: 50_000, bytes: 100_000 } });
    files.sh(sqliteScript('dev.db', `${WAL}; create table big as select zeroblob(200000)`));
    files.sh(`${sqliteScript('dev.db', 'insert into t values (3)', { killed: true })}; mkdir data; ${AGED}`);
    const id = await turn('mv dev.db* data/');
    files.sh(
      sqliteScript('data/dev.db', 'pragma wal_checkpoint(truncate); insert into t values (4)', { killed: true }),
    );
    await restore(id);
    expect([files.state('data'), rows(files)]).toEqual([{}, '4']);
  });

  test.each([
    ['small', {}],
    ['bulk', { limits: { bulkBytes: 5000 } }],
  ])('that is %s and is written while it is read comes back sound, or is named', async (_, options) => {
    const { files, record, restore } = setUp(options);
    files.sh(sqliteScript('dev.db', `${WAL}; create table big as select randomblob(2000000) as b`));
    const write = "d.executescript('update big set b = randomblob(2000000); pragma wal_checkpoint(restart)')";
    const script = `import sqlite3\nd = sqlite3.connect('dev.db')\nprint()\nwhile True: ${write}`;
    const writer = spawn('python3', ['-uc', script], { cwd: files.root });
    onTestFinished(() => writer.kill());
    await once(writer.stdout, 'data');
    const id = await record('turn', 'one', { bulk: true });
    writer.kill('SIGKILL');
    await once(writer, 'exit');
    files.sh(sqliteScript('dev.db', 'delete from t'));
    await record('end', 'one');
    const isNamed = /^gap/.test((await restore(id))['dev.db']);
    expect(rows(files)).toBe(isNamed ? '0' : '2');
  });

  test("that is a server's folder stays whole where the server wrote later, and goes back whole if asked", async () => {
    const { files, turn, restore } = setUp();
    files.write({ 'pg/PG_VERSION': '16', 'pg/postgresql.conf': '', 'pg/base/1': 'old', 'pg/pg_wal/1': 'old' });
    const earlier = files.state();
    const id = await turn('echo new > pg/base/1');
    files.write({ 'pg/pg_wal/2': 'later' });
    const later = files.state();
    expect([await restore(id), files.state()]).toEqual([{ pg: 'keep: conflict' }, later]);
    await restore(id, { ticks: { [files.path('pg')]: true } });
    expect(files.state()).toEqual(earlier);
  });

  test('that was not saved keeps its log too', async () => {
    const { files, turn, restore } = setUp({ limits: { bulkBytes: 50_000, bytes: 100_000 } });
    files.sh(sqliteScript('dev.db', `${WAL}; create table big as select zeroblob(200000)`));
    files.sh(`${sqliteScript('dev.db', 'insert into t values (3)', { killed: true })}; ${AGED}`);
    expect(await restore(await turn(sqliteScript('dev.db', 'delete from t where x = 1')))).toEqual({
      'dev.db': 'gap: over-budget',
    });
    expect([Object.keys(files.state()), rows(files)]).toEqual([['dev.db'], '2']);
  });

  test.each([
    [
      'database',
      'dev.db',
      "import sqlite3; d = sqlite3.connect('dev.db'); d.execute('select * from t').fetchall()",
      sqliteScript('dev.db', 'delete from t'),
    ],
    ['log', 'app.log', "f = open('app.log', 'a')", 'echo agent >> app.log'],
  ])(
    'or a %s that a process has open is left alone until that ends, and the process is named',
    async (_, name, open, work) => {
      const bench = setUp();
      const { files } = bench;
      files.sh(`${sqliteScript('dev.db', WAL)}; echo start > app.log`);
      const holder = spawn('python3', ['-uc', `${open}; print(); input()`], { cwd: files.root });
      onTestFinished(() => holder.kill());
      await once(holder.stdout, 'data');
      const id = await bench.turn(work);
      const plan = await bench.plan(id, { all: true });
      expect(plan.paths).toMatchObject([
        { path: files.path(name), why: 'open', holder: expect.stringContaining(`(pid ${holder.pid})`) },
      ]);
      expect(plan.after).toBe(plan.before);
      holder.kill('SIGKILL');
      await once(holder, 'exit');
      await bench.restore(id);
      expect([rows(files), files.read('app.log')]).toEqual(['2', 'start\n']);
    },
  );
});

describe('a repository', () => {
  test.each([
    ['whose .git is removed', REPOSITORY, 'rm -rf .git'],
    ['that is removed altogether', `mkdir r; cd r; ${REPOSITORY}`, 'rm -rf r'],
    [
      'that is cloned into a new folder',
      `mkdir ../up; cd ../up; ${REPOSITORY}`,
      'git clone -q --no-hardlinks ../up vendor/up',
    ],
  ])('%s goes back whole', async (_, seed, work) => {
    const bench = setUp();
    bench.files.sh(`${seed}; ${AGED}`);
    await expectRoundTrip(bench, work);
  });

  const LINKED = `${REPOSITORY}; git worktree add -q inner -b side`;
  const SUBMODULE = `mkdir ../up; (cd ../up; ${REPOSITORY}); ${REPOSITORY}; git -c protocol.file.allow=always submodule -q add ../up inner; git commit -qm two`;

  test.each([
    ['a linked work tree that was removed', LINKED, 'git worktree remove inner'],
    ['a linked work tree that was moved', LINKED, 'git worktree move inner moved'],
    ['a submodule that was removed', SUBMODULE, 'git rm -q inner; rm -rf .git/modules/inner'],
    ['a submodule that was moved', SUBMODULE, 'git mv inner moved'],
  ])('gets back %s in working order', async (_, seed, work) => {
    const bench = setUp();
    const look = () => bench.files.sh('git worktree list; cd inner; git fsck; git log --oneline; git status --short');
    bench.files.sh(`${seed}; ${AGED}`);
    const earlier = look();
    const id = await bench.turn(work);
    const later = bench.files.state();
    await bench.restore(id);
    await bench.redo();
    expect(bench.files.state()).toEqual(later);
    await bench.restore(id);
    expect(look()).toBe(earlier);
  });

  test.each([
    ['was begun anew', '', 'rm -rf .git; git init -q -b main; git add -A; git commit -qm fresh'],
    ['has a branch x/y for its branch x', 'git branch x', 'git branch -m x x/y'],
    ['has a branch x for its branch x/y', 'git branch x/y', 'git branch -m x/y x'],
  ])('that %s is put back with git, and redone', async (_, seed, work) => {
    const bench = setUp();
    const look = () => bench.files.sh('git fsck --no-dangling; git log --all --format=%s%d; git status --short');
    bench.files.sh(`${REPOSITORY}; ${seed}`);
    const earlier = look();
    const id = await bench.turn(work);
    const later = look();
    await bench.restore(id, { git: true });
    expect(look()).toBe(earlier);
    await bench.redo();
    expect(look()).toBe(later);
  });

  test('that a script moved in stays whole', async () => {
    const { files, turn, restore } = setUp();
    files.sh(`mkdir ../r; cd ../r; ${REPOSITORY}; ${AGED}`);
    const id = await turn('mv ../r r; echo two > r/b');
    const later = files.state();
    expect([(await restore(id))['r/.git'], files.state()]).toEqual(['keep: repository', later]);
  });

  test('around the root comes back too, in a later process, with the commits of the turns before', async () => {
    const bench = setUp({ workspace: 'repo/web' });
    bench.files.sh(`cd ..; ${REPOSITORY}`);
    const id = await bench.turn('echo 2 > b; git add b; git commit -qm two');
    await bench.turn('rm -rf ../.git');
    expect((await bench.cli('restore', id, '--yes')).code).toBe(0);
    expect(bench.files.sh('git fsck; git log --format=%s')).toBe('two\none\n');
  });

  test('that is begun over existing files stays, and so does all of a clone that the user has worked in', async () => {
    const { files, turn, restore } = setUp();
    files.sh(`mkdir old ../up; echo 1 > old/a; cd ../up; ${REPOSITORY}; echo b > b; git add b; git commit -qm two`);
    const id = await turn('git clone -q ../up clone; cd old; git init -q; git add a; echo > new');
    files.write({ 'clone/a': 'mine' });
    expect(await restore(id)).toEqual({
      'clone/.git': 'keep: repository',
      'clone/a': 'keep: conflict',
      'old/.git': 'keep: repository',
      'old/new': 'remove',
    });
    expect(files.sh('git -C clone status --short')).toBe(' M a\n');
  });

  test('is left as it is by default, told of, put back with git, and redone', async () => {
    const bench = setUp();
    const { files } = bench;
    files.sh(`${REPOSITORY}; git branch idea; echo stashed > a; git stash -q`);
    const look = () =>
      files.sh('git fsck --no-dangling; git log --all --format=%s%d; git status --short; git stash list');
    const before = look();
    const id = await bench.turn(
      'git branch -qD idea; git stash drop -q; echo 2 > a; git commit -qam two; echo 3 > b; git add b',
    );
    const [after, git] = [look(), files.state('.git')];
    const plan = await bench.plan(id);
    expect(plan.git[0].remarks.join('; ')).toMatch(
      /(?=.*1 commit on main)(?=.*branch idea was deleted)(?=.*stash was dropped)(?=.*staged)/,
    );
    await bench.apply(plan);
    expect(files.state('.git')).toEqual(git);
    await bench.redo();
    await bench.restore(id, { git: true });
    expect(look()).toBe(before);
    await bench.redo();
    expect(look()).toBe(after);
  });

  test('names both branches if the user has switched since, and the shell then changes nothing', async () => {
    const bench = setUp();
    bench.files.sh(`${REPOSITORY}; git checkout -qb idea; echo idea > a; git commit -qam idea; git checkout -q main`);
    const id = await bench.turn('echo agent > a; git commit -qam agent');
    bench.files.sh('git checkout -q idea');
    expect(await bench.cli('restore', id, '--yes', '--all')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/branch main.*switched to idea/),
    });
    expect(bench.files.read('a')).toBe('idea\n');
  });

  test('that a linked work tree belongs to is put back from there', async () => {
    const bench = setUp({ workspace: 'linked' });
    bench.files.sh(`mkdir ../main; cd ../main; ${REPOSITORY}; git worktree add -q ../linked -b side`);
    await bench.restore(await bench.turn('echo 2 > a; git commit -qam two'), { git: true });
    expect(bench.files.sh('git fsck --no-dangling; git log --format=%s; git status --short')).toBe('one\n');
  });
});

describe('what is left out', () => {
  const MODULES =
    'mkdir -p node_modules/ms/docs node_modules/other; echo 1 | tee node_modules/ms/docs/a.md > node_modules/other/i.js';

  test.each([
    ['a package is removed', 'rm -r node_modules/ms'],
    ['files deep inside are deleted', "find . -name '*.md' -delete"],
    ['a file inside is written over', 'echo 22 > node_modules/other/i.js'],
    ['all of it is removed', 'rm -r node_modules'],
  ])('is named where %s', async (_, work) => {
    const { files, turn, restore } = setUp();
    files.sh(`${MODULES}; ${AGED}`);
    expect(await restore(await turn(work))).toEqual({ node_modules: 'reinstall' });
  });

  test('is one line for a large build folder that is built again', async () => {
    const { files, turn, restore } = setUp({ limits: { buildFiles: 10 } });
    const build = hash =>
      `rm -rf dist; mkdir -p dist/js; for i in $(seq 30); do echo ${hash} | tee dist/$i > dist/js/${hash}$i; done`;
    files.sh(`echo dist > .gitignore; ${REPOSITORY}; ${build('old')}; ${AGED}`);
    expect(await restore(await turn(`echo 2 > a; ${build('new')}`))).toEqual({ a: 'restore', dist: 'gap: build' });
  });

  test('raises nothing later for having been saved with a folder that a command named', async () => {
    const { files, turn, restore } = setUp();
    files.sh(`${MODULES}; mkdir __pycache__; echo 1 | tee __pycache__/a __pycache__/b`);
    const id = await turn('echo 2 | tee a.py __pycache__/a', { named: ['__pycache__', 'node_modules'] });
    files.sh('echo 3 | tee __pycache__/a __pycache__/b node_modules/other/i.js');
    expect(await restore(id)).toEqual({ 'a.py': 'remove' });
  });

  test('raises nothing for caches, and none of it keeps a new folder alive', async () => {
    const bench = setUp();
    const { files } = bench;
    files.sh(MODULES);
    const before = files.state();
    const id = await bench.turn(
      'mkdir -p app/__pycache__ app/node_modules/m; echo 1 | tee app/a.py app/__pycache__/a.pyc > app/node_modules/m/i.js',
    );
    files.write({ 'app/.DS_Store': '' });
    const after = files.state();
    expect([await bench.restore(id), files.state()]).toEqual([{ 'app/a.py': 'remove' }, before]);
    await bench.redo();
    expect(files.state()).toEqual(after);
    expect(
      await bench.restore(await bench.turn('mkdir -p node_modules/.cache/x __pycache__ .agents; echo > .DS_Store')),
    ).toEqual({});
    expect(fs.existsSync(files.path('__pycache__'))).toBe(true);
  });
});

test("a new file with a deleted one's inode is not taken for it, however soon it is made", async () => {
  for (let round = 0; round < 10; round++) {
    const bench = setUp({ limits: { bytes: 10 } });
    bench.files.sh('head -c 400 /dev/zero > old; sleep 0.02');
    const id = await bench.turn(() => {
      fs.rmSync(bench.files.path('old'));
      fs.writeFileSync(bench.files.path('new'), 'x'.repeat(200));
    });
    expect(await bench.restore(id)).toEqual({ old: 'gap: over-budget', new: 'remove' });
  }
});
