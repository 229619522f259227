import { dialog, type Question } from './dialog.js';
import type { DiffSource } from './diff-model.js';
import { diffViewer } from './diff-viewer.js';
import type { Hint } from './layout.js';
import type { Panel, PanelFactory } from './panel.js';
import { grouped, type Line } from './text.js';

export type Resolution = 'keep' | 'restore' | 'markers';

/** A file whose later changes cannot be merged with the restore. */
export interface Conflict {
  name: string;
  /** Only text can take conflict markers. */
  isText: boolean;
  /** The later changes need not be the user's. */
  isUndo?: boolean;
  /** A sentence on who changed it, in place of the usual one. */
  reason?: string;
  /** From the file on disk to what "restore" would leave. */
  diff?: () => DiffSource;
}

const CHOICES: [Resolution, label: string, inAnUndo?: string][] = [
  ['keep', 'Keep mine: leave the file as it is now', 'Leave the file as it is now'],
  ['restore', 'Restore it: /redo brings mine back', 'Restore it without the later changes: /redo brings them back'],
  ['markers', 'Write both, between conflict markers'],
];

/** Asks about one file after another, and gives an answer for each. */
export function conflictsDialog(conflicts: Conflict[]): PanelFactory<Resolution[]> {
  return host => {
    const answers: (Resolution | undefined)[] = conflicts.map(() => undefined);
    let [at, forTheRest] = [0, false];
    let viewer: Panel | undefined;
    const redraw = (): void => host.redraw();
    const remaining = (): number => answers.filter(answer => !answer).length - 1;

    const answer = (choice: number | undefined): void => {
      if (choice === undefined) return host.finish(undefined);
      const [resolution] = CHOICES[choice]!;
      // A file that cannot take markers is still asked about.
      conflicts.forEach(({ isText }, i) => {
        if (i === at || (forTheRest && (isText || resolution !== 'markers'))) answers[i] ??= resolution;
      });
      const next = answers.indexOf(undefined);
      if (next < 0) return host.finish(answers as Resolution[]);
      [at, forTheRest] = [next, false];
      question = ask();
    };

    const ask = (): Panel => {
      const rest = remaining();
      const hints: Hint[] = [];
      if (rest > 0) hints.push(['a', 'same for the rest']);
      if (conflicts[at]!.diff) hints.push(['d', 'diff']);
      const box = (): Line => [
        `  ${forTheRest ? '[x]' : '[ ]'} The same for the rest`,
        [` (${grouped(rest)} more)`, 'dim'],
      ];
      const footer = (): { lines: Line[]; hints: Hint[] } => ({ lines: rest > 0 ? [[], box()] : [], hints });
      return dialog(questionFor(conflicts, at), footer)({ redraw, finish: answer });
    };
    let question = ask();

    return {
      render: size => (viewer ?? question).render(size),
      press(key) {
        const { diff } = conflicts[at]!;
        if (viewer) viewer.press(key);
        else if (key.text === 'a' || key.text === ' ') forTheRest = !forTheRest;
        else if (key.text === 'd' && diff)
          viewer = diffViewer(diff(), 'read')({ redraw, finish: () => (viewer = undefined) });
        else question.press(key);
      },
    };
  };
}

function questionFor(conflicts: Conflict[], at: number): Question {
  const { name, isText, isUndo, reason } = conflicts[at]!;
  const position = conflicts.length > 1 ? ` (${grouped(at + 1)} of ${grouped(conflicts.length)})` : '';
  const usual = isText
    ? 'The same lines were changed again later:'
    : 'Changed again later, and cannot be merged by line:';
  return {
    title: `Which version should stay?${position}`,
    sections: [{ heading: reason ?? usual, items: [{ name }] }],
    choices: CHOICES.filter(([resolution]) => isText || resolution !== 'markers').map(([, label, inAnUndo = label]) =>
      isUndo ? inAnUndo : label,
    ),
  };
}
