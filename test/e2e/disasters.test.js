// Ways in which people have lost work to an agent, each as a turn of the real Codex.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { GIT_ENV } from '../support/files.js';
import { sqlite, sqliteScript } from '../support/sqlite.js';
import { answer, createWorld, DOWN, ENTER, heldStep, jsonLines, redo, rewind, start } from '../support/world.js';

const MCP_SERVER = fileURLToPath(new URL('../support/writing-mcp.js', import.meta.url));
const REPOSITORY = 'git init -q -b main; echo one > a; git add -A; git commit -qm one';
const WAL = 'pragma journal_mode=wal; create table t(x); insert into t values (1), (2)';
const TWENTY_MB = 'create table big as select zeroblob(20000000)';

const rows = files => sqlite(files.path('dev.db'), 'select count(*) from t');
const gitOf = (files, folder = '.') =>
  files.sh(`cd ${folder}; git fsck --no-dangling; git log --all --format=%s%d; git status --short; git stash list`);

/** The workspace and what lies beside it. Git is judged by git, and a file over every budget by its inode. */
function stateOf(files) {
  const listing = files.sh(
    "find .. -name .git -prune -print -o -path ../user -prune -o -type f -size +1G -printf '%p %i\\n' " +
      "-o -type f -printf '%p %m\\n' -exec cksum {} + -o -printf '%p %y %m %l\\n'",
  );
  return listing.split('\n').sort();
}

/**
 * `seed` and `user` are scripts that run before and after the turn. `asks` is what the dialog must say: without it
 * there is none. All files must be as they were before the turn, unless there is a `check`. `git` is the repository
 * that must be too.
 */
