import { expect, test } from 'vitest';
import { decide } from '../../src/cli/tui/barrier-rules.ts';

const draft = (sweep, bulk, command) => ({ type: 'save-draft', sweep, bulk, command });

test.each([
  ['a prompt in a thread whose hooks work', 'expected', { draft: 'hello', heard: true }, draft(false, false)],
  ["a new thread's first prompt", 'expected', { draft: 'hello' }, draft(true, false)],
  ['the same where hooks may be silenced', 'doubtful', { draft: 'hello' }, draft(true, true)],
  ['a prompt without hooks', 'off', { draft: 'hello' }, draft(true, true)],
  ['a prompt while hooks are paused', 'paused', { draft: 'hello', heard: true }, draft(true, true)],
  ['a !command', 'expected', { draft: '!rm a\nb', heard: true }, draft(true, true, 'rm a b')],
  [
    'a !command during a turn',
    'expected',
    { draft: '!rm a', turnRunning: true },
    { type: 'save-step', command: 'rm a' },
  ],
  ['steering', 'expected', { draft: 'hello', turnRunning: true }, undefined],
  ['an unknown screen', 'expected', { heard: true }, draft(false, false)],
  ['an empty draft', 'expected', { draft: ' ' }, undefined],
  ['a command that starts no turn', 'expected', { draft: '/model x' }, undefined],
  ['one that does', 'expected', { draft: '/review' }, draft(true, false)],
  ['a path', 'expected', { draft: '/etc/hosts is wrong' }, draft(true, false)],
  ['Tab where hooks work', 'expected', { draft: 'hello', isTab: true, heard: true }, undefined],
  ['Tab without them', 'silent', { draft: 'hello', isTab: true }, draft(true, true)],
])('%s', (_, hooks, facts, expected) => {
  const [, effects] = decide({ hooks, holds: 0 }, { type: 'submit', heard: false, ...facts });
  expect(effects.find(effect => effect.type.startsWith('save'))).toEqual(expected);
});

const [began, over, slow, waived] = ['hold-began', 'hold-ended', 'slow', 'waived'].map(type => ({ type }));
const progress = (task, done = 0, total = 0) => ({ type: 'progress', task, done, total });
const bulk = progress('Saving large files (MB)', 1, 2);
const [escape, skip] = ['cancel', 'skip'].map(key => ({ type: 'pressed', key }));
const turnOver = unheard => ({ type: 'turn-over', unheard });

test.each([
  ['no wait is mute', [began], slow, ['Taking a snapshot first (esc to cancel).']],
  ['progress is not replaced by less', [began, progress('Saving files')], slow, []],
  ['a lock is named', [began], progress('Waiting for a restore'), [expect.stringMatching(/\. Waiting for a restore$/)]],
  ['bulk offers its key', [began], bulk, [expect.stringMatching(/ctrl-s .* 1 of 2$/)]],
  ['work that nothing waits for is not shown', [], bulk, []],
  ['the key skips bulk', [began, bulk], skip, ['skip-bulk']],
  ['and is Codex’s otherwise', [began, bulk, over, began], skip, []],
  ['Esc leaves a wait', [began], escape, ['cancel']],
  ['and only a wait', [began, over], escape, []],
  ['the note stays for a second hold', [began, began], over, []],
  ['and goes with the last', [began, began, over], over, ['clear']],
  ['going on without a snapshot pauses the hooks', [], waived, ['pause-hooks']],
  ['which are then not taken for silenced', [waived], turnOver(true), ['resume-hooks']],
  ['an unheard prompt is reported', [waived, { type: 'hooks-resumed' }], turnOver(true), ['warn-silent']],
  ['once', [turnOver(true)], turnOver(true), ['resume-hooks']],
])('%s', (_, before, event, expected) => {
  const state = before.reduce((state, event) => decide(state, event)[0], { hooks: 'expected', holds: 0 });
  expect(decide(state, event)[1].map(effect => effect.text ?? effect.type)).toEqual(expected);
});
