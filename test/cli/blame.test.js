import { expect, test } from 'vitest';
import { setUp } from '../support/engine.js';

function lettered() {
  const bench = setUp();
  bench.files.write({ f: 'a\nb\nc\nd\ne\nf\n' });
  const turn = (label, script, details) => bench.turn(script, { label, ...details });
  /** One character a line: the prompt, or a dot for the user. */
  const blame = async (name = 'f') =>
    (await bench.cli('blame', name, '--json')).json.map(({ prompt = '.' }) => prompt).join('');
  return { ...bench, turn, blame };
}

test('each line has its prompt or is yours, as the file is on disk', async () => {
  const { turn, blame, files, cli } = lettered();
  const id = await turn('1', 'sed -i s/b/B/ f');
  files.sh('sed -i s/c/mine/ f');
  await turn('2', 'sed -i s/^e/E/ f; echo g >> f', { thread: 'B' });
  files.sh('sed -i "1i top" f; sed -i s/^g/G/ f');
  expect(await blame()).toBe('..1..2..');
  expect((await cli('blame', 'f')).stdout.split('\n').slice(1, 3)).toEqual(['you            2  a', `${id} 1 3  B`]);
});

test('lines that a rewind, an undo or a redo brings back keep their prompts', async () => {
  const { turn, blame, files, restore, undo, redo } = lettered();
  await turn('1', 'sed -i s/a/A/ f');
  const second = await turn('2', 'sed -i "s/A/x/; s/c/C/" f');
  await turn('3', 'sed -i s/f/F/ f');
  await undo(second);
  expect(await blame()).toBe('1....3');
  await redo();
  expect(await blame()).toBe('2.2..3');
  files.sh('sed -i s/e/mine/ f');
  await restore(second);
  expect([files.read('f'), await blame()]).toEqual(['A\nb\nc\nd\nmine\nf\n', '1.....']);
  await redo();
  expect(await blame()).toBe('2.2..3');
  await restore(second);
  await turn('4', 'sed -i s/c/C/ f');
  expect(await blame()).toBe('1.4...');
});

test('a rewind of turns that cancelled out gives the line back to the turn before', async () => {
  const { turn, blame, restore } = lettered();
  await turn('1', 'sed -i s/a/A/ f');
  const second = await turn('2', 'sed -i s/A/x/ f; echo > other');
  await turn('3', 'sed -i s/x/A/ f');
  expect(await blame()).toBe('3.....');
  await restore(second);
  expect(await blame()).toBe('1.....');
});

test('it follows moves, with edits too, back again, and by the user', async () => {
  const { turn, blame, files, restore } = lettered();
  await turn('1', 'sed -i s/a/A/ f');
  const move = await turn('2', 'mkdir d; mv f d/g');
  await turn('3', 'sed s/c/C/ d/g > h; rm d/g');
  expect(await blame('h')).toBe('1.3...');
  await restore(move);
  expect(await blame()).toBe('1.....');
  files.sh('mv f renamed');
  expect(await blame('renamed')).toBe('1.....');
});

test('a turn that removes a file and writes it again has only the lines that differ', async () => {
  const { turn, blame, files, record } = lettered();
  await turn('1', 'sed -i s/a/A/ f');
  await record('turn', 'again', { label: '2' });
  files.sh('rm f');
  await record('step', 'again');
  files.write({ f: 'A\nb\nC\nd\ne\nf\n' });
  await record('end', 'again');
  expect(await blame()).toBe('1.2...');
});

test('two conversations at once each get their own lines', async () => {
  const { turn, blame, record, open } = lettered();
  const other = { thread: 'B', engine: open() };
  await record('turn', 'long', { ...other, label: 'B' });
  await record('step', 'long', other);
  await turn('A', 'sed -i s/a/A/ f', { named: ['f'] });
  await record('end', 'long', other);
  expect(await blame()).toBe('A.....');
});

test('a file of many chunks', async () => {
  const { turn, blame, files } = lettered();
  const lines = Array.from({ length: 20_000 }, (_, i) => ({ text: `line ${i} of a long file`, by: '.' }));
  const save = () => files.write({ f: lines.map(({ text }) => text).join('\n') });
  save();
  for (let n = 1; n < 10; n++) {
    for (const at of [0, n * 1999, 19_000 - n * 777]) lines.splice(at, n % 3, { text: `new ${n} ${at}`, by: `${n}` });
    await turn(`${n}`, save);
  }
  expect(await blame()).toBe(lines.map(({ by }) => by).join(''));
});

test('what has no lines or no history is refused with the cause', async () => {
  const { turn, cli } = lettered();
  await turn('1', 'printf "\\0" > bin; echo secret > .codexsnapignore; echo > secret; echo > ../outside');
  const causes = {
    bin: 'not a text file',
    '.': 'not a text file',
    none: 'There is no file',
    secret: '.codexsnapignore',
    '../outside': 'outside the workspace',
  };
  for (const [name, cause] of Object.entries(causes)) expect((await cli('blame', name)).stderr).toContain(cause);
});
