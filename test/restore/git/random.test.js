import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { HAS_REFTABLE, makeRepository } from './repository.js';

const COMMANDS = [
  'commit a N',
  'commit fN N',
  'echo N > b; git add -A',
  'echo N > b; git commit -qam N --amend',
  'git reset -q --hard HEAD~',
  'git reset -q HEAD~',
  'git checkout -qb bN',
  'git checkout -q idea',
  'git checkout -q main',
  'git checkout -q --detach',
  'git branch -D idea',
  'git branch -m rN',
  'git tag -f v1',
  'git tag -d v1',
  'echo N > a; git stash push -qm N',
  'git stash pop',
  'git stash clear',
  'git merge idea',
  'git rebase idea',
  'git cherry-pick idea',
  'git merge --abort || git rebase --abort',
  'git pack-refs --all',
  'git reflog expire --expire=now --all; git gc -q --prune=now',
];
const START = 'git checkout -qb idea; commit a i; git checkout -q main; commit c 1; git tag v1; echo s > b; git stash';
const commands = fc.array(fc.constantFrom(...COMMANDS), { minLength: 1, maxLength: 3 });
const formats = fc.constantFrom('', ...(HAS_REFTABLE ? ['--ref-format=reftable'] : []));
const options = {
  seed: Number(process.env.CODEXR_TEST_SEED ?? 1),
  numRuns: Number(process.env.CODEXR_TEST_RUNS ?? 15),
  endOnFailure: true,
};

function scripter() {
  let count = 0;
  return list => list.map(command => `(${command.replaceAll('N', `${count++}`)}) || true`).join('\n');
}

test('any turns go back exactly, and are redone exactly', async () => {
  const property = fc.property(
    formats,
    commands,
    fc.array(commands, { minLength: 1, maxLength: 3 }),
    (init, setup, turns) => {
      const [repo, script] = [makeRepository({ init }), scripter()];
      repo.sh(`${START}\n${script(setup)}`);
      const earlier = repo.state();
      const spans = turns.map(turn => repo.turn(script(turn)));
      const later = repo.state();
      const undone = repo.restore(spans);
      expect([repo.state(), repo.fsck(), undone.lasting]).toEqual([earlier, '', []]);
      if (earlier !== later) expect(undone.remarks).not.toEqual([]);
      repo.restore([undone.span]);
      expect([repo.state(), repo.fsck()]).toEqual([later, '']);
    },
  );
  await fc.assert(property, options);
});

test("with the user at work between turns, git stays sound and keeps every commit of the user's", async () => {
  const property = fc.property(
    formats,
    fc.array(fc.tuple(commands, commands), { minLength: 1, maxLength: 3 }),
    (init, rounds) => {
      const [repo, script] = [makeRepository({ init }), scripter()];
      repo.sh(START);
      const spans = rounds.map(([turn, own]) => {
        const span = repo.turn(script(turn));
        repo.sh(`export GIT_COMMITTER_NAME=Owner\n${script(own)}`);
        return span;
      });
      const owned = () =>
        repo.sh('git rev-list --all --committer=Owner $(git stash list --format=%H)').split('\n').filter(Boolean);
      const [commits, state] = [owned(), repo.state()];
      const undone = repo.restore(spans);
      expect(repo.fsck()).toBe('');
      expect(owned()).toEqual(expect.arrayContaining(commits));
      expect([...undone.remarks, ...undone.lasting].join()).not.toContain('left alone');
      repo.restore([undone.span]);
      expect([repo.state(), repo.fsck()]).toEqual([state, '']);
    },
  );
  await fc.assert(property, options);
});
