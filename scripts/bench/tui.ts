import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codexBin, codexrBin } from '../offline/codex-home.js';
import type { Terminal } from '../offline/terminal.js';
import { isUsable, World } from '../offline/world.js';
import { format, interleave, median, quantile, row, settle } from './measure.js';
import type { Tree } from './tree.js';

const PROGRAMS = [
  { name: 'codexr', program: codexrBin },
  { name: 'plain', program: codexBin },
];
// About the quickest that a hosted model begins to answer.
const THINKING_MS = 400;
const [KEYS, KEY_PAUSE_MS] = [400, 50];
// V8 tidies its heap once, about eight seconds after the last work.
const [UNTIL_IDLE_MS, IDLE_MS] = [15_000, 5000];

/** From the key to the output that makes `shown` true. */
export async function afterKey(terminal: Terminal, key: string, shown: () => unknown): Promise<number> {
  const [moment, start] = [terminal.moment(shown), performance.now()];
  terminal.press(key);
  return (await moment) - start;
}

/** At a quick typist's pace, then a breath before Enter. */
export async function type(terminal: Terminal, text: string): Promise<void> {
  await terminal.until(() => terminal.draft === '');
  for (const character of text) {
    terminal.press(character);
    await sleep(60);
  }
  await sleep(150);
}

export async function benchTui(tree: Tree, rounds: number, shadowCapture: number | undefined): Promise<void> {
  let [thinking, answering, turn, toEdit] = [0, 0, 0, [] as string[]];
  const script = (): { shell: string; until(): Promise<void> }[] => [
    { shell: `sed -i '$a edited' ${toEdit.map(path => `'${path}'`).join(' ')}`, until: () => sleep(thinking) },
  ];
  tree.refreshIndex();
  const world = await World.create({
    workspace: tree.root,
    script: () => [...script(), { say: `Finished ${turn}.`, until: async () => answering && sleep(answering) }],
  });
  try {
    const first = await world.launch();
    await first.until(() => isSaved(world));
    row('Peak memory, first capture', peakMegabytes(first.child.pid), 'MB');
    await first.close();
    const launches = await interleave(PROGRAMS, rounds, async ({ program }) => {
      await settle();
      const [start, terminal] = [performance.now(), world.open(program, [])];
      const time = (await terminal.moment(() => isUsable(terminal))) - start;
      await terminal.close();
      return time;
    });
    row('Launch to a usable composer', launches.codexr!, 'ms', { 'plain Codex': launches.plain });

    const sessions = await Promise.all(
      PROGRAMS.map(async ({ name, program }) => ({ name, terminal: await world.launch([], { program }) })),
    );
    const ours = sessions[0]!.terminal;
    const contents = (): string => toEdit.map(path => fs.readFileSync(path, 'latin1')).join('\0');
    let beforeTurn = '';
    const oneTurn = async ({ terminal }: { terminal: Terminal }): Promise<number> => {
      [turn, toEdit] = [turn + 1, tree.pick(10)];
      beforeTurn = contents();
      await type(terminal, 'go');
      await settle();
      const time = await afterKey(terminal, '\r', () => terminal.text.includes(`Finished ${turn}.`));
      await sleep(600);
      return time;
    };
    await interleave(sessions, 1, oneTurn);
    for (thinking of [THINKING_MS, 0]) {
      const turns = await interleave(sessions, rounds * 2, oneTurn);
      row(`Wait added to a one-tool turn, model takes ${thinking} ms`, turns.codexr! - turns.plain!, 'ms', {
        "shadow git's capture": shadowCapture,
      });
    }

    const rewinds: number[] = [];
    for (let round = 0; round < rounds; round++) {
      await oneTurn(sessions[0]!);
      if (contents() === beforeTurn) throw new Error('The turn changed nothing');
      await type(ours, '/rewind 1');
      // By the rules around it: half-drawn history can pass for a draft.
      rewinds.push(await afterKey(ours, '\r', () => ours.text.includes('─\n› go\n─')));
      if (contents() !== beforeTurn) throw new Error(`/rewind did not restore:\n${ours.text}`);
      await ours.clear();
    }
    row('`/rewind 1`, Enter to the prompt in the composer', median(rewinds), 'ms', {
      "plain Codex's launch": launches.plain,
    });

    await sleep(UNTIL_IDLE_MS);
    const before = cpuMs(ours.child.pid);
    await sleep(IDLE_MS);
    row('Idle CPU', ((cpuMs(ours.child.pid) - before) / IDLE_MS) * 100, '%');
    row('Peak memory, turns and rewinds', peakMegabytes(ours.child.pid), 'MB');

    await Promise.all(sessions.map(({ terminal }) => terminal.close()));
    thinking = THINKING_MS;
    for (answering of [0, THINKING_MS]) {
      const execs = await interleave(PROGRAMS, rounds * 2, async ({ program }) => {
        toEdit = tree.pick(10);
        await settle();
        const start = performance.now();
        await world.run(['exec', '--skip-git-repo-check', 'go'], { program });
        return performance.now() - start;
      });
      const what = `\`exec\` of a one-tool turn, model takes ${thinking} + ${answering} ms`;
      row(what, execs.codexr!, 'ms', { 'plain Codex': execs.plain });
    }
  } finally {
    await world.close();
  }
}

/**
 * Typing begins at once, so with an empty store the first keys meet the first capture. It is repeated until there are
 * enough of those.
 */
export async function benchEcho(tree: Tree): Promise<void> {
  const world = await World.create({ workspace: tree.root });
  const store = join(world.home, 'file_snapshots');
  const samples = {
    during: [] as number[],
    after: [] as number[],
    plainDuring: [] as number[],
    plainAfter: [] as number[],
  };
  const keys = async (terminal: Terminal, into: number[], goOn: () => boolean): Promise<void> => {
    while (goOn()) {
      const erase = terminal.draft !== '';
      into.push(await afterKey(terminal, erase ? '\x7f' : 'x', () => terminal.draft === (erase ? '' : 'x')));
      await sleep(KEY_PAUSE_MS);
    }
  };
  while (samples.during.length < KEYS) {
    fs.rmSync(store, { recursive: true, force: true });
    const [ours, until] = [await world.launch(), samples.after.length + (samples.after.length === 0 ? KEYS : 0)];
    await keys(ours, samples.during, () => !isSaved(world));
    await keys(ours, samples.after, () => samples.after.length < until);
    await ours.close();
    const plain = await world.launch([], { program: codexBin });
    await keys(plain, samples.plainDuring, () => samples.plainDuring.length < samples.during.length);
    await keys(plain, samples.plainAfter, () => samples.plainAfter.length < samples.after.length);
    await plain.close();
  }
  await world.close();
  for (const [when, ours, plain] of [
    ['', samples.after, samples.plainAfter],
    [', during a first capture', samples.during, samples.plainDuring],
  ] as const) {
    row(`Key echo added at p99${when}`, quantile(ours, 0.99) - quantile(plain, 0.99), 'ms');
    console.log(
      `  (plain Codex: p99 ${format(quantile(plain, 0.99))} ms; added at the median: ${format(median(ours) - median(plain))} ms)`,
    );
  }
}

function cpuMs(pid: number): number {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** The cache is written once the bulk is saved too. */
export const isSaved = (world: World): boolean =>
  world
    .projects()
    .some(
      project =>
        fs.existsSync(join(project, 'cache')) &&
        fs.readdirSync(join(project, 'cache')).some(name => !name.endsWith('.tmp')),
    );

export const peakMegabytes = (pid: number): number =>
  parseInt(/VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))![1]!, 10) / 1024;
