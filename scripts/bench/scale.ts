import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { threadOfPath } from '../../src/codex/rollout-files.js';
import { toBytePath } from '../../src/base/paths.js';
import { createEngine } from '../../src/engine/engine.js';
import { World } from '../offline/world.js';
import { median, row, timed } from './measure.js';
import type { Tree } from './tree.js';
import { afterKey, type } from './tui.js';

const ROUNDS = 5;
const BYTES_A_TURN = 100_000;

/** Times what grows with history, at one size and at ten times that. */
export async function benchScale(tree: Tree): Promise<void> {
  const [small, large] = [await measure(tree, 100), await measure(tree, 1000)];
  console.log('With 1,000 turns, a 100 MB rollout and 5,000 other conversations:');
  for (const [what, time] of Object.entries(large)) row(`  ${what}`, time, 'ms', { 'at a tenth': small[what] });
}

async function measure(tree: Tree, turns: number): Promise<Record<string, number>> {
  const world = await World.create({ workspace: tree.root });
  try {
    const { thread, snapshot } = await writeHistory(world, tree, turns);
    const repeat = async (task: () => Promise<number>): Promise<number> => {
      const samples: number[] = [];
      while (samples.length < ROUNDS) samples.push(await task());
      return median(samples);
    };
    const command = (...args: string[]): Promise<number> =>
      repeat(() =>
        timed(async () => {
          const { code, stderr } = await world.run(['snapshots', ...args]);
          if (code !== 0) throw new Error(stderr);
        }),
      );
    const terminal = await world.launch(['resume', thread]);
    const opening = (text: string, shown: RegExp): Promise<number> =>
      repeat(async () => {
        await type(terminal, text);
        const time = await afterKey(terminal, '\r', () => shown.test(terminal.text));
        terminal.press('\x1b');
        await sleep(200);
        return time;
      });
    const times = {
      'Picker, with counts and preview': await opening('/rewind', /10 files \+\d[^]*10 files to restore/),
      '`/changes`, with counts and a diff': await opening('/changes', /file 1 of 10[^]*\+1[^]*change 1 of/),
      '`/changes` of the first prompt': await opening(`/changes ${turns}`, /file 1 of 10[^]*\+1[^]*change 1 of/),
      '`/status`': await opening('/status', /File snapshots/),
      '`snapshots list`': await command('list'),
      '`snapshots show` of the last turn': await command('show', snapshot),
      '`snapshots diff` of the last turn': await command('diff', snapshot),
      '`snapshots status`': await command('status'),
    };
    await terminal.enter('/rewind 1');
    await terminal.see('Rewound');
    await terminal.clear();
    return { ...times, '`/branches`, with counts': await opening('/branches', /1 prompt · 10 files \+\d/) };
  } finally {
    await world.close();
  }
}

/**
 * One real turn, copied under new ids with a long reasoning item each, and real snapshots of 10 edits for every copy.
 */
async function writeHistory(world: World, tree: Tree, turns: number): Promise<{ thread: string; snapshot: string }> {
  await world.run(['exec', '--skip-git-repo-check', '--disable', 'file_snapshots', 'a prompt']);
  const rollout = world.rollouts()[0]!;
  const thread = threadOfPath(rollout)!;
  const lines = fs
    .readFileSync(rollout, 'utf8')
    .trim()
    .split('\n')
    .map(line => JSON.parse(line) as { type: string; ordinal: number; payload: { turn_id?: string } });
  const template = lines.filter(line => line.type === 'event_msg');
  const padding = {
    ...lines[0]!,
    type: 'response_item',
    payload: { type: 'reasoning', summary: [], encrypted_content: 'x'.repeat(BYTES_A_TURN) },
  };
  const engine = createEngine({
    codexHome: world.home,
    home: world.home,
    trackHidden: true,
    env: process.env,
    watch: true,
  });
  const take = async (kind: 'turn' | 'step' | 'end', turn: string): Promise<string> =>
    (
      await engine.capture(
        { roots: [toBytePath(tree.root)], conversation: { thread } },
        { kind, turn, thread, keptBy: thread, label: 'a prompt' },
        { sweep: false },
      )
    ).id;

  let [ordinal, snapshot] = [lines.at(-1)!.ordinal, ''];
  for (let i = 0; i < turns; i++) {
    const turn = randomUUID();
    const copies = template
      .toSpliced(1, 0, padding as (typeof template)[number])
      .map(line => JSON.stringify({ ...line, ordinal: ++ordinal }));
    fs.appendFileSync(rollout, `${copies.join('\n').replaceAll(template[0]!.payload.turn_id!, turn)}\n`);
    snapshot = await take('turn', turn);
    await take('step', turn);
    tree.edit(tree.pick(10));
    await take('end', turn);
  }
  await engine.close();
  for (let i = 0; i < turns * 5; i++) {
    const other = randomUUID();
    const path = join(
      world.home,
      `sessions/2026/${String(1 + (i % 12)).padStart(2, '0')}/${10 + (i % 19)}/rollout-2026-01-01T00-00-00-${other}.jsonl`,
    );
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, `${JSON.stringify(lines[0]).replaceAll(thread, other)}\n`);
  }
  return { thread, snapshot };
}
