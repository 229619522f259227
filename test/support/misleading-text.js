import * as fc from 'fast-check';

/** What Codex itself writes to tell its state. */
export const PHRASES = [
  ...['[ ! ] Action Required', 'Ready', 'Working', 'Starting', ' | ', '⠋', '01a2d726-50a3-72d1-b8ac-000000000000'],
  ...['Esc to close', 'enter submit · esc back', 'Press enter to confirm', 'NORMAL', 'Vim: Insert', 'Side from main'],
  ...['› /redo  ', '» ', '! ', '│', '│─────────', '──────────', '3 background terminals running · /ps to view'],
];

/** One line of those phrases and of anything else. */
export const misleadingLine = fc
  .array(
    fc.oneof({ arbitrary: fc.constantFrom(...PHRASES), weight: 4 }, fc.string({ maxLength: 4 }), fc.constant('漢😀')),
    {
      minLength: 1,
      maxLength: 4,
    },
  )
  .map(parts => parts.join(' '))
  .filter(line => line.trim() !== '');
