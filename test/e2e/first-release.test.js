// The first release made this conversation: apples, pears, plums, and then /rewind 1.
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/files.js';
import { expectedOf, thaw } from '../support/frozen.js';
import { answer, createWorld, lastRequest, redo, threadOf } from '../support/world.js';

const FIXTURE = 'store-1-projects';
const { current, left } = expectedOf(FIXTURE);
const REWOUND = { 'cart.txt': 'apples\npears\n', 'pears.txt': '2\n' };
const WITH_PLUMS = { ...REWOUND, 'cart.txt': 'apples\npears\nplums\n', 'plums.txt': '3\n' };

async function upgraded(onDisk, edit) {
  const { world, files } = await createWorld({ workspace: join(scratchFolder(), 'shop') });
  await thaw(FIXTURE, world.home, dirname(files.root), edit);
  files.write(onDisk);
  const contents = () => Object.fromEntries(fs.readdirSync(files.root).map(name => [name, files.read(name)]));
  return { world, files, contents };
}

test('it resumes, and /redo and /rewind work on its old turns', async () => {
  const { world, files, contents } = await upgraded(REWOUND);
  const tui = await world.launch(['resume', current]);
  await redo(tui);
  expect([contents(), world.rollouts().map(threadOf)]).toEqual([WITH_PLUMS, [left]]);

  files.write({ 'mine.txt': 'mine' });
  await world.turn(tui, 'run echo new > new.txt');
  expect(lastRequest(world)).toContain('add plums');
  await answer(tui, '/rewind 3', ['mine.txt']);
  await tui.see('• Rewound');
  expect([contents(), tui.draft]).toEqual([{ 'cart.txt': 'apples\n', 'mine.txt': 'mine' }, 'add pears']);
  await tui.clear();
  await world.turn(tui, 'go on');
  expect(lastRequest(world)).toContain('add apples');
  expect(lastRequest(world)).not.toContain('add pears');
});

test('a rewind that it was killed in is finished, and can be redone', async () => {
  let move;
  const { world, contents } = await upgraded({ ...WITH_PLUMS, 'cart.txt': REWOUND['cart.txt'] }, record => {
    if (!record.from || record.state !== 'done') return record;
    move = { id: record.id, time: record.time, roots: record.roots, from: record.from };
    return [];
  });
  fs.mkdirSync(join(world.home, 'file_snapshots/codexr/moves'));
  fs.writeFileSync(join(world.home, `file_snapshots/codexr/moves/${move.id}.json`), JSON.stringify(move));
  const tui = await world.launch(['resume', current]);
  await tui.see('An interrupted rewind was finished');
  expect(contents()).toEqual(REWOUND);
  await redo(tui);
  expect(contents()).toEqual(WITH_PLUMS);
});
