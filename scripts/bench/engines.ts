import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { remoteEngine } from '../../src/rewind/remote-engine.js';
import { toBytePath } from '../../src/store/paths.js';
import { codexrBin } from '../offline/codex-home.js';
import { interleave, row, settle, timed } from './measure.js';
import { git, type Tree } from './tree.js';

interface Contender {
  name: string;
  /** Where its snapshots lie. */
  store: string[];
  capture(): Promise<string> | string;
  /** Saves the present state first, as a restore that can be undone must. */
  restore(id: string): unknown;
}

const [SHADOW, STASH] = ['shadow git', 'git stash create'];

function shadowGit({ root }: Tree, folder: string): Contender {
  const run = (...args: string[]): string => git(root, args, { GIT_DIR: folder, GIT_WORK_TREE: root });
  const capture = (): string => {
    if (!fs.existsSync(folder)) run('init', '-q');
    run('add', '-A');
    return run('write-tree');
  };
  return { name: SHADOW, store: [join(folder, 'objects')], capture, restore: id => [capture(), run('read-tree', '--reset', '-u', id)] };
}

function stash({ root }: Tree): Contender {
  const capture = (): string => git(root, ['stash', 'create']) || 'HEAD';
  return { name: STASH, store: [join(root, '.git/objects')], capture, restore: id => [capture(), git(root, ['reset', '-q', '--hard', id])] };
}

const storeOf = (home: string): string[] => ['packs', 'log'].map(name => join(home, 'file_snapshots/codexr', name));

function resident({ root }: Tree, codexHome: string, watch: boolean): Contender {
  const engine = remoteEngine({ codexHome, home: codexHome, trackHidden: false, env: { ...process.env }, resident: true, watch }, {});
  const capture = async (): Promise<string> => (await engine.capture({ roots: [toBytePath(root)] }, { kind: 'manual' }, { sweep: !watch })).snapshot.id;
  return { name: watch ? 'resident' : 'no watcher', store: storeOf(codexHome), capture, restore: snapshot => engine.restore({ snapshot }) };
}

function command({ root }: Tree, home: string): Contender {
  const run = (...args: string[]): string => execFileSync(codexrBin, ['snapshots', ...args], { cwd: root, env: { ...process.env, CODEX_HOME: home }, encoding: 'utf8' });
  return { name: 'command', store: storeOf(home), capture: () => (JSON.parse(run('capture', '--json')) as { id: string }).id, restore: id => run('restore', id, '--yes') };
}

const kilobytes = ({ store }: Contender): number => parseInt(execFileSync('du', ['-skc', ...store], { encoding: 'utf8' }).trim().split('\n').at(-1)!, 10);

/** Prints the engine's rows, and gives shadow git's time for a capture after 10 edits. */
export async function benchEngines(tree: Tree, scratch: string, rounds: number): Promise<number> {
  const [shadow, cli] = [shadowGit(tree, join(scratch, 'shadow')), command(tree, join(scratch, 'command'))];
  const first = await interleave([shadow, cli], 3, async contender => {
    fs.rmSync(join(scratch, contender === cli ? 'command' : 'shadow'), { recursive: true, force: true });
    await settle();
    return timed(() => contender.capture());
  });
  row('First capture, `snapshots capture`', first.command!, 'ms', { [SHADOW]: first[SHADOW] });

  const [watching, sweeping] = [resident(tree, join(scratch, 'watching'), true), resident(tree, join(scratch, 'sweeping'), false)];
  const all = [watching, sweeping, cli, shadow, ...(tree.withGit ? [stash(tree)] : [])];
  for (const contender of all) await contender.capture();
  const peersOf = (result: Record<string, number>): Record<string, number | undefined> => ({ [SHADOW]: result[SHADOW], [STASH]: result[STASH] });

  const sizes = all.map(kilobytes);
  const capture = (contender: Contender): Promise<number> => settle().then(() => timed(() => contender.capture()));
  const edits = await interleave(all, rounds, capture, () => tree.edit(tree.pick(10)));
  row('Capture after 10 edits, resident', edits.resident!, 'ms', peersOf(edits));
  row('Capture after 10 edits, resident, watcher off', edits['no watcher']!, 'ms', peersOf(edits));
  row('Capture after 10 edits, `snapshots capture`', edits.command!, 'ms', peersOf(edits));
  const growth = Object.fromEntries(all.map((contender, i) => [contender.name, (kilobytes(contender) - sizes[i]!) / rounds]));
  row('Store growth for 10 edits', growth.resident!, 'KB', peersOf(growth));

  for (const count of [10, 1000]) {
    const restores = await interleave(all.filter(contender => contender !== sweeping), count === 10 ? rounds : 3, contender => timeRestore(tree, contender, count));
    row(`Restore of ${count} files, resident`, restores.resident!, 'ms', peersOf(restores));
    row(`Restore of ${count} files, \`snapshots restore\``, restores.command!, 'ms', peersOf(restores));
  }
  return edits[SHADOW]!;
}

async function timeRestore(tree: Tree, contender: Contender, count: number): Promise<number> {
  const paths = tree.pick(count);
  // Without git, a tree over the budget has only its newest files saved.
  if (!tree.withGit) tree.edit(paths);
  await settle();
  const [id, expected] = [await contender.capture(), tree.fingerprint(paths)];
  tree.edit(paths);
  await settle();
  const time = await timed(() => contender.restore(id));
  if (tree.fingerprint(paths) !== expected) throw new Error(`${contender.name} did not restore ${count} files exactly`);
  return time;
}
