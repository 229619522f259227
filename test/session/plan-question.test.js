import { expect, test } from 'vitest';
import { questionOf } from '../../src/session/plan-question.ts';
import { describeOutcome } from '../../src/session/wording.ts';
import { setUp } from '../support/engine.js';

const namesBy = ({ question }) =>
  Object.fromEntries(question.sections.map(({ heading, items }) => [heading, items.map(({ name }) => name)]));

test("a build's products are one line, after the files that matter", async () => {
  const { turn, plan, roots } = setUp();
  const made = await plan(await turn('mkdir dist src; touch src/a; cd dist; seq 40 | xargs touch'));
  const asked = questionOf(made, 'Rewind', []);
  expect([namesBy(asked), asked.isNeedless]).toEqual([
    { 'These will be removed:': ['src/a', '40 files in dist/'] },
    true,
  ]);
  expect(describeOutcome(made.paths, roots[0])).toEqual(['Removed: src/a, 40 files in dist/.']);
});

test("a dev server's log and database raise no question, unless the turn changed the database too", async () => {
  const { files, turn, plan } = setUp();
  files.write({ 'server.log': 'start\n', 'dev.db': '\0one' });
  const id = await turn('echo request >> server.log; touch a');
  files.sh('echo later >> server.log; echo two >> dev.db; echo 1 > other.log');
  expect(namesBy(questionOf(await plan(id), 'Rewind', []))).toEqual({
    'Changed outside this conversation; these will be kept:': ['dev.db', 'server.log'],
    'These will be removed:': ['a'],
  });
  expect(questionOf(await plan(id), 'Rewind', []).isNeedless).toBe(true);
  await turn('echo three >> dev.db');
  files.sh('echo four >> dev.db');
  expect((await plan(id)).paths).toContainEqual(
    expect.objectContaining({ path: files.path('dev.db'), why: 'conflict' }),
  );
});

test('a new file that is too large to save is not called lost', async () => {
  const { turn, plan, roots } = setUp({ limits: { bulkBytes: 100, bytes: 100, callBytes: 100 } });
  const made = await plan(await turn('head -c 500 /dev/zero > model.bin'));
  expect(questionOf(made, 'Rewind', []).isNeedless).toBe(true);
  expect(describeOutcome(made.paths, roots[0])).toEqual(['New, but not saved, so left for you to delete: model.bin.']);
});
