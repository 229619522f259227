import { expect, test } from 'vitest';
import { makeRepository } from './repository.js';

const STAGED = 'git diff --cached --name-status';

test('commits taken off a branch, and those of a deleted branch or stash, outlive a gc', () => {
  const repo = makeRepository();
  const span = repo.turn('commit c 1; git branch side $(git commit-tree -m side HEAD^{tree}); echo 2 > a; git stash');
  const ids = repo.sh('git rev-parse main side stash').split('\n');
  repo.restore([span]);
  expect(repo.sh('git rev-parse main@{1}')).toBe(ids[0]);
  repo.sh('git gc -q --prune=now');
  expect(ids.map(id => repo.sh(`git cat-file -t ${id}`))).toEqual(['commit', 'commit', 'commit']);
});

test("a branch goes back only as far as the user's last commit", () => {
  const repo = makeRepository();
  const first = repo.turn('commit c 1');
  repo.sh('commit mine 1');
  const { remarks, lasting } = repo.restore([first, repo.turn('commit d 1')]);
  expect(remarks).toEqual(['2 commits on main stay']);
  expect(lasting).toEqual([expect.stringMatching(/^branch main stays, as you have changed it since/)]);
  expect(repo.sh(`git log -1 --format=%s; ${STAGED}`)).toBe('mine 1');
});

test("the user's stashes, branches and staged changes stay, between and after the turns", () => {
  const repo = makeRepository();
  repo.sh('echo old > a; git stash push -qm old');
  const first = repo.turn('git stash drop; commit c 1; echo t > a; echo t > b; git add -A');
  repo.sh('git branch mine; echo u > b; git add b');
  const second = repo.turn('echo t > d; git add d');
  repo.sh('git stash store -m mine $(git stash create); echo u > e; git add e');
  repo.restore([first, second]);
  expect(repo.sh(STAGED)).toBe('M\tb\nA\te');
  expect(repo.sh('git show :b; git stash list --format=%gs')).toBe('u\nmine\nOn main: old');
  expect(repo.sh('git log --format=%s -1 mine; git log --format=%s -1 main')).toBe('c 1\nb 1');
  expect(repo.fsck()).toBe('');
});

test('of what a turn staged, the part that the user committed is not staged in reverse', () => {
  const repo = makeRepository();
  const span = repo.turn('echo 2 > a; echo 2 > b; git add -A');
  repo.sh('git commit -qm mine a; git gc -q');
  expect(repo.restore([span]).remarks).toEqual(['the rewound change is still staged']);
  expect(repo.sh(`${STAGED}; git show :a :b`)).toBe('2\n1');
});

test("a turn's branch that the user committed on stays checked out", () => {
  const repo = makeRepository();
  const span = repo.turn('git checkout -qb new; commit c 1');
  repo.sh('commit mine 1');
  expect(repo.plan([span])).toMatchObject({ edits: [], lasting: { length: 2 } });
});

test('a branch that the user has checked out is not deleted', () => {
  const repo = makeRepository();
  const span = repo.turn('git branch new');
  repo.sh('git checkout -q new');
  expect(repo.plan([span])).toMatchObject({ edits: [], lasting: ['branch new stays, as it is checked out'] });
});

test('a switch of branch is reported, even if the turn left git alone', () => {
  const repo = makeRepository();
  const spans = [repo.turn('echo 1 > c'), repo.turn('commit d 1')];
  repo.sh('git checkout -qb mine');
  expect(repo.plan(spans.slice(0, 1)).switched).toEqual({ from: 'main', to: 'mine' });
  repo.restore(spans);
  expect(repo.sh(`git log -1 --format=%s; git log -1 --format=%s main; ${STAGED}`)).toBe('d 1\nb 1');
});

test('what the user has undone already is not mentioned', () => {
  const repo = makeRepository();
  const spans = [repo.turn('commit c 1; git tag t'), repo.turn('commit d 1')];
  repo.sh('git reset -q --hard HEAD~2; git tag -d t');
  expect(repo.plan(spans)).toEqual({ remarks: [], edits: [], lasting: [] });
});

test('a merge that the user began is left whole, while other refs go back', () => {
  const repo = makeRepository();
  repo.sh('git tag v1; git checkout -qb rival; commit a 2; git checkout -q main');
  const span = repo.turn('commit a 3; git tag -d v1');
  repo.sh('git merge rival || true');
  expect(repo.restore([span]).lasting).toEqual([expect.stringContaining('the merge in progress has your work')]);
  expect(repo.sh('git tag; git log -1 --format=%s; git status -s')).toBe('v1\na 3\nUU a');
});

test("a branch does not come back over a name of the user's", () => {
  const repo = makeRepository();
  repo.sh('git branch idea');
  const span = repo.turn('git branch -D idea');
  repo.sh('git branch idea/two');
  expect(repo.plan([span])).toMatchObject({ edits: [], lasting: [expect.stringContaining('idea/two exists')] });
});

test('an edit made in the same second as the index is still seen', () => {
  const repo = makeRepository();
  repo.sh('git config core.trustctime false; touch -d 2020-01-01 b; git add b');
  repo.sh('echo 1 > c; touch -d 2020-01-01 c; git add c; echo 2 > a; touch -d 2021-01-01 a; git add a');
  const later = repo.turn('git rm -q --cached c');
  repo.sh('echo 3 > a; touch -d 2021-01-01 a .git/index');
  repo.restore([later]);
  expect(repo.sh('git diff --name-only')).toBe('a');
});
