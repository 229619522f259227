import { describe, expect, test } from 'vitest';
import { conflictsDialog } from '../../src/terminal/conflicts.js';
import { dialog } from '../../src/terminal/dialog.js';
import { diffSource, KEYS, open } from '../support/views.js';

const { end, enter, escape } = KEYS;
const items = (name, length) => Array.from({ length }, (_, i) => ({ name: `${name}${i}`, detail: 'a reason' }));
const WORRYING = {
  title: 'Rewind?',
  sections: [
    { tone: 'lost', heading: 'Cannot come back:', items: items('lost', 3), advice: 'Run npm install.' },
    { tone: 'goes', heading: 'Will be removed:', items: items('new', 100_000) },
    { tone: 'returns', heading: 'Will come back:', items: items('old', 30) },
    { tone: 'stays', heading: 'Will stay:', items: items('mine', 2) },
  ],
  remarks: ['1 background command will be stopped.'],
  choices: ['Rewind', 'Rewind, and restore everything', 'Rewind, with git'],
};

test.each([80, 40])('every section, its advice and every choice show on %i by 24', async columns => {
  const { text } = await open(dialog(WORRYING), { columns, rows: 24 });
  expect(text).toMatch(/! Cannot come back: lost0.* Run npm install\. - Will be removed: new0.* and 99,9\d\d more/);
  expect(text).toMatch(
    /\+ Will come back: old0.* = Will stay: mine0.*be stopped\. › 1\. Rewind 2\. .* 3\. .*esc cancel/,
  );
});

test('"l" lists everything, and Enter there chooses nothing', async () => {
  const view = await open(dialog(WORRYING));
  await view.press('2l', end);
  expect(view.text).toMatch(/old29 a reason = Will stay: mine0 a reason mine1 a reason/);
  await view.press(enter, enter);
  expect(view.results).toEqual([1]);
});

test('offers no list when everything shows, and scrolls through many choices', async () => {
  const choices = Array.from({ length: 40 }, (_, i) => `choice ${i}`);
  const view = await open(
    dialog({ title: 'Which?', sections: [{ heading: 'Files:', items: items('f', 2) }], choices }),
  );
  await view.press(end, enter);
  expect(view.text).toMatch(/f1 a reason .*› 40\. choice 39 enter select · esc cancel$/);
  expect(view.results).toEqual([39]);
});

describe('conflicts', () => {
  const show = () =>
    open(
      conflictsDialog([
        { name: 'a.js', isText: true, diff: () => diffSource([{ name: 'the diff' }]) },
        { name: 'logo.png', isText: false },
        { name: 'c.js', isText: true },
      ]),
    );

  test.each([
    ['keeps mine by default', [enter, enter, enter], ['keep', 'keep', 'keep']],
    [
      'asks for each, with no markers in a binary file',
      ['2', enter, '3', enter, '3', enter],
      ['restore', 'keep', 'markers'],
    ],
    ['does the same for the rest', [enter, '2a', enter], ['keep', 'restore', 'restore']],
    ['still asks where markers cannot go', ['3a', enter, '2', enter], ['markers', 'restore', 'markers']],
    ['cancels as a whole', [enter, escape], undefined],
  ])('%s', async (_, keys, answers) => {
    const view = await show();
    await view.press(...keys);
    expect(view.results).toEqual([answers]);
  });

  test('shows the diff and comes back', async () => {
    const view = await show();
    await view.press('d');
    expect(view.text).toContain('the diff');
    await view.press(escape);
    expect(view.text).toMatch(/\(1 of 3\).*a\.js › 1\. Keep mine/);
  });
});
