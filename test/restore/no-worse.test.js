// A default rewind never leaves the user with less, and names whatever it cannot bring back. Every piece of content
// is a line of its own here, so that it can be followed on disk with no help from the store.
import fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { setUp } from '../support/engine.js';
import { stateOf } from '../support/files.js';

const { CODEXR_TEST_SEED: SEED = 1, CODEXR_TEST_RUNS: RUNS = 40 } = process.env;
const LIMITS = { bulkBytes: 1000, bytes: 4000, callBytes: 4000 };
const PADDING = { small: 0, bulk: 1500, unsaved: 5000 };
// File times come from a coarse clock, and nobody acts twice within one of its ticks.
const TICK_MS = 15;

const folder = fc.constantFrom('d', 'e', 'd/s', 'e/s');
const file = fc.constantFrom('a', 'b', '.env', 'd/a', 'd/b', 'd/s/a', 'e/a', 'e/s');
// A number picks one of the files or folders that exist by then.
const existing = fc.nat(9);
const size = fc.constantFrom('small', 'small', 'bulk', 'unsaved');
const write = fc.tuple(fc.constant('write'), file, size);
const edits = [
  write,
  fc.tuple(fc.constant('append'), fc.oneof(existing, file)),
  fc.tuple(fc.constant('delete'), existing),
  fc.tuple(fc.constant('move'), existing, file),
  fc.tuple(fc.constant('move'), fc.oneof(existing, folder), folder),
];
const agentAction = fc.oneof(
  ...edits,
  fc.tuple(fc.constant('move'), fc.constantFrom('../in/a', '../in/big'), file),
  fc.tuple(fc.constant('move'), fc.constant('../in/folder'), folder),
  fc.tuple(fc.constant('move'), existing, fc.constantFrom('../out/1', '../out/2')),
  fc.tuple(
    fc.constant('shell'),
    fc.constantFrom(
      'git add -A',
      'git add -A; git commit -qm work',
      'git reset -q --hard',
      'git clean -qfdx',
      'git stash -qu',
      'git checkout -qb idea',
      'rm -rf .git',
    ),
  ),
);
const userActions = fc.array(fc.oneof(...edits), { maxLength: 2 });
const step = fc.record({ user: userActions, agent: fc.array(agentAction, { minLength: 1, maxLength: 3 }) });
const story = fc.record({
  tracked: fc.option(fc.array(write, { maxLength: 3 }), { freq: 2 }),
  seed: fc.array(write, { minLength: 2, maxLength: 7 }),
  turns: fc.array(fc.array(step, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 2 }),
  afterwards: userActions,
  restarts: fc.boolean(),
  // A rewind and its redo after each turn give every file a new inode, and must change nothing else.
  hesitates: fc.boolean(),
});

/** Plays actions on a real disk, and keeps track of the lines that must not be lost. */
class Disk {
  precious = new Set();
  /** Each line's places in the workspace, at the moments when codexr could have seen it there. */
  places = new Map();
  touchedByUser = new Set();
  #lines = 0;

  constructor(files) {
    this.files = files;
  }

  /** All files and folders, by their names from the workspace. */
  state() {
    const under = top => Object.entries(stateOf(this.files.path(top))).map(([name, is]) => [join(top, name), is]);
    return Object.fromEntries(['.', '../in', '../out'].flatMap(under));
  }

  /** [line, name] for all that is on disk. */
  lines() {
    return Object.entries(this.state())
      .filter(([name, is]) => is.startsWith('file') && !isInGit(name))
      .flatMap(([name]) => (this.files.read(name).match(/^line \d+$/gm) ?? []).map(line => [line, name]));
  }

  async play(actions, author) {
    const [state, lines] = [this.state(), this.lines()];
    for (const [line, name] of lines)
      if (!name.startsWith('../')) this.places.set(line, [...(this.places.get(line) ?? []), name]);
    for (const [action, first, ...rest] of actions) this.#attempt(() => this[action](this.#pick(first), ...rest));
    if (author === 'agent') return sleep(TICK_MS);
    const [old, fresh] = [lines, this.lines()].map(all => new Set(all.map(([line]) => line)));
    for (const line of fresh) if (!old.has(line)) this.precious.add(line);
    for (const line of old) if (!fresh.has(line)) this.precious.delete(line);
    for (const name of differing(state, this.state())) this.touchedByUser.add(name);
    return sleep(TICK_MS);
  }

  write(name, size) {
    this.files.write({ [name]: `line ${++this.#lines}\n${'-'.repeat(PADDING[size])}\n` });
  }

