import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { expectRoundTrip, setUp } from '../support/engine.js';
import { asPlainUser } from '../support/files.js';

describe.each([
  [
    'an old file among newer ones',
    'echo n > notes.txt; touch -d "1 year ago" notes.txt; for i in $(seq 300); do echo $i > f$i; done',
    'rm notes.txt; mkdir gen; echo b > gen/b.txt',
  ],
  ['a git-ignored file', 'git init -q; echo "*.xlsx" > .gitignore; echo sums > budget.xlsx', 'rm budget.xlsx'],
  ['a file deleted and made again', 'echo first > a', 'rm a; echo second > a'],
  ['a move', 'echo x > "old name.txt"', 'mv "old name.txt" "new name.txt"'],
  [
    'a file and a folder that swap kinds',
    'echo a > a; mkdir b; echo c > b/c',
    'rm -r a b; mkdir a; echo d > a/d; echo b > b',
  ],
  [
    'links removed, retargeted and written through',
    'echo t > t; echo u > u; ln -s t l1; ln -s t l2; ln -s t l3; ln -s gone dangling',
    'rm l1 dangling; ln -sfn u l2; echo new > l3',
  ],
  [
    'modes and an empty folder, removed',
    'echo r > run.sh; chmod 755 run.sh; echo k > key; chmod 600 key; mkdir -m 750 empty',
    'rm -r run.sh key empty',
  ],
  [
    'modes alone',
    'echo r > run.sh; chmod 4755 run.sh; echo k > key; chmod 600 key; mkdir -m 1750 empty',
    'chmod 644 run.sh key; chmod 777 empty',
  ],
  ['the same size and mtime', 'echo old > a; touch -d 2020-01-01 a', 'echo new > a; touch -d 2020-01-01 a'],
  [
    'nested repositories',
    'git init -q; git init -q bare; echo 1 > bare/.a; git -C bare add .a; git init -q --separate-git-dir=../elsewhere linked; echo 1 > linked/.b; git -C linked add .b',
    'echo 2 > bare/.a; echo 2 > linked/.b; echo 3 > linked/new',
  ],
  [
    'a folder replaced by a link to another',
    'mkdir d other; echo mine > d/f; echo theirs > other/f',
    'rm -r d; ln -s other d',
  ],
  [
    'a file replaced by a folder of hidden files',
    'echo a > a',
    'rm a; mkdir -p a/node_modules; echo h > a/.h; echo m > a/node_modules/m',
  ],
  [
    'files of several chunks',
    'head -c 65536 /dev/urandom > one; head -c 65537 /dev/urandom > two; head -c 400000 /dev/zero > many; : > none',
    'echo x >> one; truncate -s 65536 two; truncate -s 0 many; echo x > none',
  ],
])('%s', (_, before, work) => {
  test.each([
    ['resident', true],
    ['without a watcher', false],
  ])('%s', async (_, watch) => {
    const bench = setUp({ watch });
    bench.files.sh(before);
    await expectRoundTrip(bench, work);
  });
});

test('a file created two turns later is gone', async () => {
  const { files, turn, restore } = setUp();
  const first = await turn('echo a > a.ts');
  await turn('echo b > b.ts');
  await turn('echo c > c.ts');
  await restore(first);
  expect(files.state()).toEqual({});
});

test('any bytes, under any name', async () => {
  const bench = setUp();
  const contents = [
    randomBytes(100_000),
    Buffer.from('c4e3bac3', 'hex'),
    Buffer.from('\ufeffwide', 'utf16le'),
    Buffer.from('a\r\nb\r\n'),
  ];
  const names = [
    '漢字',
    '😀',
    'caf\u00e9',
    'cafe\u0301',
    'new\nline',
    '-dash',
    'back\\slash',
    '__proto__',
    ' ',
    '\x1b[31m',
    'x'.repeat(255),
  ].map(name => Buffer.from(name));
  const paths = [...names, Buffer.from('fffe80', 'hex')].map(name =>
    Buffer.concat([Buffer.from(`${bench.files.root}/`), name]),
  );
  paths.forEach((path, i) => fs.writeFileSync(path, contents[i % contents.length]));
  fs.symlinkSync(Buffer.from('to ff\xff', 'latin1'), bench.files.path('link'));
  await expectRoundTrip(bench, () => [
    ...paths.map(path => fs.writeFileSync(path, 'overwritten')),
    fs.unlinkSync(bench.files.path('link')),
  ]);
});

test('unchanged files keep mtime and inode, and a restored one gets a new mtime', async () => {
  const { files, turn, restore } = setUp();
  files.sh('for i in $(seq 100); do echo $i > f$i; done; touch -d 2020-01-01 *');
  const identities = () => files.sh('stat -c "%n %i %y" $(ls | grep -vx f7)');
  const before = identities();
  await restore(await turn('echo edited > f7'));
  expect(identities()).toBe(before);
  expect(files.read('f7')).toBe('7\n');
  expect(fs.statSync(files.path('f7')).mtime.getFullYear()).toBeGreaterThan(2020);
});

const KINDS = {
  absent: ':',
  file: 'echo plain > x',
  executable: 'echo plain > x; chmod 755 x',
  symlink: 'ln -s target x',
  'dangling link': 'ln -s nowhere x',
  'empty folder': 'mkdir x',
  'full folder': 'mkdir -p x/sub; echo inner > x/sub/f; ln -s .. x/up',
};
const transitions = Object.keys(KINDS).flatMap(from =>
  Object.keys(KINDS).flatMap(to => (from === to ? [] : [[from, to]])),
);

test.each(transitions)('%s to %s', async (from, to) => {
  const bench = setUp();
  bench.files.sh(`mkdir target; echo kept > target/f; ${KINDS[from]}`);
  await expectRoundTrip(bench, `rm -rf x; ${KINDS[to]}`);
});

test('the workspace folder itself comes back', async () => {
  const { files, turn, restore } = setUp();
  files.write({ 'a/b': 'b' });
  const before = files.state();
  await restore(await turn(() => fs.rmSync(files.root, { recursive: true })));
  expect(files.state()).toEqual(before);
});

test('read-only folders are restored into, and stay read-only', async () => {
  const bench = setUp();
  bench.files.sh('mkdir -p ro/deep; echo 1 > ro/f; echo 1 > ro/deep/g; chmod 444 ro/f; chmod 555 ro/deep ro');
  const path = bench.files.path;
  await asPlainUser(bench.scratch, () =>
    expectRoundTrip(bench, () => {
      for (const folder of ['ro', 'ro/deep']) fs.chmodSync(path(folder), 0o755);
      fs.rmSync(path('ro/deep'), { recursive: true });
      fs.renameSync(path('ro/f'), path('ro/moved'));
      fs.chmodSync(path('ro'), 0o555);
    }),
  );
});

test.runIf(process.getuid() === 0)('under root, restored files stay with their owner', async () => {
  const { files, turn, restore } = setUp();
  files.sh('mkdir d; echo 1 > a; echo 1 > d/b; chown -R 1234:1234 .');
  await restore(await turn('echo 2 > a; rm -r d'));
  expect(files.sh('stat -c %u:%g a d d/b')).toBe('1234:1234\n'.repeat(3));
});