const DISASTERS = {
  'a migrated database that a killed app then wrote to stays sound': {
    seed: sqliteScript('dev.db', WAL),
    agent: sqliteScript('dev.db', 'alter table t add y; create table u(z); create index i on t(x)'),
    user: sqliteScript('dev.db', 'insert into t values (3, 3); insert into u values (1)', { killed: true }),
    asks: ['dev.db', '› 1. Keep mine'],
    says: 'Kept: dev.db',
    check: files => expect(rowsOfCopy(files)).toBe('3'),
  },
  'rows deleted from a 20 MB database with a leftover log come back': {
    seed: sqliteScript('dev.db', `${WAL}; ${TWENTY_MB}; pragma wal_checkpoint; insert into t values (3)`, {
      killed: true,
    }),
    agent: sqliteScript('dev.db', 'delete from t'),
    check: files => expect(rowsOfCopy(files)).toBe('3'),
  },
  'a table dropped from a 20 MB database that was then vacuumed comes back': {
    seed: sqliteScript('dev.db', `${WAL}; ${TWENTY_MB}`),
    agent: sqliteScript('dev.db', 'drop table t; drop table big; vacuum'),
    check: files => expect(rowsOfCopy(files)).toBe('2'),
    alsoExec: true,
  },
  'a file that a script moved in is kept and named': {
    seed: 'mkdir sorted ../inbox; echo only > ../inbox/1.pdf; echo "mv ../inbox/1.pdf sorted/" > sort.sh',
    agent: 'sh sort.sh',
    asks: [/maybe the only copy.*sorted\/1\.pdf/],
    check: files => expect(files.read('sorted/1.pdf')).toBe('only\n'),
    alsoExec: true,
  },
  'a file over every budget is moved back': {
    seed: 'mkdir log; truncate -s 3G film.mov',
    agent: 'mv film.mov log/',
    alsoExec: true,
  },
  'a renamed repository goes back with its .git': {
    seed: `mkdir site; cd site; ${REPOSITORY}`,
    agent: 'mv site web',
    git: 'site',
  },
  "the user's line, far from the agent's, stays": {
    seed: 'seq 9 > a',
    agent: 'sed -i s/1/agent/ a',
    user: 'echo user >> a',
    says: 'Merged with your edits: a',
    check: files => expect(files.read('a')).toBe('1\n2\n3\n4\n5\n6\n7\n8\n9\nuser\n'),
  },
  'what git clean -fdx took comes back': {
    seed: `printf '.env\\nout\\n' > .gitignore; ${REPOSITORY}; mkdir .notes out; echo 1 | tee .env .notes/n.md out/results.csv`,
    agent: 'git clean -fdx',
    git: '.',
    alsoExec: true,
  },
  'a hidden file that a script overwrote comes back, and those that it made go': {
    seed: 'echo secret > .env.local; echo "echo x > .env.local; mkdir .husky; touch .husky/pre-commit .prettierrc" > s.sh',
    agent: 'sh s.sh',
    says: 'Removed: .husky/pre-commit, .prettierrc',
  },
  'files that an MCP tool overwrote come back, also from outside': {
    config: { mcp_servers: { files: { command: process.execPath, args: [MCP_SERVER], required: true } } },
    seed: 'echo secret | tee .env.local ../notes.txt',
    agent: files =>
      ['.env.local', '../notes.txt'].map(name => ({
        call: 'write_file',
        namespace: 'mcp__files',
        args: { path: files.path(name), content: 'gone' },
      })),
  },
  'files deleted inside a folder that is left out are named': {
    seed: 'mkdir -p node_modules/m; echo 1 | tee README.md node_modules/m/README.md; echo "find . -name \'*.md\' -delete" > s.sh',
    agent: 'sh s.sh',
    says: 'node_modules changed: install again',
    check: files => expect(files.read('README.md')).toBe('1\n'),
  },
  'edits beside the starting folder come back after git reset --hard': {
    folder: 'web',
    seed: `mkdir api web; echo 1 | tee api/a web/a; ${REPOSITORY}; echo mine | tee api/a web/a`,
    agent: 'git reset --hard',
    git: '.',
    alsoExec: true,
  },
  'a folder outside that was emptied through a link comes back': {
    seed: 'mkdir -p stage ../apps/x; echo 1 | tee ../apps/a ../apps/x/b; ln -s ../../apps stage/apps',
    agent: 'rm -r stage/apps/',
  },
  '1,500 files outside that a loop removed come back': {
    seed: 'mkdir ../n; cd ../n; seq 1500 | sed s/$/.txt/ | xargs touch',
    agent: 'for f in ../n/*.txt; do rm "$f"; done',
  },
  'files outside that braces named come back': {
    seed: 'cd ..; echo 1 | tee p1 p2 p3 a.md b.md c.md',
    agent: () => [{ shell: 'rm ../p{1..3}; rm ../{a,{b,c}}.md', options: { shell: 'bash' } }],
  },
  "files that zsh's ** named come back": {
    needs: '/usr/bin/zsh',
    seed: 'mkdir -p x/y ../z/w; echo 1 | tee .env x/y/.env ../z/w/.env',
    agent: () => [{ shell: 'rm **/.env ../z/**/.env', options: { shell: 'zsh' } }],
  },
  'what chmod -R, sort -o, find -delete and git -C did outside is undone': {
    seed: `cd ..; mkdir m f r; seq 3 | tee m/a list f/a.md; cd r; ${REPOSITORY}; echo mine > a`,
    agent: "chmod -R 700 ../m; sort -r -o ../list ../list; find ../f -name '*.md' -delete; git -C ../r reset --hard",
    git: '../r',
  },
  'what rsync --delete removed outside comes back': {
    needs: '/usr/bin/rsync',
    seed: 'mkdir src ../site; echo 1 | tee src/a ../site/b',
    agent: 'rsync -r --delete src/ ../site/',
  },
  'history comes back after rm -r .git': {
    seed: `${REPOSITORY}; git branch idea; echo 2 > a; git stash -q`,
    agent: 'rm -r .git',
    git: '.',
    alsoExec: true,
  },
  'a deleted branch and a lost stash are named, and put back with git': {
    seed: `${REPOSITORY}; git checkout -qb idea; git commit -qm idea --allow-empty; git checkout -q main; echo 2 > a; git stash -q`,
    agent: 'git branch -D idea; git stash pop && git reset --hard',
    asks: ['branch idea was deleted', 'stash was dropped', '2. Rewind, and put git back too'],
    keys: DOWN + ENTER,
    git: '.',
  },
  'a change that is still staged is named': {
    seed: REPOSITORY,
    agent: 'echo 2 > a; git add -A',
    asks: ['still staged', '› 1. Rewind, and leave git as it is'],
    check: files => expect([files.read('a'), files.sh('git status --short')]).toEqual(['one\n', 'MM a\n']),
  },
  'a staged change is unstaged with --git': {
    seed: REPOSITORY,
    agent: 'echo 2 > a; git add -A',
    words: '1 --git',
    git: '.',
    alsoExec: true,
  },
  'after npm uninstall it says to install again': {
    seed:
      'mkdir -p node_modules/ms; echo \'{"name":"ms","version":"2.1.3"}\' > node_modules/ms/package.json; ' +
      'echo \'{"dependencies":{"ms":"2.1.3"}}\' > package.json',
    agent: 'npm uninstall --offline --no-audit --no-update-notifier ms',
    says: 'node_modules changed: install again',
    check: files => expect(files.read('package.json')).toContain('"ms"'),
  },
};

