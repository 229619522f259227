import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../offline/codex-home.js';
import { recordTurns, snapshots } from './commands.js';
import { command, resident, shadowGit, type Contender } from './engines.js';
import { interleave, row, settle, timed } from './measure.js';
import { filesUnder, generateTree, random, type Tree } from './tree.js';

const MEGABYTE = 1024 * 1024;
const DROP_CACHES = '/proc/sys/vm/drop_caches';

/** Workspaces of other shapes than a source tree's. */
export async function benchUntuned(tree: Tree, scratch: string): Promise<void> {
  for (const bench of [monorepo, media, longFile, tenfold]) {
    const folder = join(scratch, bench.name);
    fs.mkdirSync(join(folder, 'root'), { recursive: true });
    await bench(join(folder, 'root'), folder);
    fs.rmSync(folder, { recursive: true });
  }
  await coldCache(tree, scratch);
}

async function monorepo(root: string, folder: string): Promise<void> {
  const copy = (to: string): unknown =>
    execFileSync('cp', ['-a', '--reflink=auto', fs.realpathSync(join(projectRoot, 'node_modules')), to]);
  for (let i = 0; i < 8; i++) {
    generateTree(join(root, `packages/p${i}/src`), 400);
    // Its few large programs are not what makes a node_modules slow.
    if (i === 0) copy(join(root, 'node_modules'));
    if (i === 0) fs.rmSync(join(root, 'node_modules/@openai'), { recursive: true });
    execFileSync('cp', ['-a', join(root, 'node_modules'), join(root, `packages/p${i}`)]);
  }
  fs.writeFileSync(join(root, '.gitignore'), 'node_modules\n');
  await compare(`Monorepo of ${filesUnder(root).length} files`, root, folder, () =>
    fs.appendFileSync(join(root, 'packages/p0/src/area0/part0/file0.txt'), 'more\n'),
  );
}

async function media(root: string, folder: string): Promise<void> {
  for (let i = 0; i < 30; i++) fs.writeFileSync(join(root, `clip${i}.mov`), randomBytes(50 * MEGABYTE));
  const sql = (statement: string): unknown =>
    execFileSync(
      'python3',
      ['-c', 'import sqlite3, sys; sqlite3.connect("app.db").executescript(sys.argv[1])', statement],
      { cwd: root },
    );
  sql(
    'create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 1000000) select i, hex(randomblob(95)) x from n',
  );
  await compare('1.5 GB of media and a 200 MB database', root, folder, () =>
    sql('update t set x = hex(randomblob(95)) where i % 20000 = 7'),
  );
}

/** A first capture, later ones after `change`, and a restore. */
async function compare(what: string, root: string, folder: string, change: () => void): Promise<void> {
  const [shadow, cli] = [shadowGit({ root }, join(folder, 'shadow')), command({ root }, join(folder, 'home'))];
  const capture = (contender: Contender): Promise<number> => settle().then(() => timed(() => contender.capture()));
  const report = (task: string, times: Record<string, number>, ours: string): void =>
    row(`${what}: ${task}`, times[ours]!, 'ms', { 'shadow git': times[shadow.name] });
  report('first capture', await interleave([cli, shadow], 1, capture), cli.name);
  const watching = resident({ root }, join(folder, 'home'), true);
  await watching.capture();
  report(
    'capture, resident',
    await interleave([watching, shadow], 3, contender => (change(), capture(contender))),
    watching.name,
  );
  report('capture, command', await interleave([cli, shadow], 3, contender => (change(), capture(contender))), cli.name);
  const restores = await interleave([watching, shadow], 2, async contender => {
    const id = await contender.capture();
    change();
    await settle();
    return timed(() => contender.restore(id));
  });
  report('restore, resident', restores, watching.name);
  watching.close?.();
}

async function longFile(root: string, folder: string): Promise<void> {
  for (const count of [5000, 50_000, 500_000]) {
    const [home, path, next] = [join(folder, `home-${count}`), join(root, 'long.txt'), random(3)];
    const lines = Array.from({ length: count }, (_, i) => `${i} ${next().toString(36).slice(2, 6)}`);
    fs.writeFileSync(path, lines.join('\n'));
    const { engine, place, turn } = recordTurns(root, home);
    const ids: string[] = [];
    for (let i = 0; i < 100; i++) {
      for (let edit = 0; edit < 10; edit++) lines[(i * 10 + edit) * (count / 1000)] = `turn ${i}`;
      ids.push(await turn(() => fs.writeFileSync(path, lines.join('\n'))));
    }
    row(
      `\`blame\` of ${count} lines over 100 turns`,
      await timed(() => snapshots(root, home, ['blame', 'long.txt'])),
      'ms',
    );
    const undo = async (): Promise<unknown> =>
      engine.apply(await engine.plan(place, { goal: { kind: 'undo', snapshot: ids[50]! } }));
    row(`Undo of the 50th latest turn in ${count} lines, resident`, await timed(undo), 'ms');
    if (fs.readFileSync(path, 'utf8').includes('turn 50\n')) throw new Error('The undo left its lines in place');
    await engine.close();
  }
}

async function tenfold(root: string, folder: string): Promise<void> {
  for (const count of [18_000, 180_000]) {
    const [cwd, home] = [join(root, String(count)), join(folder, `home-${count}`)];
    const pathOf = (i: number): string => join(cwd, `folder${i % (count / 20)}`, `file${i}`);
    for (let i = 0; i < count / 20; i++) fs.mkdirSync(join(pathOf(i), '..'), { recursive: true });
    for (let i = 0; i < count; i++) fs.writeFileSync(pathOf(i), `${i}\n`.repeat(50));
    await settle();
    let id = '';
    const capture = (): string => (id = (JSON.parse(snapshots(cwd, home, ['capture', '--json'])) as { id: string }).id);
    row(`${count} small files: first capture`, await timed(capture), 'ms');
    row(`${count} small files: capture, command`, await timed(capture), 'ms');
    for (let i = 0; i < count; i += 10) fs.rmSync(pathOf(i));
    await settle();
    row(
      `${count} small files: restore of a tenth, command`,
      await timed(() => snapshots(cwd, home, ['restore', id, '--yes'])),
      'ms',
    );
  }
}

/** Emptying the page cache takes root. */
async function coldCache(tree: Tree, scratch: string): Promise<void> {
  if (process.geteuid?.() !== 0) return console.log('A cold page cache is timed only under root.');
  const [shadow, cli] = [shadowGit(tree, join(scratch, 'cold-shadow')), command(tree, join(scratch, 'cold-home'))];
  const capture = async (contender: Contender): Promise<number> => {
    await settle();
    fs.writeFileSync(DROP_CACHES, '3');
    return timed(() => contender.capture());
  };
  for (const task of ['first capture', 'capture after 10 edits']) {
    const times = await interleave([cli, shadow], 1, capture, () => tree.edit(tree.pick(10)));
    row(`Cold page cache: ${task}`, times[cli.name]!, 'ms', { 'shadow git': times[shadow.name] });
  }
}
