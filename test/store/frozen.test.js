// fixtures/store-N was written by the first release of format N, and is never made again: every later release must open it.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { newId } from '../../src/base/random.ts';
import { setUp } from '../support/engine.js';

const RECORDED_ROOT = '/example/project';
const digestOf = state =>
  createHash('sha1')
    .update(JSON.stringify(Object.entries(state).sort()))
    .digest('hex');

/** Snapshot id, and the digest of the folder as it was on disk then. */
const expected = JSON.parse(fs.readFileSync('test/fixtures/store-1.json', 'utf8'));

function openFrozen() {
  const bench = setUp();
  fs.cpSync('test/fixtures/store-1', bench.storeRoot, { recursive: true });
  return bench;
}

test('a store of format 1 lists, verifies and keeps its redo stack, also after gc', async () => {
  const bench = openFrozen();
  for (const command of ['verify', 'gc', 'verify']) expect((await bench.cli(command)).code).toBe(0);
  const { json } = await bench.cli('list', '--all', '--steps', '--json');
  expect(json.map(({ id }) => id)).toEqual(Object.keys(expected));
  expect(json).toMatchObject([
    { name: 'first' },
    { prompt: 'a prompt', filesChanged: 4 },
    { kind: 'step' },
    { kind: 'end' },
    { kind: 'restore' },
  ]);
  expect(await bench.engine.redoStack({ roots: [RECORDED_ROOT] }, 'files')).toMatchObject([{ safety: json[4].id }]);
});

test.each(Object.keys(expected))('its snapshot %s restores exactly', async id => {
  const bench = openFrozen();
  await bench.cli('list');
  // The recorded root is not ours to write to, so its tree is hung under the scratch folder.
  const { projects } = bench.engine.core;
  const [{ store }, snapshot] = await projects.withSnapshot(bench.place, id);
  const moved = { type: 'snapshot', kind: 'manual', id: newId(), time: 0, roots: bench.roots };
  await store.write(() => {
    const folder = store.trees.lookup(snapshot.tree, RECORDED_ROOT);
    return store.commit({ ...moved, tree: store.trees.patch(snapshot.tree, [[bench.roots[0], folder]]) });
  });
  await bench.restore(moved.id);
  expect(digestOf(bench.files.state())).toBe(expected[id]);
});
