import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { codexrBin } from '../../scripts/offline/codex-home.ts';
import { toBytePath, toText } from '../../src/base/paths.ts';
import { Core } from '../../src/engine/core.ts';
import { engineOf } from '../../src/engine/engine.ts';
import { keyOf } from '../../src/store/catalog.ts';
import { filesIn, scratchFolder } from './files.js';

/** A workspace, a CODEX_HOME and a resident engine. `turn` records a shell script as the agent's work. */
export function setUp({ workspace = 'project', codexHome = 'home', scratch = scratchFolder(), ...options } = {}) {
  const [root, home] = [join(scratch, workspace), join(scratch, codexHome)];
  fs.mkdirSync(root, { recursive: true });
  const files = filesIn(root);
  const recoveries = [];
  const open = (more = {}) => {
    const settings = { codexHome: home, home: join(scratch, 'user'), trackHidden: true, env: process.env, watch: true };
    const events = { recovered: recovery => recoveries.push(recovery), progress: more.progress };
    const core = new Core({ ...settings, ...options, ...more }, events, () => Promise.resolve(new Map()));
    const engine = Object.assign(engineOf(core), { core });
    onTestFinished(() => engine.close());
    return engine;
  };
  const roots = [toBytePath(root)];
  const place = { roots };
  let turns = 0;
  const bench = {
    scratch,
    home,
    files,
    roots,
    place,
    open,
    recoveries,
    storeRoot: join(home, 'file_snapshots/codexr'),
    /** The folder of this project's store. */
    get store() {
      return join(bench.storeRoot, 'projects', keyOf(bench.engine.core.projects.folderOf(roots[0])));
    },
    engine: open(),
    async restart(more) {
      await bench.engine.close();
      bench.engine = open(more);
    },
    capture: async ({ sweep } = {}) => (await bench.engine.captureByHand(place, undefined, sweep)).id,
    async record(kind, turn, { thread = 'A', named, engine = bench.engine, bulk = kind === 'step', ...more } = {}) {
      const moment = { kind, turn, thread, named: named?.map(name => toBytePath(files.path(name))), ...more };
      return (await engine.capture({ roots, conversation: { thread } }, moment, { sweep: kind !== 'step', bulk })).id;
    },
    async turn(work, { next, ...details } = {}) {
      const turn = `turn-${++turns}`;
      const id = await bench.record('turn', turn, { ...details, named: undefined, next: 'user' });
      await bench.record('step', turn, details);
      await (typeof work === 'string' ? files.sh(work) : work());
      await bench.record('end', turn, { ...details, named: undefined, next });
      return id;
    },
    plan: (snapshot, choices) => bench.engine.plan(place, { goal: { kind: 'rewind', snapshot }, ...choices }),
    /** Gives what happened to each path that is worth a word. */
    apply: async (plan, passage) => describe(root, await bench.engine.apply(await plan, passage)),
    restore: (snapshot, choices) => bench.apply(bench.plan(snapshot, choices)),
    undo: (snapshot, choices) => bench.restore(snapshot, { goal: { kind: 'undo', snapshot }, ...choices }),
    redoStack: () => bench.engine.redoStack(place, 'files'),
    async redo(choices) {
      const [{ id, git }] = await bench.redoStack();
      const request = { goal: { kind: 'redo', restore: id }, git, ...choices };
      return bench.apply(bench.engine.plan(place, request), { undoes: id });
    },
    async collect(engine = bench.engine) {
      for (const { project } of await engine.families()) await engine.collect(project);
    },
    async expectWhole() {
      for (const verdict of await open().verify())
        expect(verdict).toMatchObject({ broken: [], damagedLog: [], damagedJournals: [] });
    },
    /** Runs `task` in a transaction on this project, once the engine is idle. */
    inStore: task =>
      bench.engine.core.run(async () => {
        const project = await bench.engine.core.projects.of(place);
        return project.store.write(() => task(project));
      }),
    entry: (id, name) =>
      bench.inStore(({ store, ledger }) =>
        store.trees.lookup(ledger.snapshots.get(id).tree, toBytePath(files.path(name))),
      ),
    cli: (...args) => runCli(args, { cwd: root, home }),
  };
  return bench;
}

function describe(root, { paths }) {
  const word = ({ action, obstacle, why }) => [action, obstacle ?? why].filter(Boolean).join(': ');
  return Object.fromEntries(paths.map(planned => [toText(planned.path).replace(`${root}/`, ''), word(planned)]));
}

export function runCli(args, { cwd, home, env, prefix = [] }) {
  const [program, ...rest] = [...prefix, process.execPath, codexrBin, 'snapshots', ...args];
  return new Promise(resolve =>
    execFile(
      program,
      rest,
      { cwd, env: { PATH: process.env.PATH, CODEX_HOME: home, ...env }, maxBuffer: 1 << 28 },
      (error, stdout, stderr) =>
        resolve({
          code: error?.code ?? 0,
          stdout,
          stderr,
          json: args.includes('--json')
            ? stdout
                .split('\n')
                .filter(Boolean)
                .map(line => JSON.parse(line))
            : undefined,
        }),
    ),
  );
}

/** Runs `work` as a turn, and checks that a rewind gives the exact earlier state and a redo the exact later one. */
export async function expectRoundTrip(bench, work, details) {
  const before = bench.files.state();
  const id = await bench.turn(work, details);
  const after = bench.files.state();
  expect(after).not.toEqual(before);
  await bench.restore(id);
  expect(bench.files.state()).toEqual(before);
  await bench.redo();
  expect(bench.files.state()).toEqual(after);
}
