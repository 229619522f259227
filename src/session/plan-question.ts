import type { Choices, Plan, PlannedPath, Why } from '../engine/api.js';
import type { Question, Section } from '../terminal/dialog.js';
import { count } from '../terminal/text.js';
import {
  describeGit,
  describeReinstall,
  describeSwitch,
  detailOf,
  displayPath,
  explainObstacle,
  failedPaths,
  whyOf,
} from './wording.js';

/** The paths that stay, by why, most alarming first. */
const STAYING: [Why, heading: string, advice?: string][] = [
  ['open', 'Open in another program, so these will be left alone:', 'Stop that program first to have them restored.'],
  ['conflict', 'Changed again later, and not mergeable; you will be asked about each:'],
  ['arrived', 'Moved here from elsewhere, and maybe the only copy; these will be kept:', 'Move them back yourself.'],
  ['unsure', 'Changed by you or by a command that was still running; these will be kept:'],
  ['overlap', 'Changed while another conversation was also working here; these will be kept:'],
  ['repository', 'A repository that was made here stays:', 'Delete it yourself if you do not want it.'],
  ['outside', 'Changed outside this conversation; these will be kept:'],
];
/** "Restore everything" does not reach these: it would break or lose them. */
const KEPT_ANYWAY: (Why | undefined)[] = ['open', 'arrived', 'repository', 'unticked'];

export interface PlanQuestion {
  question: Question;
  /** What each choice means. Undefined cancels. */
  answers: (Choices | undefined)[];
  /** Without the conflicts, which have a dialog of their own, there is nothing to say. */
  isNeedless: boolean;
}

/** What cannot come back, what stays and what goes, with the safe choice first. */
export function questionOf(
  plan: Plan | undefined,
  verb: string,
  remarks: string[],
  decided: Choices = {},
): PlanQuestion {
  const base = plan?.roots[0] ?? '';
  const paths = (plan?.paths ?? []).filter(({ path }) => decided.ticks?.[path] === undefined);
  const section = (fields: Omit<Section, 'items'>, listed: PlannedPath[], isDetailed = false): Section[] => {
    const items = listed.map(planned => ({
      name: displayPath(planned.path, base, planned.isFolder),
      detail: isDetailed ? detailOf(planned, base) : undefined,
    }));
    return items.length > 0 ? [{ ...fields, items }] : [];
  };
  const [lost, kept] = [failedPaths(paths), paths.filter(({ action }) => action === 'keep')];
  const advice = new Set(lost.flatMap(one => (one.action === 'gap' && explainObstacle(one.obstacle).advice) || []));
  const doubtful = paths.filter(planned => planned.action !== 'keep' && whyOf(planned) === 'unsure');
  const mixed = doubtful.filter(({ action }) => action === 'merge');
  const attention = [
    ...section(
      { heading: 'These cannot be restored:', tone: 'lost', advice: [...advice].join(' ') || undefined },
      lost,
      true,
    ),
    ...STAYING.flatMap(([why, heading, hint]) =>
      section(
        { heading, tone: 'stays', advice: hint },
        kept.filter(planned => whyOf(planned) === why),
        why === 'open',
      ),
    ),
    ...section(
      { heading: 'Deleted by you or by a command that was still running; these will come back:', tone: 'returns' },
      doubtful.filter(one => !mixed.includes(one)),
    ),
    ...section(
      {
        heading: 'Also changed by you or by a command that was still running; those changes will be kept:',
        tone: 'stays',
      },
      mixed,
    ),
  ];
  const doing = (...actions: string[]): PlannedPath[] =>
    paths.filter(planned => actions.includes(planned.action) && whyOf(planned) !== 'unsure');
  const effects = [
    ...section({ heading: 'These will be removed:', tone: 'goes' }, doing('remove')),
    ...section({ heading: 'These will be restored:', tone: 'returns' }, doing('restore', 'merge', 'move'), true),
  ];

  const switched = plan ? describeSwitch(plan) : [];
  const said = [...switched, ...(plan ? describeGit(plan, base) : []), ...remarks];
  const keeps = kept.filter(planned => !KEPT_ANYWAY.includes(whyOf(planned))).length + mixed.length;
  const offersGit = plan !== undefined && !plan.putsGitBack && plan.git.some(({ canPutBack }) => canPutBack);
  const choices: [string, Choices | undefined][] = [];
  if (switched.length > 0) choices.push(['Cancel', undefined]);
  choices.push([
    keeps > 0 ? `${verb}, and keep ${count(keeps, 'file')}` : `${verb}${offersGit ? ', and leave git as it is' : ''}`,
    {},
  ]);
  if (offersGit) choices.push([`${verb}, and put git back too`, { git: true }]);
  if (keeps > 0) choices.push([`${verb}, and restore everything`, { all: true }]);
  if (keeps > 0 && offersGit) choices.push([`${verb}, and restore everything, git too`, { all: true, git: true }]);

  const isOnlyConflicts = lost.length + doubtful.length === 0 && kept.every(planned => whyOf(planned) === 'conflict');
  return {
    question: {
      title: `${verb}?`,
      sections: [...attention, ...effects],
      remarks: [...said, ...describeReinstall(paths, base)],
      choices: choices.map(([text]) => text),
    },
    answers: choices.map(([, answer]) => answer),
    isNeedless: isOnlyConflicts && said.length === 0,
  };
}
