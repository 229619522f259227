import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ABSENT_SPEC, fromSpec, toSpec } from '../../src/store/entry.ts';
import { Objects } from '../../src/store/objects.ts';
import { Trees } from '../../src/store/trees.ts';

// Short names meet often, and some read like a spec.
const name = fc.string({ unit: fc.constantFrom(...'als0\xff'), minLength: 1, maxLength: 4 });
const link = fc.nat(3).map(target => `l ${target}`);
const folder = fc.array(fc.tuple(name, link), { maxLength: 300, size: 'max' });
const edits = fc.array(fc.tuple(name, fc.oneof(link, fc.constant(ABSENT_SPEC))), { minLength: 1, maxLength: 3 });

test('a folder in any number of parts answers like a map, and a patch gives the tree of that map', async () => {
  let mostParts = 0;
  const property = fc.property(folder, edits, fc.array(name, { minLength: 20 }), (entries, changes, strangers) => {
    const trees = new Trees(new Objects('never-written'));
    const write = specs => trees.write(ABSENT_SPEC, specs.keys(), key => specs.get(key));
    const [before, after] = [new Map(entries), new Map([...entries, ...changes])];
    const tree = write(before);
    trees.forget();
    mostParts = Math.max(mostParts, trees.partsOf(tree).length);
    for (const key of [...before.keys(), ...strangers])
      expect(toSpec(trees.lookup(tree, `/${key}`))).toBe(before.get(key) ?? ABSENT_SPEC);
    const patch = changes.map(([key, spec]) => [`/${key}`, fromSpec(spec)]);
    expect(trees.patch(tree, patch)).toBe(write(after));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
  expect(mostParts).toBeGreaterThan(4);
});