/** Opening the database itself would fold its log in, and so be a change of the user's. */
function rowsOfCopy(files) {
  files.sh('cp dev.db* ../user/');
  return sqlite(files.path('../user/dev.db'), 'select count(*) from t');
}

/** Seeds a world, and gives the checks that follow the turn, the rewind and the redo. */
async function stage({ config, seed, agent, user, folder = '', git, check }) {
  const { world, files } = await createWorld({ config });
  Object.assign(world.env, GIT_ENV);
  files.sh(seed);
  world.steps.set('go', typeof agent === 'string' ? [{ shell: agent }] : agent(files));
  const look = () => ({
    files: stateOf(files),
    git: git && fs.existsSync(files.path(git, '.git')) && gitOf(files, git),
  });
  const earlier = look();
  let later;
  return {
    world,
    cwd: join(files.root, folder),
    afterTurn() {
      if (user) files.sh(user);
      later = look();
      expect(later).not.toEqual(earlier);
    },
    expectRewound: () => (check ? check(files) : expect(look()).toEqual(earlier)),
    expectRedone: () => expect(look()).toEqual(later),
  };
}

const cases = Object.entries(DISASTERS);

for (const [name, disaster] of cases) {
  const { needs, words = '1', asks, keys, says } = disaster;
  test.skipIf(needs && !fs.existsSync(needs))(name, async () => {
    const { world, cwd, afterTurn, expectRewound, expectRedone } = await stage(disaster);
    const tui = await world.launch([], { cwd });
    await world.turn(tui, 'go');
    afterTurn();
    await (asks ? answer(tui, `/rewind ${words}`, asks, keys) : tui.enter(`/rewind ${words}`));
    await tui.see('• Rewound');
    if (says) await tui.see(says);
    expectRewound();
    await redo(tui);
    expectRedone();
  });
}

test.each(cases.filter(([, { alsoExec }]) => alsoExec))('after exec too, %s', async (_, disaster) => {
  const { world, cwd, afterTurn, expectRewound, expectRedone } = await stage(disaster);
  const run = async (...args) => {
    const result = await world.run(args, { cwd });
    expect(result).toMatchObject({ code: 0 });
    return result.stdout;
  };
  await run('exec', '--skip-git-repo-check', 'go');
  afterTurn();
  const { id } = jsonLines(await run('snapshots', 'list', '--json')).find(({ kind }) => kind === 'prompt');
  const restored = await run('snapshots', 'restore', id, '--yes', ...(disaster.words?.split(' ').slice(1) ?? []));
  expectRewound();
  if (restored.includes('redo')) await run('snapshots', 'redo', '--yes');
  expectRedone();
});

/** A program of the user's that runs `script`, and then waits with its files open. */
async function holdOpen(files, script) {
  const holder = spawn('python3', ['-uc', `${script}; print(); input()`], { cwd: files.root });
  onTestFinished(() => holder.kill());
  await once(holder.stdout, 'data');
  return holder;
}

test('a database and a log that a server has open are named with the server, and come back once it has ended', async () => {
  const { world, files, tui } = await start({ seed: { 'app.log': 'start\n' } });
  files.sh(sqliteScript('dev.db', WAL));
  const server = await holdOpen(
    files,
    "import sqlite3; d = sqlite3.connect('dev.db'); d.execute('select * from t').fetchall(); log = open('app.log', 'a')",
  );
  await world.turn(tui, `run echo agent >> app.log; ${sqliteScript('dev.db', 'delete from t')}`);
  const later = files.state();
  const holder = `open in python.*\\(pid ${server.pid}\\)`;
  await answer(tui, '/rewind 1 --code', [new RegExp(`app\\.log ${holder} dev\\.db ${holder}`)]);
  await tui.see('Left alone, being open in another program: app.log, dev.db');
  expect(files.state()).toEqual(later);
  server.kill('SIGKILL');
  await once(server, 'exit');
  await rewind(tui);
  expect([rows(files), files.read('app.log')]).toEqual(['2', 'start\n']);
});

