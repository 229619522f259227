import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toBytePath } from '../../../src/base/paths.js';
import { gitFoldersOf } from '../../../src/restore/git/index.js';
import { filesUnder } from '../../../src/restore/git/views.js';
import { makeRepository } from './repository.js';

const IDEA = 'git checkout -qb idea; commit i 1; git checkout -q main';
const PURGE = 'git branch -D idea; git reflog expire --expire=now --all; git gc -q --prune=now';

test.each(['index.lock', 'refs/heads/main.lock', 'packed-refs.lock'])('%s stops every edit', lock => {
  const repo = makeRepository();
  const span = repo.turn('commit c 1');
  repo.sh(`touch .git/${lock}`);
  expect(repo.plan([span])).toEqual({
    remarks: ['1 commit on main stays'],
    edits: [],
    lasting: [expect.stringContaining(lock)],
  });
});

test.each([/objects\/.+\/./, /objects$/, /\.pack$/])(
  'with %s not saved, a ref goes back only if its objects are there',
  unsaved => {
    const repo = makeRepository();
    repo.sh(`${IDEA}; git gc -q`);
    const [earlier, id] = [repo.state(), repo.sh('git rev-parse idea')];
    repo.restore([repo.turn('git branch -D idea', { unsaved })], { unsaved });
    expect(repo.state()).toBe(earlier);
    const { lasting } = repo.restore([repo.turn(PURGE, { unsaved })], { unsaved });
    expect(lasting[0]).toContain(`git branch -f idea ${id}`);
    expect(repo.sh('git branch') + repo.fsck()).toBe('* main');
  },
);

test('a branch does not come back without one of its blobs', () => {
  const repo = makeRepository();
  repo.sh('git checkout -qb idea; commit i only; git checkout -q main');
  const unsaved = new RegExp(repo.sh('git rev-parse idea:i').slice(2));
  expect(repo.restore([repo.turn(PURGE, { unsaved })]).lasting[0]).toMatch(/^branch idea .* not saved/);
  expect(repo.sh('git branch') + repo.fsck()).toBe('* main');
});

test.each([
  'echo junk > .git/index',
  'rm .git/index',
  'rm .git/HEAD',
  ': > .git/refs/heads/main',
  'rm -r .git/refs',
  'rm .git/config',
  'rm -rf .git/objects',
])('`%s` is mended', command => {
  const repo = makeRepository();
  const earlier = repo.state();
  expect(repo.restore([repo.turn(command)]).remarks).not.toEqual([]);
  expect([repo.state(), repo.fsck()]).toEqual([earlier, '']);
});

test('an index that was not saved is named', () => {
  const repo = makeRepository();
  const { edits, lasting } = repo.plan([repo.turn('git rm -q a', { unsaved: /index$/ })]);
  expect([edits, lasting]).toEqual([[], [expect.stringContaining('index was not saved')]]);
});

test('a damaged reftable is named, and left alone with its index', () => {
  const repo = makeRepository();
  repo.sh('mkdir .git/reftable; echo 1.ref > .git/reftable/tables.list');
  const span = repo.turn('git rm -q a; echo 2.ref >> .git/reftable/tables.list');
  expect(repo.plan([span])).toMatchObject({ edits: [], lasting: [expect.stringContaining('reftable')] });
});

test('no edit leads out of the repository, by a name or by a link', () => {
  const repo = makeRepository();
  repo.sh('echo "$(git rev-parse HEAD) refs/heads/../../../escape" > .git/packed-refs');
  expect(repo.plan([repo.turn('rm .git/packed-refs')]).edits).toEqual([]);
  repo.sh('mkdir .git/hooks; echo true > .git/hooks/pre-push');
  expect(repo.plan([repo.turn('rm -r .git/hooks; ln -s .. .git/hooks')]).edits).toEqual([]);
});

test('damage to any file gives a plan that stays inside .git and removes no object', async () => {
  const repo = makeRepository();
  repo.sh(`${IDEA}; echo 2 > a; git stash; git gc -q; git update-index --split-index --index-version 4`);
  const span = repo.turn(`commit c 1; git rm -q b; git stash clear; ${PURGE}`);
  const gitDir = toBytePath(`${repo.top}/work/.git`);
  const files = [span.before, span.after].flatMap(view => filesUnder(view, gitDir));
  const damage = fc.record({ path: fc.constantFrom(...files), at: fc.nat(), byte: fc.nat(255), cut: fc.boolean() });
  const damaged = (view, { path, at, byte, cut }) => ({
    ...view,
    read(wanted) {
      const bytes = view.read(wanted);
      if (wanted !== path || !bytes?.length) return bytes;
      const place = at % bytes.length;
      return cut ? bytes.subarray(0, place) : Buffer.from(bytes).fill(byte, place, place + 1);
    },
  });
  const property = fc.property(damage, damage, (one, other) => {
    const after = damaged(span.after, other);
    const { edits, remarks } = repo.plan([{ before: damaged(span.before, one), after }], { now: after });
    expect(remarks.join()).not.toMatch(/^$|Error/);
    for (const { path, entry } of edits) {
      expect(path.startsWith(`${gitDir}/`) && !path.includes('/../')).toBe(true);
      if (path.includes('/objects/')) expect(entry.kind).toBe('file');
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a thousand turns that refresh the index read it twice, and no object', () => {
  const repo = makeRepository();
  const reads = [];
  const counting = view => ({ ...view, read: path => (reads.push(path), view.read(path)) });
  const views = [1, 2, 3].map(day => counting(repo.turn(`touch -d 2001-01-0${day} a; git status`).after));
  const spans = Array.from({ length: 1000 }, (_, turn) => ({ before: views[turn % 3], after: views[(turn + 1) % 3] }));
  expect(repo.plan(spans, { now: spans.at(-1).after })).toEqual({ remarks: [], edits: [], lasting: [] });
  expect(reads.filter(path => /index$|objects/.test(path))).toHaveLength(2);
  expect(reads.length).toBeLessThan(20);
});

test.each([
  [{ '/w/.git/HEAD': '' }, { gitDir: '/w/.git', commonDir: '/w/.git' }],
  [
    { '/w/.git': 'gitdir: ../m/.git/worktrees/w\r\n', '/m/.git/worktrees/w/commondir': '../..\n' },
    { gitDir: '/m/.git/worktrees/w', commonDir: '/m/.git' },
  ],
  [{ '/w/.git': 'gitdir: /gone\n' }, undefined],
  [{ '/w/.git': 'junk' }, undefined],
  [{}, undefined],
])('the git folders of %j', (files, folders) => {
  const read = path => (path in files ? Buffer.from(files[path]) : undefined);
  expect(gitFoldersOf('/w', read)).toEqual(folders && { workTree: '/w', ...folders });
});

test('a branch of a shallow clone comes back with the place where its history ends', () => {
  const repo = makeRepository();
  repo.sh(`${IDEA}; git checkout -q idea; commit i 2; git checkout -q main`);
  repo.sh('git clone -q --depth 1 --no-single-branch "file://$PWD" ../shallow');
  const folder = 'shallow';
  repo.sh('git branch idea origin/idea; git remote remove origin', folder);
  repo.restore([repo.turn(PURGE, { folder })], { folder });
  expect(repo.sh('git log --format=%s idea', folder) + repo.fsck(folder)).toBe('i 2');
  expect(repo.plan([repo.turn('git fetch -q --depth 1 "file://$PWD" main')]).lasting[0]).toContain('--unshallow');
});
