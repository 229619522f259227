import { describe, expect, test } from 'vitest';
import { HAS_REFTABLE, makeRepository } from './repository.js';

const IDEA = 'git checkout -qb idea; commit i 1; git checkout -q main';
const RIVAL = 'git checkout -qb rival; commit a 2; commit r 1; git checkout -q main; commit a 3';
const STASHES = 'for n in 1 2 3; do echo s$n > a; git stash push -qm s$n; done';
const PURGE = 'git reflog expire --expire=now --all; git gc -q --prune=now';
const REMOTE = 'git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main';
const MANY = 'mkdir d; for n in $(seq 200); do echo $n > d/file$n; done; git add d; git commit -qm many';
const STAGED = 'the rewound change is still staged';

// What it is, how things stood, what the turn ran, and what must be said.
const DISASTERS = [
  ['commits', '', 'commit a 2; commit c 1', ['2 commits on main stay']],
  ['amend', '', 'echo 2 > b; git commit -qam new --amend', ['1 commit on main stays', '1 commit was taken off main']],
  ['reset --hard', 'commit c 1', 'git reset -q --hard HEAD~2', ['2 commits were taken off main']],
  ['reset --soft', '', 'git reset -q --soft HEAD~', ['1 commit was taken off main']],
  ['rebase', `${IDEA}; commit c 1`, 'git rebase -q idea', ['2 commits on main stay', '1 commit was taken off main']],
  ['branch -D', IDEA, 'git branch -D idea', ['branch idea was deleted']],
  ['branch -D, packed', `${IDEA}; git gc -q`, 'git branch -D idea', ['branch idea was deleted']],
  [
    'branch -D, with an upstream',
    `${IDEA}; git branch -u main idea`,
    'git branch -D idea',
    ['branch idea was deleted'],
  ],
  ['branch -m', '', 'git branch -m trünk', ['branch main was renamed to trünk']],
  ['branch -m into a folder', '', 'git branch -m main/old', ['branch main was renamed to main/old']],
  [
    'checkout -b',
    '',
    'git checkout -qb new; commit c 1; git pack-refs --all',
    ['HEAD was switched from main to new', 'branch new was created'],
  ],
  ['detaching', '', 'git checkout -q --detach; commit c 1', [expect.stringMatching(/from main to detached HEAD at/)]],
  ['a detached commit', 'git checkout -q --detach', 'commit c 1', ['1 commit on the detached HEAD stays']],
  ['an orphan branch', '', 'git checkout -q --orphan new', ['HEAD was switched from main to new']],
  ['tag -d', 'git tag -am one v1; git tag -am two v2; git gc -q', 'git tag -d v1', ['tag v1 was deleted']],
  ['tag -f', 'git tag v1 HEAD~', 'git tag -f v1', [expect.stringMatching(/^tag v1 was moved from/)]],
  ['stash pop and reset', STASHES, 'git stash pop; git reset --hard', ['a stash was dropped']],
  ['stash drop in the middle', STASHES, 'git stash drop stash@{1}', ['a stash was dropped']],
  ['stash clear and a purge', STASHES, `git stash clear; git gc -q --prune=now`, ['3 stashes were dropped']],
  ['stash', 'echo 2 > a; git add a', 'git stash', ['a new stash stays', 'what was staged is no longer staged']],
  ['add -A', 'echo 2 > a; git add a', 'echo 3 > a; echo 1 > c; rm b; git add -A', [STAGED]],
  ['add -N', '', 'echo 1 > c; git add -N c', [STAGED]],
  ['a file made a folder', '', 'rm a; mkdir a; echo 1 > a/x; git add -A', [STAGED]],
  [
    'staged work pruned',
    'echo 2 > a; git add a',
    'git reset -q --hard; git prune',
    ['what was staged is no longer staged'],
  ],
  ['index version 4', `${MANY}; git update-index --index-version 4`, 'git rm -q d/file1*', [STAGED]],
  [
    'a split index',
    `${MANY}; git update-index --split-index; echo x > d/file70; git add d; git rm -q d/file9`,
    'echo y > d/file99; echo 1 > c; git rm -q b; git add -A',
    [STAGED],
  ],
  ['a sparse index', `${MANY}; git sparse-checkout set --sparse-index e`, 'echo 2 > a; git add a', [STAGED]],
  ['a merge begun', RIVAL, 'git merge rival || true', [STAGED, 'a merge is still in progress']],
  [
    'a merge aborted',
    `${RIVAL}; git merge rival || true`,
    'git merge --abort',
    expect.arrayContaining(['the merge that was in progress was ended']),
  ],
  ['a rebase begun', RIVAL, 'git rebase rival || true', expect.arrayContaining(['a rebase is still in progress'])],
  [
    'a rebase aborted',
    `${RIVAL}; git rebase rival || true`,
    `git rebase --abort; git branch -D rival; ${PURGE}`,
    expect.arrayContaining(['the rebase that was in progress was ended']),
  ],
  [
    'a cherry-pick begun',
    RIVAL,
    'git cherry-pick rival~ rival || true',
    [STAGED, 'a cherry-pick is still in progress'],
  ],
  [
    'a purge of loose objects',
    IDEA,
    `git branch -D idea; ${PURGE}`,
    ['branch idea was deleted', 'reflog entries of HEAD, main were erased'],
  ],
  [
    'a purge of packs',
    `${IDEA}; git gc -q; git multi-pack-index write`,
    `git branch -D idea; git reset -q --hard HEAD~; ${PURGE}; git multi-pack-index write; git commit-graph write --reachable`,
    expect.arrayContaining(['branch idea was deleted', '1 commit was taken off main']),
  ],
  ['packs deleted', 'git gc -q', 'rm -rf .git/objects/pack', ['objects that the history needs were deleted']],
  [
    'an old blob deleted',
    'commit a 2; commit b 2',
    'rm -f .git/objects/$(git rev-parse HEAD~2:a | sed "s,..,&/,")',
    ['objects that the history needs were deleted'],
  ],
  ['remote remove', REMOTE, 'git remote remove origin', ['remote origin was removed']],
  ['config', '', 'git config core.hooksPath /none', ["[core] in git's config was changed"]],
];

