// Each fixture was written by the first release of its format, and is never made again: every later release must open it.
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { newId } from '../../src/base/random.ts';
import { setUp } from '../support/engine.js';
import { digestOf, expectedOf, fixture, thaw } from '../support/frozen.js';

const RECORDED_ROOT = '/example/project';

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

describe('a store of format 2', () => {
  const { listed, digests, current, left } = expectedOf('store-2');
  const idOf = prompt => listed.find(one => one.prompt === prompt).id;
  async function thawed(workspace) {
    const bench = setUp({ workspace });
    await thaw('store-2', bench.home, bench.scratch);
    return bench;
  }

  test('verifies, lists, and finds each project from its folder, also after gc', async () => {
    const bench = setUp();
    const { engine } = bench;
    fs.cpSync(fixture('store-2', 'store'), bench.storeRoot, { recursive: true });
    await bench.expectWhole();
    await bench.collect();
    await bench.expectWhole();
    expect((await bench.cli('list', '--all', '--steps', '--json')).json).toMatchObject(listed);
    for (const root of ['/example/notes', '/example/shop', '/example/site/web']) {
      const own = listed.filter(one => one.root === root).map(({ id }) => ({ id }));
      expect(await engine.list({ roots: [root] }, { steps: true })).toMatchObject(own);
    }
    expect(await engine.redoStack({ roots: ['/example/notes'] }, 'files')).toHaveLength(1);
    expect(await engine.branches({ roots: ['/example/shop'], conversation: { thread: current } })).toMatchObject([
      { id: left, left: {} },
      { id: current, parent: left },
    ]);
  });

  test.each(Object.keys(digests))('restores %s exactly, and gives its long file the same address', async id => {
    const bench = await thawed('notes');
    await bench.restore(id);
    expect(digestOf(bench.files.state())).toBe(digests[id]);
    expect(await bench.entry(await bench.capture(), 'long.txt')).toEqual(await bench.entry(id, 'long.txt'));
  });

  test("redoes its rewind, and knows a deleted turn's files for the conversation's", async () => {
    const bench = await thawed('shop');
    bench.files.write({ 'cart.txt': 'apples\npears\n', 'pears.txt': '2\n' });
    await bench.redo();
    expect(['cart.txt', 'plums.txt'].map(bench.files.read)).toEqual(['apples\npears\nplums\n', '3\n']);
    expect(listed.map(({ prompt }) => prompt)).not.toContain('add pears');
    await bench.restore(idOf('add apples'));
    expect([fs.readdirSync(bench.files.root), bench.files.read('cart.txt')]).toEqual([['cart.txt'], 'empty\n']);
  });
});
