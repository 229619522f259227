import { expect, test } from 'vitest';
import { createWorld, ESCAPE } from '../support/world.js';

const CTRL_S = '\x13';

/** Sparse files, which take long to read and no room to keep. */
async function withLargeFiles() {
  const { world, files } = await createWorld();
  files.sh('git init -q; touch $(seq 400); git add .; truncate -s 200M $(seq 400); echo 0 > a');
  return { world, files, tui: await world.launch() };
}

test('a patch does not wait for large files; a command does, until the user goes on without', async () => {
  const { world, files, tui } = await withLargeFiles();
  world.steps.set('work', [{ patch: '*** Add File: patched\n+1' }, { shell: 'rm a' }]);
  const over = world.nextTurnEnd(tui);
  await tui.enter('work');
  await tui.see('ctrl-s to go on without the large files');
  expect([files.read('patched'), files.read('a')]).toEqual(['1\n', '0\n']);
  tui.press(CTRL_S);
  await over;
  expect(files.read('a')).toBeUndefined();
  await tui.close('SIGKILL');
});

test('Esc ends that wait and the turn, and the command never runs', async () => {
  const { world, files, tui } = await withLargeFiles();
  const over = world.nextTurnEnd(tui);
  await tui.enter('run rm a');
  await tui.see('Saving large files');
  tui.press(ESCAPE);
  await over;
  expect([files.read('a'), tui.text.includes('Taking a snapshot')]).toEqual(['0\n', false]);
  await tui.close('SIGKILL');
});
