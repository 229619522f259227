import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { CodecRing, RING_SLOTS, SLOT_BYTES } from '../../src/store/codec-ring.ts';
import { decompress } from '../../src/store/codec.ts';
import { setUp } from '../support/engine.js';

const text = (seed, bytes) =>
  Buffer.from(`${seed} ${randomBytes(40).toString('hex')}\n`.repeat(bytes / 80)).subarray(0, bytes);

function redeem(ring, ticket) {
  const output = ring.resultOf(ticket);
  const copy = output && Buffer.from(output);
  ring.release(ticket);
  return copy;
}

test('a ring that is closed with work in it is not used again, and an empty one is', () => {
  const [busy, empty] = [CodecRing.open(), CodecRing.open()];
  busy.submit('compress', text(0, 60_000));
  busy.close();
  empty.close();
  const next = CodecRing.open();
  expect(next).toBe(empty);
  next.close();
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
    const packed = inputs.map(input => ring.submit('compress', input)).map(ticket => redeem(ring, ticket));
    const tickets = [Buffer.from('no brotli'), ...packed].map(bytes => ring.submit('decompress', bytes));
    const [damaged, ...unpacked] = tickets.map(ticket => redeem(ring, ticket));
    expect([damaged, unpacked.every((bytes, i) => bytes.equals(inputs[i]))]).toEqual([undefined, true]);
    expect(decompress(packed.at(-1)).equals(inputs.at(-1))).toBe(true);
  }
  ring.close();
});

test('a capture and a restore that are large enough for a second thread are exact', async () => {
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
