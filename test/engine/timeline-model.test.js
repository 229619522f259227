import fs from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { setUp } from '../support/engine.js';

// Turns write the even places of two shared files and make or delete a third. The user writes the odd places.
const SHARED = ['a.txt', 'b.txt'];
const PLACES = [0, 1, 2, 3, 4];
const CELLS = [...SHARED.flatMap(name => [0, 2, 4].map(place => `${name} ${place}`)), 'c.txt whole'];
const OPS = ['turn', 'turn', 'turn', 'edit', 'edit', 'undo', 'undo', 'rewind', 'rewind', 'rewind files', 'rewind talk'];
const step = fc.record({
  op: fc.constantFrom(...OPS, 'redo', 'redo', 'switch', 'switch', 'restart'),
  pick: fc.nat(),
  cells: fc.uniqueArray(fc.constantFrom(...CELLS), { minLength: 1, maxLength: 3 }),
});

function render(cells) {
  const textOf = name => PLACES.map(at => `${name} part ${at}\n${cells[`${name} ${at}`] ?? `start ${at}`}\n`).join('');
  return { ...Object.fromEntries(SHARED.map(name => [name, textOf(name)])), 'c.txt': cells['c.txt whole'] };
}

/** `now` with the change from `from` to `to` made in it, but for files where one place was changed both ways. */
function merged(now, from, to) {
  const changed = CELLS.filter(cell => from[cell] !== to[cell]);
  const fileOf = cell => cell.split(' ')[0];
  const clashes = changed.filter(cell => now[cell] !== from[cell] && now[cell] !== to[cell]).map(fileOf);
  const taken = changed.filter(cell => !clashes.includes(fileOf(cell)));
  return { ...now, ...Object.fromEntries(taken.map(cell => [cell, to[cell]])) };
}

async function run(steps) {
  const bench = setUp();
  const { files, roots } = bench;
  const users = {};
  const branches = [{ thread: 'branch-0', turns: [], moves: [] }];
  let [agents, current, serial] = [{}, branches[0], 0];
  const onDisk = name => (fs.existsSync(files.path(name)) ? files.read(name) : undefined);
  const write = () => {
    for (const [name, text] of Object.entries(render({ ...agents, ...users }))) {
      if (text === undefined) fs.rmSync(files.path(name), { force: true });
      else if (text !== onDisk(name)) fs.writeFileSync(files.path(name), text);
    }
  };
  const place = () => ({ roots, conversation: { thread: current.thread, turns: current.turns.map(({ id }) => id) } });
  const restore = async (goal, passage) => {
    const full = { id: `move${++serial}`, thread: current.thread, ...passage };
    if (goal) await bench.engine.apply(await bench.engine.plan(place(), { goal }), full);
    else await bench.engine.recordMove(place(), full);
    return full.id;
  };
  const stay = async (goal, after) => {
    const id = await restore(goal);
    if (CELLS.some(cell => agents[cell] !== after[cell])) current.moves.push({ id, before: agents, after });
    agents = after;
  };
  const leave = async (to, goal, after, passage) => {
    const id = await restore(goal, { thread: to.thread, from: current.thread, ...passage });
    if (!passage.undoes) to.moves.push({ id, from: current, before: agents, hasFiles: goal !== undefined });
    [current.left, current, agents] = [agents, to, after];
  };

  write();
  for (const { op, pick, cells } of steps) {
    const at = pick % current.turns.length;
    const turn = current.turns[at];
    const others = branches.filter(branch => branch !== current);
    if (op === 'turn') {
      const [id, before, { thread }] = [`turn-${++serial}`, agents, current];
      const snapshot = await bench.record('turn', id, { thread });
      const valueOf = cell => (cell === 'c.txt whole' && agents[cell] && pick % 2 ? undefined : `${id} wrote ${cell}`);
      agents = { ...agents, ...Object.fromEntries(cells.map(cell => [cell, valueOf(cell)])) };
      write();
      await bench.record('end', id, { thread });
      current.turns.push({ id, snapshot, before, after: agents });
    } else if (op === 'edit') {
      users[`${SHARED[pick % 2]} ${pick % 4 < 2 ? 1 : 3}`] = `the user's edit ${++serial}`;
      write();
    } else if (op === 'undo' && turn) {
      await stay({ kind: 'undo', snapshot: turn.snapshot }, merged(agents, turn.after, turn.before));
    } else if (op === 'rewind files' && turn) {
      await stay({ kind: 'rewind', snapshot: turn.snapshot }, turn.before);
    } else if (op.startsWith('rewind') && turn) {
      const fork = { thread: `branch-${branches.length}`, turns: current.turns.slice(0, at), moves: [] };
      branches.push(fork);
      const goal = op === 'rewind' ? { kind: 'rewind', snapshot: turn.snapshot } : undefined;
      await leave(fork, goal, goal ? turn.before : agents, { beforeTurn: turn.id });
    } else if (op === 'switch' && others.length > 0) {
      const to = others[pick % others.length];
      const goal = (await bench.engine.hasFilesFor(place(), to.thread)) && { kind: 'switch', thread: to.thread };
      await leave(to, goal || undefined, to.left, { kind: 'switch' });
    } else if (op === 'redo') {
      const move = current.moves.pop();
      const top = (await bench.engine.redoStack(place(), 'both')).find(({ thread }) => thread === current.thread);
      expect(top?.id).toBe(move?.id);
      const goal = move && { kind: 'redo', restore: move.id, sinceToo: move.from !== undefined };
      if (move?.from)
        await leave(move.from, move.hasFiles ? goal : undefined, move.hasFiles ? move.before : agents, {
          undoes: move.id,
        });
      else if (move) {
        await restore(goal, { undoes: move.id });
        agents = merged(agents, move.after, move.before);
      }
    } else if (op === 'restart') await bench.restart();
    const expected = render({ ...agents, ...users });
    expect(Object.fromEntries(Object.keys(expected).map(name => [name, onDisk(name)]))).toEqual(expected);
  }
  await bench.expectWhole();
  await bench.engine.close();
}

test("turns, the user's edits, undos, rewinds, redos and switches agree with a model", async () => {
  await fc.assert(fc.property(fc.array(step, { maxLength: 40, size: 'max' }), run), {
    seed: 20270104,
    numRuns: 60,
    examples: [
      // A redo that had to merge has brought the first turn's edit back.
      [['turn', 'rewind files', 'turn', 'redo', 'undo'].map((op, i) => ({ op, pick: 0, cells: [CELLS[i]] }))],
      // A new file that a rewind removed and a redo brought back is no only copy.
      [['turn', 'rewind files', 'redo', 'undo'].map(op => ({ op, pick: 0, cells: ['c.txt whole'] }))],
    ],
  });
});
