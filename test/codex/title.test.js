import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { FarewellFilter } from '../../src/codex/farewell.ts';
import { TitleFilter } from '../../src/codex/title.ts';
import { misleadingLine } from '../support/misleading-text.js';

const thread = '01a2d726-50a3-72d1-b8ac-9b623';
const titled = text => `漢\x1b[1m\x1b]0;${text}\x07after`;

function inTwoReads(filter, text, at) {
  const bytes = Buffer.from(text);
  return Buffer.concat([bytes.subarray(0, at), bytes.subarray(at)].map(piece => filter.filter(piece))).toString();
}

test.each([
  // What Codex puts before the user's items, whether the activity item is ours, what it means, and what the user keeps.
  ['Ready | ', false, { thread: undefined, working: false, asking: false }, ''],
  [`${thread}... | Ready | `, true, { thread, working: false, asking: false }, ''],
  [`${thread}... | Working ⠋ `, false, { thread, working: true, asking: false }, '⠋ '],
  [`${thread}... | Thinking ⠋ `, true, { thread, working: true, asking: false }, ''],
  [
    `[ . ] Action Required | ${thread}... | `,
    false,
    { thread, working: true, asking: true },
    '[ . ] Action Required | ',
  ],
  [`[ ! ] Action Required | ${thread}... | `, true, { thread, working: true, asking: true }, ''],
])(
  "after %j no text of the user's changes the state, or is changed, wherever a read ends",
  async (start, added, state, kept) => {
    const property = fc.property(misleadingLine, fc.nat(120), (own, at) => {
      const states = [];
      const filter = new TitleFilter(added, read => states.push(read));
      expect(inTwoReads(filter, titled(start + own), at)).toBe(titled(kept + own));
      expect(states).toEqual([state]);
    });
    await fc.assert(property, { seed: 3, numRuns: 300 });
  },
);

test('someone who wants no title gets none', () => {
  const filter = new TitleFilter(true, () => undefined);
  for (const title of ['Ready', `${thread}... | Working ⠋`, ''])
    expect(inTwoReads(filter, titled(title), 0)).toBe('漢\x1b[1mafter');
});

test('only the hint on quitting names codexr, wherever a read ends', () => {
  const output = program =>
    'To continue this session, run codex resume\r\n\x1b[?2004l\x1b[?25hToken usage: 2\r\nTo continue this session, run:\r\n' +
    `  \x1b[36m${program} resume ID\x1b[39m\r\nOr run \x1b[36m${program} resume\x1b[39m and select run codex resume.\r\n`;
  for (let at = 0; at <= output('codex').length; at++)
    expect(inTwoReads(new FarewellFilter(), output('codex'), at)).toBe(output('codexr'));
});