  append(name) {
    fs.appendFileSync(this.files.path(name), `line ${++this.#lines}\n`);
  }

  delete(name) {
    fs.rmSync(this.files.path(name), { recursive: true });
  }

  move(from, to) {
    if (!fs.existsSync(this.files.path(from))) return;
    fs.mkdirSync(dirname(this.files.path(to)), { recursive: true });
    fs.renameSync(this.files.path(from), this.files.path(to));
  }

  shell(script) {
    if (fs.existsSync(this.files.path('.git'))) this.files.sh(script);
  }

  #pick(word) {
    if (typeof word === 'string') return word;
    const names = Object.keys(this.files.state()).filter(name => !isInGit(name));
    return names.sort()[word % names.length] ?? 'a';
  }

  /** An action that does not fit the state fails, as it would for an agent. */
  #attempt(action) {
    try {
      action();
    } catch (error) {
      if (!error.syscall && !error.status) throw error;
    }
  }
}

const isInGit = name => /^\.git(\/|$)/.test(name);
const isRelated = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
const differing = (a, b) => Object.keys({ ...a, ...b }).filter(name => a[name] !== b[name]);

async function check({ tracked, seed, turns, afterwards, restarts, hesitates }) {
  const bench = setUp({ limits: LIMITS });
  const { files } = bench;
  const disk = new Disk(files);
  files.sh('mkdir ../in ../out');
  if (tracked) {
    await disk.play(tracked, 'user');
    files.sh('git init -q --template= -b main; git add -A; git commit -qm one --allow-empty');
  }
  const inbox = ['a', 'big', 'folder/a', 'folder/big'];
  const outside = inbox.map(name => ['write', `../in/${name}`, name.endsWith('big') ? 'unsaved' : 'small']);
  await disk.play([...seed, ...outside], 'user');
  disk.touchedByUser.clear();

  const earlier = disk.state();
  const prompts = [];
  for (const [turn, steps] of turns.entries()) {
    prompts.push(await bench.record('turn', `turn-${turn}`, { next: 'user' }));
    for (const { user, agent } of steps) {
      await disk.play(user, 'user');
      await bench.record('step', `turn-${turn}`);
      await disk.play(agent, 'agent');
      await bench.record('pause', `turn-${turn}`);
    }
    await bench.record('end', `turn-${turn}`);
    if (hesitates && (await bench.engine.apply(await bench.plan(prompts.at(-1)))).safety) await bench.redo();
    await sleep(TICK_MS);
  }
  await disk.play(afterwards, 'user');
  if (restarts) await bench.restart();

  const [later, had] = [disk.state(), new Set(disk.lines().map(([line]) => line))];
  const plan = await bench.plan(prompts[0]);
  const { paths, safety } = await bench.engine.apply(plan);
  const nameOf = ({ path }) => relative(files.root, path);
  const told = JSON.stringify(paths.map(one => [nameOf(one), one.action, one.obstacle ?? one.why]));
  const isAmong = (some, name) => some.some(other => isRelated(name, other));
  const left = paths.filter(({ action, why }) => action === 'gap' || why !== undefined);
  const named = left.filter(({ why }) => why !== 'outside').map(nameOf);
  expect(paths, 'what was planned is what was done').toEqual(plan.paths);

  const has = new Set(disk.lines().map(([line]) => line));
  const missing = [...disk.precious].filter(line => !has.has(line));
  const isNamed = line => disk.places.get(line)?.some(name => isAmong(named, name)) ?? true;
  const unexcused = missing.filter(line => had.has(line) || !isNamed(line));
  expect(
    unexcused.map(line => `${line} of ${disk.places.get(line)}: ${had.has(line) ? 'removed' : 'lost in silence'}`),
    told,
  ).toEqual([]);

  const moved = paths.flatMap(one => (one.from ? [nameOf(one), relative(files.root, one.from)] : []));
  const excused = [...named, ...moved, ...disk.touchedByUser, '.git', '..'];
  const notBack = differing(earlier, disk.state()).filter(name => !isAmong(excused, name));
  expect(notBack, `neither back nor named in ${told}`).toEqual([]);
  if (tracked && !named.some(isInGit)) files.sh('git fsck --no-dangling; git log; git status');

  if (safety) await bench.redo();
  const changed = differing(later, disk.state()).filter(name => !isInGit(name) || name === '.git');
  expect(changed, `after a redo of ${told}`).toEqual([]);
  await bench.engine.close();
}

test('a default rewind loses nothing, names what it cannot bring back, and is redone exactly', async () => {
  await fc.assert(fc.property(story, check), { seed: Number(SEED), numRuns: Number(RUNS) });
}, 600_000);
