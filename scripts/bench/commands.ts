import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { disk } from '../../src/base/disk.js';
import { toBytePath } from '../../src/base/paths.js';
import type { Place } from '../../src/engine/api.js';
import { createEngine, type Engine } from '../../src/engine/engine.js';
import { codexrBin } from '../offline/codex-home.js';
import { STAT_ALL } from './floors.js';
import { interleave, row, settle, timed } from './measure.js';
import type { Tree } from './tree.js';

export const snapshots = (cwd: string, home: string, args: string[]): string =>
  execFileSync(codexrBin, ['snapshots', ...args], {
    cwd,
    env: { ...process.env, CODEX_HOME: home },
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });

/** An engine in this process, and a way to record `work` as one turn's only tool. That gives the turn's snapshot. */
export function recordTurns(
  root: string,
  codexHome: string,
): { engine: Engine; place: Place; turn: (work: () => void) => Promise<string> } {
  const engine = createEngine({ codexHome, home: codexHome, trackHidden: true, env: process.env, watch: true });
  const place = { roots: [toBytePath(root)], conversation: { thread: 'bench' } };
  let turns = 0;
  const turn = async (work: () => void): Promise<string> => {
    const moment = { turn: `turn-${++turns}`, thread: 'bench' };
    const { id } = await engine.capture(place, { ...moment, kind: 'turn', label: 'a prompt' }, { sweep: false });
    await engine.capture(place, { ...moment, kind: 'step' }, { sweep: false, bulk: true });
    work();
    await engine.capture(place, { ...moment, kind: 'end' }, { sweep: false });
    return id;
  };
  return { engine, place, turn };
}

/** The commands that start cold, against what no Node program can go below; and the syncs that a user waits for. */
export async function benchCommands(tree: Tree, scratch: string, rounds: number): Promise<void> {
  const [home, list] = [join(scratch, 'commands'), tree.listIn(scratch)];
  const { engine, place, turn } = recordTurns(tree.root, home);
  let last = '';
  for (let i = 0; i < 20; i++) last = await turn(() => tree.edit(tree.pick(10)));

  tree.edit(tree.pick(10));
  const beforeTool = await countSyncs(async () => {
    const { id } = await engine.capture(place, { kind: 'draft', thread: 'bench' }, { sweep: false });
    await engine.amend(id, { turn: 'counted' });
    await engine.capture(place, { kind: 'step', turn: 'counted', thread: 'bench' }, { sweep: false, bulk: true });
  });
  await engine.capture(place, { kind: 'end', turn: 'counted', thread: 'bench' });
  const snapshot = await turn(() => tree.edit(tree.pick(1000)));
  await settle();
  const inRestore = await countSyncs(async () =>
    engine.apply(await engine.plan(place, { goal: { kind: 'rewind', snapshot } })),
  );
  await engine.warm(place);
  await engine.close();
  row('Syncs that a one-tool turn waits for', beforeTool, '');
  row('Syncs in a restore of 1000 files', inRestore, '');

  const node = (...args: string[]): unknown => execFileSync(process.execPath, args);
  const contenders = [
    { name: 'bare', run: () => node('-e', '0') },
    { name: 'print', run: () => node('-e', "require('zlib'); process.stdout.write('a line')") },
    { name: 'floor', run: () => node('-e', STAT_ALL, list) },
    ...[['capture'], ['list'], ['show', last], ['status']].map(args => ({
      name: args[0]!,
      run: () => snapshots(tree.root, home, args),
    })),
  ];
  const times = await interleave(
    contenders,
    rounds,
    ({ run }) => settle().then(() => timed(run)),
    () => tree.edit(tree.pick(10)),
  );
  row('`snapshots capture` after 10 edits', times.capture!, 'ms', {
    'starting Node and a stat of each file': times.floor,
  });
  for (const name of ['list', 'show', 'status'])
    row(`\`snapshots ${name}\``, times[name]!, 'ms', {
      'starting Node': times.bare,
      'and loading zlib and printing': times.print,
    });
}

async function countSyncs(task: () => Promise<unknown>): Promise<number> {
  const real = { ...disk };
  let syncs = 0;
  disk.sync = fd => (syncs++, real.sync(fd));
  disk.syncData = fd => (syncs++, real.syncData(fd));
  disk.syncVolume = folder => (syncs++, real.syncVolume(folder));
  await task().finally(() => Object.assign(disk, real));
  return syncs;
}