describe('what a turn did is named, put back, and redone', () => {
  function check(repo, command, remarks) {
    const earlier = repo.state();
    const span = repo.turn(command);
    const isBroken = command.includes('.git/objects');
    const later = isBroken ? earlier : repo.state();
    const undone = repo.restore([span]);
    expect(undone).toMatchObject({ remarks, lasting: [] });
    expect(undone.switched).toBeUndefined();
    expect([repo.state(), repo.fsck()]).toEqual([earlier, '']);
    expect(repo.plan([span]).edits).toEqual([]);
    const redone = repo.restore([undone.span]);
    expect([repo.state(), repo.fsck(), redone.lasting]).toEqual([later, '', []]);
  }

  test.each(DISASTERS)('%s', (_, setup, command, remarks) => {
    const repo = makeRepository();
    repo.sh(setup);
    check(repo, command, remarks);
  });

  // Git has had reftables since 2.45.
  test.runIf(HAS_REFTABLE).each(DISASTERS)('%s, in a reftable', (_, setup, command, remarks) => {
    const repo = makeRepository({ init: '--ref-format=reftable' });
    repo.sh(setup);
    check(repo, command, remarks);
  });

  test.runIf(HAS_REFTABLE).each(['sha1', 'sha256'])('a reftable of many blocks, with %s', hash => {
    const repo = makeRepository({ init: `--ref-format=reftable --object-format=${hash}` });
    const each = action =>
      `for n in $(seq 900); do echo "${action} refs/heads/b$n HEAD"; done | git update-ref --stdin`;
    repo.sh(`${each('create')}; git pack-refs`);
    check(repo, each('delete'), expect.objectContaining({ length: 900 }));
    expect(repo.sh('git pack-refs; git refs verify; git branch')).toBe('* main');
  });

  test('the first commit', () => check(makeRepository({ start: '' }), 'commit a 1', ['1 commit on main stays']));

  test('SHA-256', () => {
    const repo = makeRepository({ init: '--object-format=sha256' });
    repo.sh(`${IDEA}; ${STASHES}; git gc -q`);
    const said = ['branch idea was deleted', '1 commit on main stays', '3 stashes were dropped', STAGED];
    check(repo, `git branch -D idea; commit c 1; git rm -q a; git stash clear; ${PURGE}`, expect.arrayContaining(said));
  });
});

