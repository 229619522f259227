import type { BytePath } from '../base/paths.js';
import type { Choices, Plan, PlannedPath, Why } from '../engine/api.js';
import type { Question, Section } from '../terminal/dialog.js';
import { count } from '../terminal/text.js';
import {
  describeGit,
  describeReinstall,
  describeSwitch,
  detailOf,
  explainObstacle,
  foldGenerated,
  isActedOn,
  isConflict,
  isUnremovable,
  nameOne,
  whyOf,
} from './wording.js';

interface Group extends Omit<Section, 'items'> {
  /** A path is in the first group that holds it. */
  holds(planned: PlannedPath): boolean;
  isDetailed?: boolean;
}

const is =
  (action: PlannedPath['action'], why: Why) =>
  (planned: PlannedPath): boolean =>
    planned.action === action && whyOf(planned) === why;
const isLost = (planned: PlannedPath): boolean => planned.action === 'gap' && !planned.expected;

/** Most alarming first. */
const GROUPS: Group[] = [
  {
    holds: planned => isLost(planned) && !isUnremovable(planned),
    tone: 'lost',
    heading: 'These cannot be restored:',
    isDetailed: true,
  },
  {
    holds: is('keep', 'derived'),
    tone: 'stays',
    heading: 'These may hold a copy of that, and will be kept:',
  },
  {
    holds: is('keep', 'open'),
    tone: 'stays',
    heading: 'Open in another program, so these will be left alone:',
    advice: 'To have them restored, press Esc, stop that program and try again.',
    isDetailed: true,
  },
  {
    holds: isConflict,
    tone: 'stays',
    heading: 'Changed again later, and not mergeable; you will be asked about each:',
  },
  {
    holds: is('keep', 'arrived'),
    tone: 'stays',
    heading: 'Moved here from elsewhere, and maybe the only copy; these will be kept:',
    advice: 'Move them back yourself.',
  },
  {
    holds: is('restore', 'arrived'),
    tone: 'returns',
    heading: 'Moved here, then changed or deleted; these will be as they came:',
    advice: 'Move them back yourself.',
  },
  {
    holds: is('keep', 'unsure'),
    tone: 'stays',
    heading: 'Changed by you or by a command that was still running; these will be kept:',
  },
  {
    holds: is('keep', 'overlap'),
    tone: 'stays',
    heading: 'Changed while another conversation was also working here; these will be kept:',
  },
  {
    holds: is('keep', 'repository'),
    tone: 'stays',
    heading: 'A repository that was made here stays:',
    advice: 'Delete it yourself if you do not want it.',
  },
  {
    holds: planned => isLost(planned) && isUnremovable(planned),
    tone: 'stays',
    heading: 'New, but not saved, so /redo could not bring them back; these will be kept:',
    advice: 'Delete them yourself if you do not want them.',
  },
  { holds: is('keep', 'outside'), tone: 'stays', heading: 'Changed outside this conversation; these will be kept:' },
  {
    holds: is('merge', 'unsure'),
    tone: 'stays',
    heading: 'Also changed by you or by a command that was still running; those changes will be kept:',
  },
  {
    holds: is('restore', 'unsure'),
    tone: 'returns',
    heading: 'Deleted by you or by a command that was still running; these will come back:',
  },
  { holds: ({ action }) => action === 'remove', tone: 'goes', heading: 'These will be removed:' },
  { holds: isActedOn, tone: 'returns', heading: 'These will be restored:', isDetailed: true },
];

/** "Restore everything" does not reach these: it would break or lose them. */
const KEPT_ANYWAY: (Why | undefined)[] = ['open', 'arrived', 'derived', 'repository', 'unticked'];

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
  const said = plan ? [...describeSwitch(plan), ...describeGit(plan, base), ...remarks] : remarks;
  const choices = choicesOf(plan, paths, verb);
  return {
    question: {
      title: `${verb}?`,
      sections: sectionsOf(paths, base),
      remarks: [...said, ...describeReinstall(paths, base)],
      choices: choices.map(([text]) => text),
    },
    answers: choices.map(([, answer]) => answer),
    isNeedless: said.length === 0 && !paths.some(needsAsking),
  };
}

function needsAsking(planned: PlannedPath): boolean {
  if (isConflict(planned) || isUnremovable(planned) || ('routine' in planned && planned.routine)) return false;
  const why = whyOf(planned);
  return isLost(planned) || planned.action === 'keep' || why === 'unsure' || why === 'arrived';
}

function sectionsOf(paths: PlannedPath[], base: BytePath): Section[] {
  const listed = foldGenerated(paths, base);
  const groups = listed.map(planned => GROUPS.find(group => group.holds(planned)));
  return GROUPS.flatMap(group => {
    const members = listed.filter((_, index) => groups[index] === group);
    const items = members.map(planned => {
      const detail = group.isDetailed ? detailOf(planned, base) : undefined;
      return { name: nameOne(planned, base), detail };
    });
    const { heading, tone, advice = adviceOn(members) } = group;
    return items.length > 0 ? [{ heading, tone, advice, items }] : [];
  });
}

function adviceOn(paths: PlannedPath[]): string | undefined {
  const advice = paths.map(planned =>
    planned.action === 'gap' ? explainObstacle(planned.obstacle).advice : undefined,
  );
  return [...new Set(advice)].filter(Boolean).join(' ') || undefined;
}

function choicesOf(plan: Plan | undefined, paths: PlannedPath[], verb: string): [string, Choices | undefined][] {
  const isKept = (planned: PlannedPath): boolean =>
    (planned.action === 'keep' && !KEPT_ANYWAY.includes(whyOf(planned))) || is('merge', 'unsure')(planned);
  const keeps = paths.filter(isKept).length;
  const offersGit = plan !== undefined && !plan.putsGitBack && plan.git.some(({ canPutBack }) => canPutBack);
  const choices: [string, Choices | undefined][] = [];
  if (plan && describeSwitch(plan).length > 0) choices.push(['Cancel', undefined]);
  if (keeps > 0) choices.push([`${verb}, and keep ${count(keeps, 'file')}`, {}]);
  else choices.push([offersGit ? `${verb}, and leave git as it is` : verb, {}]);
  if (offersGit) choices.push([`${verb}, and put git back too`, { git: true }]);
  if (keeps > 0) choices.push([`${verb}, and restore everything`, { all: true }]);
  if (keeps > 0 && offersGit) choices.push([`${verb}, and restore everything, git too`, { all: true, git: true }]);
  return choices;
}
