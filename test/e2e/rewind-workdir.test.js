import { expect, test } from 'vitest';
import { createWorld, jsonLines } from '../support/world.js';

// Codex 0.156.1 gives the hook the session's folder, not the command's.
test.each([
  ['code mode', {}],
  ['direct tools', { model: 'gpt-5.5' }],
])("a command's paths are taken from its workdir, with %s", async (_, config) => {
  const { world, files } = await createWorld({ config });
  files.write({ '../notes/n.md': 'mine' });
  world.steps.set('tidy', [{ shell: 'rm n.md', options: { workdir: files.path('../notes') } }]);
  await world.run(['exec', '--skip-git-repo-check', 'tidy']);
  expect(files.read('../notes/n.md')).toBeUndefined();
  const [{ id }] = jsonLines((await world.run(['snapshots', 'list', '--json'])).stdout);
  await world.run(['snapshots', 'restore', id, '--yes']);
  expect(files.read('../notes/n.md')).toBe('mine');
});
