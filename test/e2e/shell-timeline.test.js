import { expect, test } from 'vitest';
import { createWorld, jsonLines } from '../support/world.js';

const TURNS = 20;
const CULPRIT = 13;

test(
  'over 20 turns, bisect finds the culprit without touching the workspace, and blame agrees with the edits',
  { timeout: 300_000 },
  async () => {
    const { world, files } = await createWorld();
    files.write({ 'notes.txt': 'heading\n', 'node_modules/dep/index.js': 'dep\n' });
    files.sh('git init -q; git add notes.txt; git commit -qm start');
    const prompts = Array.from(
      { length: TURNS },
      (_, i) => `run echo ${i + 1 === CULPRIT ? 'bug' : `line-${i + 1}`} >> notes.txt`,
    );
    for (const [index, prompt] of prompts.entries()) {
      expect((await world.run(['exec', ...(index > 0 ? ['resume', '--last'] : []), prompt])).code).toBe(0);
      if (index === 4) files.sh('sed -i s/line-2/mine/ notes.txt');
    }
    const snapshots = async (...args) => (await world.run(['snapshots', ...args])).stdout;
    const ids = jsonLines(await snapshots('list', '--json')).map(({ id }) => id);
    const before = files.state();

    const check = `echo >> ${files.path('../runs')}; grep -q dep node_modules/dep/index.js && ! grep -q bug notes.txt; code=$?
    echo spoilt | tee notes.txt node_modules/dep/index.js ${files.path('new')}; git add -A; exit $code`;
    const lastLine = (await snapshots('bisect', '--', 'sh', '-c', check)).trim().split('\n').at(-1);
    expect(lastLine).toBe(`It first fails after ${ids[CULPRIT - 1]} ${prompts[CULPRIT - 1]}`);
    expect(files.read('../runs').length).toBeLessThanOrEqual(6);
    expect(files.state()).toEqual(before);

    const blamed = jsonLines(await snapshots('blame', 'notes.txt', '--json'));
    expect(blamed.map(({ id, by }) => id ?? by)).toEqual(['you', ...ids.with(1, 'you')]);
    expect(blamed.at(-1)).toMatchObject({ prompt: prompts.at(-1), text: 'line-20' });
  },
);
