import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codexrBin } from '../offline/codex-home.js';
import { isUsable, World } from '../offline/world.js';
import { recordTurns, snapshots } from './commands.js';
import { interleave, row, settle, timed } from './measure.js';
import { generateTree, type Tree } from './tree.js';
import { afterKey, peakMegabytes, type } from './tui.js';

const NEIGHBOURS = 30;
const SMALL_FILES = 200;
// Node reports its own peak as it ends, in KB. `maxRSS` would give that of the process which started it.
const REPORT_PEAK = `data:text/javascript,${encodeURIComponent(`import fs from 'node:fs';
  process.on('exit', () => console.log(/VmHWM:\\s+(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]))`)}`;

/** A small project alone in its CODEX_HOME, and the same beside thirty others, one of which is `tree`. */
export async function benchNeighbours(tree: Tree, scratch: string, rounds: number): Promise<void> {
  let turn = 0;
  const script = (): ({ shell: string } | { say: string })[] => [
    { shell: 'echo more >> notes' },
    { say: `Finished ${turn}.` },
  ];
  const [alone, crowded] = [await World.create({ script }), await World.create({ script })];
  const worlds = [
    { name: 'alone', world: alone },
    { name: 'crowded', world: crowded },
  ];
  const report = (what: string, unit: string, results: Record<string, number>): void =>
    row(`Beside ${NEIGHBOURS} projects: ${what}`, results.crowded!, unit, { alone: results.alone });
  try {
    snapshots(tree.root, crowded.home, ['capture']);
    for (let i = 1; i < NEIGHBOURS; i++) {
      const root = join(scratch, `neighbour-${i}`);
      generateTree(root, SMALL_FILES);
      const { engine, turn } = recordTurns(root, crowded.home);
      for (let j = 0; j < 20; j++) await turn(() => generateTree(join(root, `turn-${j}`), 2));
      await engine.close();
    }
    for (const { world } of worlds) {
      generateTree(world.workspace, SMALL_FILES);
      snapshots(world.workspace, world.home, ['capture']);
    }
    const launch = async ({ world }: { world: World }): Promise<number> => {
      await settle();
      const [start, terminal] = [performance.now(), world.open(codexrBin, [])];
      const time = (await terminal.moment(() => isUsable(terminal))) - start;
      await terminal.close();
      return time;
    };
    report('launch', 'ms', await interleave(worlds, rounds, launch));

    const sessions = await Promise.all(
      worlds.map(async ({ name, world }) => ({ name, terminal: await world.launch() })),
    );
    const turns = await interleave(sessions, rounds * 2, async ({ terminal }) => {
      turn++;
      await type(terminal, 'go');
      const time = await afterKey(terminal, '\r', () => terminal.text.includes(`Finished ${turn}.`));
      return sleep(300, time);
    });
    report('a turn', 'ms', turns);
    report(
      'peak memory',
      'MB',
      await interleave(sessions, 1, ({ terminal }) => Promise.resolve(peakMegabytes(terminal.child.pid))),
    );
    report(
      '`list`',
      'ms',
      await interleave(worlds, rounds * 2, ({ world }) =>
        timed(() => snapshots(world.workspace, world.home, ['list'])),
      ),
    );
    report(
      'peak memory of `list`',
      'MB',
      await interleave(worlds, 3, ({ world }) => Promise.resolve(peakOfList(world))),
    );
  } finally {
    await Promise.all([alone.close(), crowded.close()]);
  }
}

function peakOfList({ workspace: cwd, env }: World): number {
  const output = execFileSync(process.execPath, ['--import', REPORT_PEAK, codexrBin, 'snapshots', 'list'], {
    cwd,
    env,
    encoding: 'utf8',
  });
  return Number(output.trim().split('\n').at(-1)) / 1024;
}
