import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { codexrBin } from '../../scripts/offline/codex-home.ts';
import { Service } from '../../src/session/service.ts';
import { toBytePath, toText } from '../../src/base/paths.ts';
import { verify } from '../../src/store/verify.ts';
import { filesIn, scratchFolder } from './files.js';

/** A workspace, a CODEX_HOME and a resident engine. `turn` records a shell script as the agent's work. */
export function setUp({ workspace = 'project', codexHome = 'home', scratch = scratchFolder(), ...options } = {}) {
  const [root, home] = [join(scratch, workspace), join(scratch, codexHome)];
  fs.mkdirSync(root, { recursive: true });
  const files = filesIn(root);
  const recoveries = [];
  const open = (more = {}) => {
    const engine = new Service(
      {
        codexHome: home,
        home: join(scratch, 'user'),
        trackHidden: false,
        env: process.env,
        watch: true,
        ...options,
        ...more,
      },
      { recovered: recovery => recoveries.push(recovery) },
    );
    onTestFinished(() => engine.close());
    return engine;
  };
  const roots = [toBytePath(root)];
  let turns = 0;
  const bench = {
    scratch,
    home,
    files,
    roots,
    open,
    recoveries,
    store: join(home, 'file_snapshots/codexr'),
    engine: open(),
    async restart(more) {
      await bench.engine.close();
      bench.engine = open(more);
    },
    capture: async ({ sweep } = {}) =>
      (await bench.engine.capture({ roots }, { kind: 'manual' }, { sweep })).snapshot.id,
    async record(kind, turn, { thread = 'A', named, engine = bench.engine } = {}) {
      const fields = { kind, turn, thread, named: named?.map(name => toBytePath(files.path(name))) };
      return (await engine.capture({ roots, conversation: { thread } }, fields, { sweep: kind !== 'step' })).snapshot
        .id;
    },
    async turn(work, details = {}) {
      const turn = `turn-${++turns}`;
      const id = await bench.record('turn', turn, { ...details, named: undefined });
      await bench.record('step', turn, details);
      await (typeof work === 'string' ? files.sh(work) : work());
      await bench.record('end', turn, { ...details, named: undefined });
      return id;
    },
    /** Gives what happened to each path that is worth a word. */
    restore: async (snapshot, choices) => describe(root, await bench.engine.restore({ snapshot, ...choices })),
    async redo() {
      const [latest] = await bench.engine.redoStack('files');
      return describe(root, await bench.engine.restore({ snapshot: latest.safety, redo: true }, { undoes: latest.id }));
    },
    async expectWhole() {
      expect(await verify(open().store)).toMatchObject({ broken: [], damagedLog: [] });
    },
    entry(id, name) {
      const { store } = bench.engine;
      return store.read(() => store.trees.lookup(store.snapshots.get(id).tree, toBytePath(files.path(name))));
    },
    cli: (...args) => runCli(args, { cwd: root, home }),
  };
  return bench;
}

function describe(root, { paths }) {
  const word = planned =>
    planned.action === 'gap'
      ? `gap: ${planned.obstacle}`
      : planned.action + (planned.author && planned.author !== 'turns' ? `: ${planned.author}` : '');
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
