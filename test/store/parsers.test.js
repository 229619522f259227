import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunksOf } from '../../src/store/content.ts';
import { fromSpec, isSpec, toSpec } from '../../src/store/entry.ts';
import { decodeFrames, encodeFrame } from '../../src/store/frames.ts';
import { decodeBlock, encodeBlock, ObjectIndex } from '../../src/store/object-index.ts';
import { Objects } from '../../src/store/objects.ts';
import { parseJournal, parseRecord, treesOf } from '../../src/store/records.ts';
import { decodeRun, encodeRuns } from '../../src/store/runs.ts';
import { topOf, Trees } from '../../src/store/trees.ts';
import { unlessDamaged } from '../../src/store/verify.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 9, numRuns: 500 });
const bytes = fc.uint8Array({ maxLength: 120, size: 'max' }).map(array => Buffer.from(array));
const frames = fc.array(fc.record({ type: fc.constantFrom('B', 'R'), payload: bytes }), { minLength: 1 });
const plain = list => list.map(({ type, payload }) => ({ type, payload }));
const HASH = 'ab'.repeat(20);

test('a log that is cut anywhere gives its whole frames, and no damage', () =>
  check(frames, fc.nat(), (written, cut) => {
    const log = Buffer.concat(written.map(encodeFrame));
    const { frames: read, damagedAt, end } = decodeFrames(log.subarray(0, cut % log.length));
    expect([plain(read), damagedAt]).toEqual([plain(written.slice(0, read.length)), []]);
    expect(cut % log.length).toBeLessThan(end + encodeFrame(written[read.length]).length);
  }));

test('a flipped bit costs exactly its own frame', () =>
  check(frames, fc.nat(), fc.nat(), (written, which, bit) => {
    const [encoded, hit] = [written.map(encodeFrame), which % written.length];
    encoded[hit][(bit >> 3) % encoded[hit].length] ^= 1 << (bit & 7);
    const { frames: read, damagedAt } = decodeFrames(Buffer.concat(encoded));
    expect(plain(read)).toEqual(plain(written.toSpliced(hit, 1)));
    if (hit < written.length - 1) expect(damagedAt[0]).toBe(Buffer.concat(encoded.slice(0, hit)).length);
  }));

test('frames are found again behind any noise', () =>
  check(bytes, frames, (noise, written) => {
    const { frames: read } = decodeFrames(Buffer.concat([noise, ...written.map(encodeFrame)]));
    expect(plain(read)).toEqual(plain(written));
  }));

test('any bytes are no place of a block, or one that encodes back', () =>
  check(fc.oneof(bytes, fc.uint8Array({ minLength: 18, maxLength: 18 }).map(Buffer.from)), payload => {
    const block = decodeBlock(payload);
    if (block) expect(encodeBlock(block)).toEqual(payload);
  }));

test('an altered run of blocks is refused, or encodes back and can be indexed', async () => {
  const tables = fc.array(fc.uint8Array({ minLength: 48, maxLength: 48 }).map(Buffer.from), { minLength: 1 });
  await check(tables, fc.nat(), fc.nat(255), fc.nat(2), (rows, at, byte, cut) => {
    const [whole] = encodeRuns(rows.map((table, i) => ({ pack: 'ab'.repeat(8), offset: i * 9, length: 9, table })));
    whole[at % whole.length] = byte;
    const payload = whole.subarray(0, whole.length - cut * 12);
    const run = decodeRun(payload);
    if (!run) return;
    expect(encodeRuns(run.blocks())).toEqual([payload]);
    const index = new ObjectIndex();
    index.add(run);
    for (let row = 0; row < index.count; row++) expect(index.find(index.hashAt(row))).toBeDefined();
  });
});

const safety = { type: 'snapshot', kind: 'safety', id: 'a', time: 1, roots: ['/a'], tree: HASH, after: HASH };
const restore = { type: 'restore', id: 'r', time: 1, roots: ['/a'], safety: 'a' };
const altered = record =>
  fc
    .tuple(fc.constantFrom(...Object.keys(record)), fc.option(fc.jsonValue(), { nil: undefined }))
    .map(([key, value]) => ({ ...record, [key]: value }));
const json = value => Buffer.from(JSON.stringify(value));

test('a record is refused, or has what its readers count on', () =>
  check(fc.oneof(bytes, fc.jsonValue().map(json), altered(safety).map(json)), payload => {
    const record = parseRecord(payload);
    if (!record) return;
    expect(record).toMatchObject({ type: 'snapshot', id: expect.any(String), time: expect.any(Number) });
    expect(record.roots[0]).toBeTypeOf('string');
    for (const tree of treesOf(record)) expect(tree).toMatch(/^[0-9a-f]{40}$/);
  }));

test('a journal is refused unless it holds both states', async () => {
  expect(parseJournal(json({ safety, restore, branches: [] }))).toBeDefined();
  await check(altered(safety), changed => {
    const journal = parseJournal(json({ safety: changed, restore, branches: [] }));
    if (journal) expect(treesOf(journal.safety)).toEqual([HASH, HASH]);
  });
});

const SPECS = ['a', 'l x', `f 644 3 ${HASH}`, `d 755 ${HASH}`, 'u outside', 'u pending 1-2-3'];

test('a spec that is accepted reads as an entry that writes back to the same', () =>
  check(fc.constantFrom(...SPECS), fc.nat(12), fc.string({ maxLength: 2 }), (valid, at, inserted) => {
    const spec = valid.slice(0, at) + inserted + valid.slice(at);
    if (isSpec(spec)) expect(fromSpec(toSpec(fromSpec(spec)))).toEqual(fromSpec(spec));
  }));

test('any object read as a folder or as a list of chunks is one, or is damage; no name leaves its folder', async () => {
  const field = fc.oneof(fc.constantFrom(...SPECS, 's', HASH, '', '.', '..', 'a/b', 'name'), fc.string());
  const listing = fc
    .array(fc.tuple(field, fc.constantFrom(...SPECS)), { maxLength: 3 })
    .map(rows => ['a', ...rows.flat()]);
  await check(fc.oneof(listing, fc.array(field)), fields => {
    const objects = new Objects('unused');
    const hash = objects.put(Buffer.from(fields.join('\0'), 'latin1'));
    const trees = new Trees(objects);
    for (const [name, spec] of unlessDamaged(() => trees.read(hash))?.entries ?? []) {
      expect(name).not.toMatch(/^\.{0,2}$|\//);
      expect(isSpec(spec)).toBe(true);
    }
    unlessDamaged(() => trees.walk('', topOf(hash), () => true));
    for (const chunk of unlessDamaged(() => chunksOf(objects, { hash, size: 1 << 20 })) ?? [])
      expect(chunk).toHaveLength(40);
  });
});