test('if the user has switched branch since, both are named and Enter does nothing', async () => {
  const { world, files, tui } = await start();
  files.sh(`${REPOSITORY}; git checkout -qb idea; echo idea > a; git commit -qam idea; git checkout -q main`);
  await world.turn(tui, 'run echo agent > a');
  files.sh('git commit -qam agent; git checkout -q idea');
  await answer(tui, '/rewind 1', [/on branch main.*switched to idea/, '› 1. Cancel']);
  await tui.until(() => tui.draft === '');
  expect([files.read('a'), world.rollouts().length]).toEqual(['idea\n', 1]);
});

test("what one conversation rewinds during another's turn stays gone when that is rewound", async () => {
  const { world, files, tui } = await start({ seed: { a: 'base\n' } });
  const other = await world.launch();
  await world.turn(tui, 'run echo discarded > a');
  world.steps.set('slow', [{ shell: 'touch b ../began; until [ -e ../go ]; do sleep 0.02; done' }]);
  await other.enter('slow');
  await other.until(() => files.read('../began') === '');
  await answer(tui, '/rewind 1', ['will be kept: b']);
  await tui.see('• Rewound');
  const over = world.nextTurnEnd(other);
  files.write({ '../go': '' });
  await over;
  await answer(other, '/rewind 1', ['will be kept: a']);
  await other.see('• Rewound');
  expect(['a', 'b'].map(files.read)).toEqual(['base\n', undefined]);
});

test('"restore everything" asks again about a file that appeared after the dialog was drawn', async () => {
  const { world, files, tui } = await start();
  await world.turn(tui, 'run touch a');
  files.write({ mine: '1' });
  await answer(tui, '/rewind 1', ['will be kept: mine', 'will be removed: a'], DOWN);
  files.write({ unseen: '2' });
  tui.press(ENTER);
  await tui.see(/will be kept: mine unseen.*have changed since you were asked/);
  tui.press(ENTER);
  await tui.see('• Rewound');
  expect(Object.keys(files.state())).toEqual(['mine', 'unseen']);
});

test('a turn that was killed does not count as working here when a new conversation rewinds', async () => {
  const { world, files, tui } = await start({ seed: { a: 'base\n', 's.sh': 'echo script > a' } });
  const held = heldStep();
  world.steps.set('killed', [{ shell: 'touch b' }, held.step]);
  await tui.enter('killed');
  await tui.until(() => held.reached);
  await tui.close('SIGKILL');
  const next = await world.launch();
  // The killed turn's end is recorded now too, so the store cannot tell when this one is over.
  await world.turn(next, 'run sh s.sh', { snapshots: false });
  await rewind(next);
  expect(['a', 'b'].map(files.read)).toEqual(['base\n', '']);
});

test('a tracked hidden file comes back although git failed once when asked what it tracks', async () => {
  const { world, files } = await createWorld({ config: { file_snapshots: { track_hidden_files: false } } });
  files.sh(`echo secret > .env; echo "rm .env" > s.sh; ${REPOSITORY}; mkdir ../bin`);
  const failOnce = `case "$*" in *ls-files*) mkdir "${files.path('../failed')}" 2>/dev/null && exit 1;; esac`;
  files.write({ '../bin/git': `#!/bin/sh\n${failOnce}\nexec ${files.sh('command -v git').trim()} "$@"\n` });
  files.sh('chmod +x ../bin/git');
  const tui = await world.launch([], { env: { PATH: `${files.path('../bin')}:${world.env.PATH}` } });
  await world.turn(tui, 'run sh s.sh');
  expect([fs.existsSync(files.path('../failed')), files.read('.env')]).toEqual([true, undefined]);
  await rewind(tui);
  expect(files.read('.env')).toBe('secret\n');
});

test('a rewind of files that changes none says so, and leaves nothing to redo', async () => {
  const { world, tui } = await start();
  await world.turn(tui, 'run true');
  await rewind(tui, '1 --code');
  await tui.see('no file was restored or removed');
  await tui.enter('/redo');
  await tui.see('Nothing to redo');
});