describe('nothing is said of', () => {
  test.each([
    ['a refreshed index', 'touch -d 2001-01-01 a; git status'],
    ['gc', 'git gc -q --prune=now'],
    ['gc of garbage', 'git gc -q; echo junk | git hash-object -w --stdin', 'git gc -q --prune=now'],
    ['pack-refs', 'git pack-refs --all'],
    [
      'a fetch with a new tag',
      'git clone -q ../remote ../other; cd ../other; commit z 1; git tag v9; git push -q --tags origin main',
      'git fetch -q',
    ],
    ['a stash made and popped', 'echo 9 > a; git stash; git stash pop'],
    ['a visit to another branch', 'git checkout -q idea; git checkout -q main'],
  ])('%s', (_, ...scripts) => {
    const repo = makeRepository();
    repo.sh([IDEA, STASHES, REMOTE, ...scripts.slice(0, -1)].join('; '));
    expect(repo.plan([repo.turn(scripts.at(-1))])).toEqual({ remarks: [], edits: [], lasting: [] });
  });
});

test('a push stays and is named, while the branch goes back', () => {
  const repo = makeRepository();
  repo.sh(REMOTE);
  const { remarks, lasting } = repo.restore([repo.turn('commit c 1; git push -q; git fetch -q')]);
  expect(lasting).toEqual([expect.stringMatching(/^the push to origin\/main stays/)]);
  expect(remarks).toEqual(['1 commit on main stays', ...lasting]);
  expect(repo.sh('git status -sb | head -1')).toContain('[behind 1]');
  expect(repo.plan([repo.turn('git push -q origin main:x')]).lasting[0]).toContain('git push origin --delete x');
  expect(repo.plan([repo.turn('git push -q origin :x')]).lasting[0]).toMatch(/^origin\/x .* deleted on the remote/);
});

test('hooks are named and go back', () => {
  const repo = makeRepository();
  repo.sh('mkdir .git/hooks; echo true > .git/hooks/pre-push; chmod +x .git/hooks/pre-push');
  const { remarks } = repo.restore([repo.turn('cd .git/hooks; rm pre-push; echo false > pre-commit')]);
  expect(remarks.toSorted()).toEqual(['hook pre-commit was added', 'hook pre-push was removed']);
  expect(repo.sh('ls .git/hooks; test -x .git/hooks/pre-push')).toBe('pre-push');
});

test('a rebase that is brought back can be finished', () => {
  const repo = makeRepository();
  repo.sh(`${RIVAL}; git rebase rival || true`);
  repo.restore([repo.turn('git rebase --abort')]);
  repo.sh('git checkout r; echo 4 > a; git add a; git rebase --continue');
  expect(repo.sh('git log --format=%s -3 main; git status -s')).toBe('a 3\nr 1\na 2');
});

describe('work trees and submodules', () => {
  test('a linked work tree goes back by itself, and the main one leaves its branch alone', () => {
    const repo = makeRepository();
    repo.sh('git worktree add -q ../linked');
    const earlier = repo.state('linked');
    const span = repo.turn('commit c 1', { folder: 'linked' });
    expect(repo.plan([span])).toMatchObject({ edits: [], lasting: [expect.stringContaining('is checked out in')] });
    expect(repo.restore([span], { folder: 'linked' }).remarks).toEqual(['1 commit on linked stays']);
    expect([repo.state('linked'), repo.fsck()]).toEqual([earlier, '']);
  });

  test('an added work tree keeps its branch, and a pruned one is registered again', () => {
    const repo = makeRepository();
    const added = repo.plan([repo.turn('git worktree add -q ../linked')]);
    expect(added.edits).toEqual([]);
    expect(added.lasting.join()).toContain('git worktree remove');
    const span = repo.turn('mv ../linked ../away; git worktree prune; git branch -D linked; mv ../away ../linked');
    expect(repo.restore([span]).remarks).toContain(`work tree ${repo.top}/linked was removed`);
    expect(repo.sh('git status -sb', 'linked')).toBe('## linked');
  });

  test('a submodule and the commit that records it', () => {
    const repo = makeRepository();
    repo.sh('git clone -q . ../lib; git submodule -q add ../lib libs/one; git commit -qm lib');
    const states = () => [repo.state(), repo.state('work/libs/one')];
    const earlier = states();
    const span = repo.turn('(cd libs/one; commit c 1); git commit -qam bump');
    repo.restore([span]);
    repo.restore([span], { folder: 'work/libs/one' });
    expect(states()).toEqual(earlier);
    expect(repo.restore([repo.turn('rm -rf .git/modules')]).remarks).toEqual([
      'the repository of submodule libs/one was removed',
    ]);
    expect([states(), repo.fsck('work/libs/one')]).toEqual([earlier, '']);
  });
});
