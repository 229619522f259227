import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { readChunks } from '../../src/store/content.ts';

const noise = outputLength => createHash('shake256', { outputLength }).update('chunks').digest();
const cut = bytes =>
  Array.from(
    readChunks((into, position) => bytes.subarray(position, position + into.length), bytes.length),
    chunk => chunk.length,
  );

// With other cuts every long file would have another address, and every stored one would look changed.
test('the cuts are those that docs/format.md describes', () => {
  expect(cut(Buffer.concat([noise(1_200_000), Buffer.alloc(300_000)]))).toEqual([
    36244, 41803, 36739, 37278, 35058, 44081, 35202, 35207, 68727, 41979, 39617, 50755, 41840, 61980, 68834, 35677,
    44764, 66995, 53599, 35311, 34221, 34435, 44540, 40749, 66598, 131072, 131072, 105623,
  ]);
});

test('a file of up to 64 KiB is not cut', () => {
  expect([0, 65_536].map(size => cut(noise(size + 1).subarray(0, size)))).toEqual([[0], [65_536]]);
  expect(cut(noise(65_537)).length).toBeGreaterThan(1);
});
