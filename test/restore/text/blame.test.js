import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { carryOverChunks, chunkOf } from '../../../src/restore/text/blame.ts';

const linesOf = pieces => pieces.join('').match(/[^\n]*\n|[^\n]+/g) ?? [];

test('across chunks, a line is carried over only from an equal one, in order, and all are if nothing changed', async () => {
  const pieces = fc.array(fc.stringMatching(/^[ab\n]{1,6}$/), { maxLength: 8 });
  await fc.assert(
    fc.property(pieces, pieces, pieces, pieces, (start, removed, added, end) => {
      const [before, after] = [removed, added].map(middle => [...start, ...middle, ...end]);
      const chunks = new Map([...before, ...after].map(text => [text, chunkOf(Buffer.from(text))]));
      const carry = (...sides) => [...carryOverChunks(...sides.map(side => side.map(text => chunks.get(text))))];
      const [old, fresh, origins] = [linesOf(before), linesOf(after), carry(before, after)];
      expect(origins.map((origin, at) => (origin < 0 ? fresh[at] : old[origin]))).toEqual(fresh);
      const kept = origins.filter(origin => origin >= 0);
      expect(kept).toEqual([...new Set(kept)].sort((a, b) => a - b));
      expect(carry(before, before)).toEqual(old.map((_, at) => at));
    }),
    { seed: 1, numRuns: 500 },
  );
});
