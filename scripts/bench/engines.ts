import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { snapshots } from './commands.js';
import { timeColdRewrite, timeRewrite } from './floors.js';
import { interleave, row, settle, timed } from './measure.js';
import { git, type Tree } from './tree.js';

export interface Contender {
  name: string;
  /** Where its snapshots lie. */
  store: string[];
  capture(): Promise<string> | string;
  /** Saves the present state first, as a restore that can be undone must. */
  restore: (id: string) => unknown;
  /** What the TUI does while the command is typed, and the restore that follows that. */
  sweepAhead?: () => unknown;
  restoreAhead?: (id: string) => unknown;
  close?(): void;
}

const [SHADOW, STASH] = ['shadow git', 'git stash create'];

export function shadowGit({ root }: Pick<Tree, 'root'>, folder: string): Contender {
  const run = (...args: string[]): string => git(root, args, { GIT_DIR: folder, GIT_WORK_TREE: root });
  const capture = (): string => {
    if (!fs.existsSync(folder)) run('init', '-q');
    run('add', '-A');
    return run('write-tree');
  };
  return {
    name: SHADOW,
    store: [join(folder, 'objects')],
    capture,
    restore: id => [capture(), run('read-tree', '--reset', '-u', id)],
  };
}

/** In a copy of the repository, so that it disturbs no other contender's view of the index. */
function stash({ root }: Tree, folder: string): Contender {
  execFileSync('cp', ['-a', join(root, '.git'), folder]);
  const run = (...args: string[]): string => git(root, args, { GIT_DIR: folder, GIT_WORK_TREE: root });
  const capture = (): string => {
    try {
      return run('stash', 'create') || 'HEAD';
    } catch (error) {
      // It exits with 1 where files were touched but none differs.
      if ((error as { status?: number }).status === 1) return 'HEAD';
      throw error;
    }
  };
  return {
    name: STASH,
    store: [join(folder, 'objects')],
    capture,
    restore: id => [capture(), run('reset', '-q', '--hard', id)],
  };
}

const storeOf = (home: string): string[] => [join(home, 'file_snapshots/codexr/projects')];

export function resident({ root }: Pick<Tree, 'root'>, codexHome: string, watch: boolean): Contender {
  const child = fork(new URL('resident.ts', import.meta.url), [root, codexHome, watch ? 'watch' : 'sweep']);
  const ask = async (request: object): Promise<string> => {
    child.send(request);
    return String((await once(child, 'message'))[0]);
  };
  child.on('exit', code => code && process.exit(code));
  return {
    name: watch ? 'resident' : 'no watcher',
    store: storeOf(codexHome),
    capture: () => ask({}),
    restore: id => ask({ restore: id }),
    sweepAhead: () => ask({ warm: true }),
    restoreAhead: id => ask({ restore: id, sweptWithin: 60_000 }),
    close: () => child.disconnect(),
  };
}

export function command({ root }: Pick<Tree, 'root'>, home: string): Contender {
  const run = (...args: string[]): string => snapshots(root, home, args);
  return {
    name: 'command',
    store: storeOf(home),
    capture: () => (JSON.parse(run('capture', '--json')) as { id: string }).id,
    restore: id => run('restore', id, '--yes'),
  };
}

const kilobytes = ({ store }: Contender): number =>
  parseInt(
    execFileSync('du', ['-skc', '--exclude=cache', ...store], { encoding: 'utf8' })
      .trim()
      .split('\n')
      .at(-1)!,
    10,
  );

/** Prints the engine's rows, and gives shadow git's time for a capture after 10 edits. */
export async function benchEngines(tree: Tree, scratch: string, rounds: number): Promise<number> {
  const [shadow, cli] = [shadowGit(tree, join(scratch, 'shadow')), command(tree, join(scratch, 'command'))];
  const first = await interleave([shadow, cli], 3, async contender => {
    fs.rmSync(join(scratch, contender === cli ? 'command' : 'shadow'), { recursive: true, force: true });
    await settle();
    return timed(() => contender.capture());
  });
  row('First capture, `snapshots capture`', first.command!, 'ms', { [SHADOW]: first[SHADOW] });

  const [watching, sweeping] = [
    resident(tree, join(scratch, 'watching'), true),
    resident(tree, join(scratch, 'sweeping'), false),
  ];
  const all = [watching, sweeping, cli, shadow, ...(tree.withGit ? [stash(tree, join(scratch, 'stash'))] : [])];
  for (const contender of all) await contender.capture();
  const peersOf = (result: Record<string, number>): Record<string, number | undefined> => ({
    [SHADOW]: result[SHADOW],
    [STASH]: result[STASH],
  });

  const sizes = all.map(kilobytes);
  const capture = (contender: Contender): Promise<number> => settle().then(() => timed(() => contender.capture()));
  const edits = await interleave(all, rounds, capture, () => tree.edit(tree.pick(10)));
  row('Capture after 10 edits, resident', edits.resident!, 'ms', peersOf(edits));
  row('Capture after 10 edits, resident, watcher off', edits['no watcher']!, 'ms', peersOf(edits));
  row('Capture after 10 edits, `snapshots capture`', edits.command!, 'ms', peersOf(edits));
  const growth = Object.fromEntries(
    all.map((contender, i) => [contender.name, (kilobytes(contender) - sizes[i]!) / rounds]),
  );
  row('Store growth for 10 edits', growth.resident!, 'KB', peersOf(growth));

  for (const count of [10, 1000]) {
    const restores = await interleave(
      all.filter(contender => contender !== sweeping),
      count === 10 ? rounds : 3,
      contender => timeRestore(tree, contender, count),
    );
    row(`Restore of ${count} files, resident`, restores.resident!, 'ms', peersOf(restores));
    row(`Restore of ${count} files, \`snapshots restore\``, restores.command!, 'ms', peersOf(restores));
    const ahead = await interleave([watching, shadow], count === 10 ? rounds : 3, contender =>
      timeRestore(tree, contender, count, true),
    );
    row(`Restore of ${count} files, resident, after a turn`, ahead.resident!, 'ms', peersOf(ahead));
  }
  const list = tree.listIn(scratch);
  const floors = await interleave([{ name: 'warm' }, { name: 'cold' }], 3, ({ name }) =>
    name === 'warm' ? timeRewrite(tree.pick(1000)) : timeColdRewrite(tree.pick(1000), list),
  );
  row('Floor: read, write, sync and rename 1000 files', floors.warm!, 'ms');
  row('Floor: start Node, stat every file, and the same', floors.cold!, 'ms');
  for (const contender of all) contender.close?.();
  return edits[SHADOW]!;
}

/** `afterTurn`: both have captured the edits already, as at a turn's end. */
async function timeRestore(tree: Tree, contender: Contender, count: number, afterTurn = false): Promise<number> {
  const paths = tree.pick(count);
  await settle();
  const [id, expected] = [await contender.capture(), tree.fingerprint(paths)];
  tree.edit(paths);
  await settle();
  if (afterTurn) await Promise.resolve(contender.capture()).then(contender.sweepAhead).then(settle);
  const time = await timed(() => ((afterTurn && contender.restoreAhead) || contender.restore)(id));
  if (tree.fingerprint(paths) !== expected) throw new Error(`${contender.name} did not restore ${count} files exactly`);
  return time;
}
