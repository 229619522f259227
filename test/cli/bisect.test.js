import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { codexrBin } from '../../scripts/offline/codex-home.ts';
import { firstFailing } from '../../src/cli/snapshots/bisect-search.ts';
import { runCli, setUp } from '../support/engine.js';
import { GIT_ENV } from '../support/files.js';
import { inTerminal } from '../support/snapshots-terminal.js';

// With no bubblewrap to be found, the copy alone has to keep the workspace safe.
const UNCOVERED = { CODEXR_CODEX_BIN: '/bin/false' };

async function counting(turns, prepare = '') {
  const bench = setUp();
  bench.files.sh(`mkdir ../tmp; echo 0 > n; ${prepare}`);
  const ids = [];
  for (let n = 1; n <= turns; n++) ids[n] = await bench.turn(`echo ${n} > n`, { label: `count to ${n}` });
  const env = { ...GIT_ENV, ...UNCOVERED, TMPDIR: bench.files.path('../tmp') };
  const bisect = (...args) => runCli(['bisect', ...args], { cwd: bench.files.root, home: bench.home, env });
  return { ...bench, ids, env, bisect, leftOver: () => fs.readdirSync(env.TMPDIR) };
}

test('20 turns, with an edit by the user before each, take at most 6 runs', async () => {
  for (let culprit = 0; culprit <= 40; culprit++) {
    let runs = 0;
    const found = await firstFailing(40, async index => (runs++, index < culprit ? 'passes' : 'fails'));
    expect([found, runs <= 6]).toEqual([[culprit], true]);
  }
});

test('no write reaches the workspace or the next run, through dependencies, links or git', async () => {
  const { bisect, files, ids, leftOver } = await counting(
    6,
    `git init -q; git add n; git commit -qm start; mkdir -p node_modules/dep; echo dep > node_modules/dep/index.js
     ln -s "$PWD/n" absolute; ln -s ../project/n climbing; ln -s .. up; ln -s "../../../../../../../../../../..$PWD/n" far; ln -s "$PWD" node_modules/self; ln -s "$PWD" ../alias; ln -s ../alias aliased`,
  );
  const before = files.state();
  const script = `set -e; n=$(cat n); test "$(cat node_modules/dep/index.js absolute)" = "$(printf 'dep\\n%s' $n)"; test ! -e junk
    for f in junk node_modules/dep/index.js absolute climbing far up/project/n node_modules/self/n aliased/n ${files.path('n')}; do echo spoilt > $f; done
    git add -A; git commit -qm spoilt; test $(git rev-list --count HEAD) = 2; chmod 500 node_modules/dep; test $n -lt 5`;
  const { code, stdout } = await bisect('--', 'sh', '-c', script);
  expect([code, stdout.trim().split('\n').at(-1)]).toEqual([0, `It first fails after ${ids[5]} count to 5`]);
  expect([files.state(), leftOver()]).toEqual([before, []]);
});

test("git in a linked work tree's copy leaves the repository alone", async () => {
  const { bisect, files, ids } = await counting(
    2,
    'rm n; git init -q ../main; git -C ../main commit -qm one --allow-empty; git -C ../main worktree add -q ../project; echo 0 > n',
  );
  const before = files.state('../main');
  const { json } = await bisect('--json', '--', 'git add n && git commit -qm x && test $(cat n) -lt 2');
  expect([json.at(-1).id, files.state('../main')]).toEqual([ids[2], before]);
});

const hasBubblewrap = fs
  .readdirSync('node_modules/@openai', { recursive: true })
  .some(
    path =>
      path.endsWith('/bwrap') &&
      spawnSync(`node_modules/@openai/${path}`, ['--dev-bind', '/', '/', 'true']).status === 0,
  );

test.runIf(hasBubblewrap)(
  "where Codex's bubblewrap works, a path written in a script leads to the copy too",
  async () => {
    const { files, ids, cli } = await counting(
      3,
      'echo "echo spoilt > $PWD/new; test \\$(cat $PWD/n) -lt 2" > ../check',
    );
    expect((await cli('bisect', '--json', '--', 'sh', files.path('../check'))).json.at(-1).id).toBe(ids[2]);
    expect(files.read('new')).toBeUndefined();
  },
);

test('skips, and the answers that name no prompt', async () => {
  const { bisect, ids, files, turn } = await counting(5);
  const result = async line => (await bisect('--json', '--', line)).json.at(-1);
  expect(await result('case $(cat n) in 3) exit 125;; 5) exit 1;; esac')).toMatchObject({
    result: 'found',
    id: ids[5],
  });
  expect(await result('case $(cat n) in 3) exit 125;; 4|5) exit 1;; esac')).toMatchObject({
    candidates: [ids[3], ids[4]],
  });
  expect(await result('true')).toMatchObject({ result: 'passes' });
  expect(await result('false')).toMatchObject({ result: 'always-fails' });
  expect(await result('no-such-program')).toMatchObject({ error: 'not-found' });
  files.write({ mine: '' });
  const next = await turn('echo 6 > n');
  expect(await result('test ! -e mine')).toMatchObject({ result: 'outside', before: next });
});

test('it searches the current branch, and takes a script that was written since', async () => {
  const bench = await counting(4);
  await bench.apply(bench.plan(bench.ids[3]), { thread: 'A2', from: 'A', beforeTurn: 'turn-3' });
  await bench.turn('echo 1 > n', { thread: 'A2' });
  const culprit = await bench.turn('echo 9 > n', { thread: 'A2' });
  bench.files.sh(`echo 'test $(cat n) -lt 3' > check; chmod +x check`);
  expect((await bench.bisect('--json', '--', './check')).json.at(-1).id).toBe(culprit);
});

test('files that do not differ are not written again, and the store is free while the command runs', async () => {
  const { bisect, files, ids } = await counting(4, 'echo > same; mkdir node_modules; echo > node_modules/same');
  const stamps = `node -p '["same", "node_modules/same"].map(name => fs.statSync(name).ctimeMs).join()' >> ${files.path('../stamps')}`;
  const gc = `(cd /; CODEX_HOME=${files.path('../home')} ${process.execPath} ${codexrBin} snapshots gc)`;
  const { json } = await bisect('--json', '--', `${stamps}; ${gc} && test $(cat n) -lt 4`);
  expect(json.at(-1).id).toBe(ids[4]);
  const seen = files.read('../stamps').trim().split('\n');
  expect(seen).toEqual(json.slice(1).map(() => seen[0]));
});

test('Ctrl-C ends the command and removes the copy', async () => {
  const bench = await counting(2);
  const terminal = inTerminal(bench, ['bisect', '--', 'trap "" INT; echo started $$; sleep 600'], bench.env);
  await terminal.see(/started \d+/);
  terminal.press('\x03');
  expect([(await terminal.until(() => terminal.exit)).exitCode, bench.leftOver()]).toEqual([130, []]);
  expect(() => process.kill(Number(/started (\d+)/.exec(terminal.text)[1]), 0)).toThrow('ESRCH');
});
