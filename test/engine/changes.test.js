import { expect, test } from 'vitest';
import { setUp } from '../support/engine.js';

const namesIn = ({ files, roots }) => files.map(({ path }) => path.slice(roots[0].length + 1));

test('source comes before lockfiles, generated files and what git ignores', async () => {
  const bench = setUp({ workspace: 'dist/project' });
  bench.files.sh('git init -q; echo "a.log" > .gitignore; echo "built/" >> .gitignore');
  const order = [
    'src/z.js',
    'z.js',
    'Cargo.lock',
    'package-lock.json',
    'app.min.js',
    'dist/a.js',
    'a.log',
    'built/x/a',
  ];
  const id = await bench.turn(() => bench.files.write(Object.fromEntries(order.map(name => [name, name]))));
  expect(namesIn(await bench.engine.changesOf(bench.place, id))).toEqual(order);
  expect(namesIn(await bench.engine.changesIn(await bench.plan(id)))).toEqual(order);
});

test("what another conversation's longer tool writes meanwhile is not this turn's", async () => {
  const bench = setUp();
  const other = { thread: 'B', engine: bench.open() };
  await bench.record('turn', 'long', other);
  await bench.record('step', 'long', { ...other, named: ['theirs'] });
  const id = await bench.turn('echo > ours; echo > theirs', { named: ['ours'] });
  await bench.record('end', 'long', other);
  expect(namesIn(await bench.engine.changesOf(bench.place, id))).toEqual(['ours']);
});
