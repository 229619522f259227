import { randomBytes } from 'node:crypto';
import { brotliCompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { CodecRing, RING_SLOTS, SLOT_BYTES } from '../../src/store/codec-ring.ts';
import { CODEC, compress, unpack } from '../../src/store/codec.ts';
import { setUp } from '../support/engine.js';

const text = (seed, bytes) =>
  Buffer.from(`${seed} ${randomBytes(40).toString('hex')}\n`.repeat(bytes / 80)).subarray(0, bytes);

function redeem(ring, ticket) {
  const copy = Buffer.from(ring.resultOf(ticket));
  ring.release(ticket);
  return copy;
}

const unpackSnappy = body => unpack(Buffer.concat([Buffer.of(CODEC.snappy), body]));

test('a block of each codec unpacks, and one that is damaged or of no codec gives nothing', () => {
  const bytes = text(0, 20_000);
  const bodies = { raw: bytes, brotli: brotliCompressSync(bytes), snappy: compress(bytes) };
  for (const [name, codec] of Object.entries(CODEC)) {
    const stored = Buffer.concat([Buffer.of(codec), bodies[name]]);
    expect(unpack(stored).equals(bytes)).toBe(true);
    if (name !== 'raw') expect(unpack(stored.subarray(0, -10))).toBeUndefined();
  }
  expect([Buffer.alloc(0), Buffer.of(9, 1, 2)].map(unpack)).toEqual([undefined, undefined]);
  // It claims to hold 4 GB.
  expect(unpackSnappy(Buffer.of(255, 255, 255, 255, 15, 0, 1))).toBeUndefined();
});

test.each([
  ['with its second thread', () => CodecRing.open()],
  ['whose second thread never came', () => new CodecRing()],
])('a ring %s gives each ticket its own result, also where it is full or the bytes do not fit', (_, open) => {
  const ring = open();
  const inputs = [
    randomBytes(SLOT_BYTES),
    text(0, SLOT_BYTES * 2),
    ...Array.from({ length: RING_SLOTS * 2 }, (_, i) => text(i, 60_000)),
  ];
  for (let round = 0; round < 10; round++) {
    const packed = inputs.map(input => ring.submit(input)).map(ticket => redeem(ring, ticket));
    expect(packed.every((body, i) => unpackSnappy(body).equals(inputs[i]))).toBe(true);
  }
  ring.close();
});

test('a capture that is large enough for a second thread restores exactly', async () => {
  const { files, capture, restore, expectWhole } = setUp();
  files.write(
    Object.fromEntries(
      Array.from({ length: 400 }, (_, i) => [`f${i}`, i % 50 ? text(i, 40_000) : randomBytes(300_000)]),
    ),
  );
  const [state, id] = [files.state(), await capture()];
  files.sh('rm f*');
  await restore(id);
  expect(files.state()).toEqual(state);
  await expectWhole();
});
