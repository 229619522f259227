import { CodexrError } from '../base/errors.js';
import type { Rollout } from '../codex/rollout.js';
import { requireApplicable, type Choices, type Place, type Plan, type PlanRequest } from '../engine/api.js';
import { count } from '../terminal/text.js';
import { agreeOn } from './agreement.js';
import { planDiff } from './diff-source.js';
import { questionOf } from './plan-question.js';
import type { Session } from './session.js';
import { placeOf } from './site.js';
import { stopCommands, type Arrival } from './travel.js';
import { describeGit, describeOutcome, displayPath, isConflict } from './wording.js';

// The sweep that starts as the command is typed serves the whole rewind. The watcher reports what changes
// after it, and a file that is written unseen meanwhile is still not overwritten.
const SWEEP_LASTS_MS = 2000;
const TICKS = { keep: false, restore: true, markers: 'markers' } as const;

export interface Proposal {
  /** Begins the title and each choice. */
  verb: string;
  conversation: Rollout;
  /** Where the conversation has lost turns whose changes are still its own. */
  place?: Place;
  /** Without it, only the conversation moves. */
  files: PlanRequest | undefined;
  remarks?: string[];
  /** Ask even if there is nothing to say. */
  title?: string;
  /** The conversation stays, so its commands run on unless they are in the way. */
  leavesCommands?: boolean;
}

/** Plans the restore, and asks only if there is something to say. Gives the plan to apply, or undefined on Esc. */
export async function confirm(session: Session, proposal: Proposal): Promise<{ files?: Plan } | undefined> {
  const { engine, follower, tui, ui } = session;
  const { verb, conversation, files, remarks = [], title, leavesCommands } = proposal;
  const { denied } = (await follower.site()).place;
  const [commands, agents] = leavesCommands
    ? [0, 0]
    : [tui.backgroundCommands, await follower.agentsRunning(conversation)];
  let stops = [
    ...(commands > 0 ? [`${count(commands, 'background command')} will be stopped.`] : []),
    ...(agents > 0 ? [`${count(agents, 'sub-agent')} will be stopped.`] : []),
  ];
  const plan = (choices: Choices, sweptWithin = 0): Promise<Plan> =>
    engine.plan(proposal.place ?? placeOf(conversation, denied), {
      ...{ ...files!, ...choices, ticks: { ...files!.ticks, ...choices.ticks } },
      ...{ sweptWithin, check: true, open: stops.length > 0 ? 'others' : undefined },
    });

  const ask = async (shown: Plan | undefined, isAgain: boolean): Promise<Choices | 'as-shown' | undefined> => {
    const said = [...(isAgain ? ['The files have changed since you were asked.'] : []), ...remarks, ...stops];
    const { question, answers, isNeedless } = questionOf(shown, verb, said, files);
    const isAsked = !isNeedless || title !== undefined;
    const answer = isAsked ? answers[(await ui.ask({ ...question, title: title ?? question.title })) ?? -1] : {};
    const ticks = answer && (shown && !answer.all ? await askConflicts(session, shown, plan) : {});
    if (!ticks) return undefined;
    if (stops.length > 0) await stopCommands(session, conversation);
    stops = [];
    return isAsked || Object.keys(ticks).length > 0 ? { ...answer, ticks } : 'as-shown';
  };
  if (!files) return (await ask(undefined, false)) && {};
  const agreed = await agreeOn(await plan({}, SWEEP_LASTS_MS), plan, ask);
  if (agreed) requireApplicable(agreed);
  return agreed && { files: agreed };
}

async function askConflicts(
  { engine, ui }: Session,
  { paths, roots, isUndo }: Plan,
  plan: (choices: Choices, sweptWithin: number) => Promise<Plan>,
): Promise<Choices['ticks']> {
  const conflicts = paths.filter(isConflict);
  if (conflicts.length === 0) return {};
  const resolutions = await ui.askConflicts(
    conflicts.map(({ path, isFolder, canMark = false }) => ({
      name: displayPath(path, roots[0]!, isFolder),
      isText: canMark,
      isUndo,
      diff: () =>
        planDiff(engine, 'What restoring it would change', () =>
          plan({ only: [path], ticks: { [path]: true } }, Infinity),
        ),
    })),
  );
  // "Keep" needs no tick: that is what the plan does, and it may still take back the later turns' edits.
  const decided = resolutions?.flatMap((one, i) => (one === 'keep' ? [] : [[conflicts[i]!.path, TICKS[one]] as const]));
  return decided && Object.fromEntries(decided);
}

/** False if the user would rather let the turn run. */
export async function stopTurn({ tui, ui, follower, recorder }: Session, verb: string): Promise<boolean> {
  if (tui.title.working) {
    if ((await ui.ask({ title: 'A turn is still running', choices: [`Interrupt it, then ${verb}`] })) === undefined)
      return false;
    await tui.interrupt();
  }
  const conversation = await follower.refresh();
  if (!tui.title.thread && conversation?.transcript.running)
    throw new CodexrError('usage', `Interrupt the running turn first, then ${verb}`);
  await recorder.settled();
  return true;
}

/** The closing line: what was done, then the files by name and what stays in git. */
export function report({ ui }: Session, message: string, { paths, leftover }: Arrival, plan?: Plan): void {
  const base = plan?.roots[0] ?? '';
  const git = plan ? [...(plan.putsGitBack ? ['Git was put back too.'] : []), ...describeGit(plan, base)] : [];
  const archive = leftover ? [`The old conversation will be archived by a later codexr command: ${leftover}`] : [];
  ui.say(
    [message, ...describeOutcome(paths, base, plan?.isUndo), ...git, ...archive].join(' '),
    leftover ? 'warning' : undefined,
  );
}
