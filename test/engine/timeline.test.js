import { expect, test } from 'vitest';
import { setUp } from '../support/engine.js';

const COMMIT = 'git add . && git -c user.name=a -c user.email=a@example.com commit -qm start';

test.each([
  ['a committed file', '', 'rm a', []],
  ['a committed file, through git', '', 'git rm -q a', []],
  ['a move', 'echo 1 > b', 'mv b c', []],
  ['an edit of the same size', 'echo b > a', 'rm a', ['a']],
  ['a staged file that stays in the index', 'echo 1 > b && git add b', 'rm b', []],
  ['a staged file that leaves the index', 'echo 1 > b && git add b', 'git rm -qf b', ['b']],
  ['converted line ends', `git config core.autocrlf true && printf 'x\\r\\n' > b && ${COMMIT}`, 'rm b', []],
  ['an ignored file', 'echo b > .gitignore && echo 1 > b', ': > b', ['b']],
  ['a file of a nested repository', `mkdir in && cd in && git init -q && echo 1 > b && ${COMMIT}`, 'rm in/b', []],
  ['the repository itself', '', 'rm -rf .git a', ['a', '.git']],
])('what git cannot bring back: %s', async (_, before, turn, lost) => {
  const bench = setUp();
  await bench.files.sh(`git init -q && echo a > a && ${COMMIT}\n${before}`);
  await bench.turn(turn);
  const { losses } = await bench.engine.reportOn(bench.place, 'turn-1');
  expect(losses.map(({ path }) => path)).toEqual(lost.map(name => bench.files.path(name)));
});

test("an attempt's changes leave out what was undone in it", async () => {
  const bench = setUp();
  await bench.turn('echo 1 > stays');
  await bench.undo(await bench.turn('echo 2 > undone'));
  const { files } = await bench.engine.changesOfTurns(bench.place, 'A', ['turn-1', 'turn-2']);
  expect(files.map(({ path }) => path)).toEqual([bench.files.path('stays')]);
});
