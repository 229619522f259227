import { CodexrError } from '../../base/errors.js';
import { toNative } from '../../base/paths.js';
import type { Choices, Plan, PlannedPath, PlanRequest, Why } from '../../engine/api.js';
import { agreeOn } from '../../session/agreement.js';
import {
  countsOf,
  describeGit,
  describeSwitch,
  detailOf,
  displayPath,
  explainObstacle,
  failedPaths,
  isConflict,
  summarize,
  whyOf,
} from '../../session/wording.js';
import type { Style } from '../../terminal/text.js';
import { selectedPaths, type Context } from './context.js';
import { pathFields } from './output.js';

const STYLES: Record<PlannedPath['action'], Style> = {
  restore: 'added',
  merge: 'added',
  move: 'added',
  remove: 'removed',
  keep: 'accent',
  reinstall: 'warning',
  gap: 'warning',
};

export interface RestoreOptions {
  dryRun?: boolean;
  all?: boolean;
  git?: boolean;
  yes?: boolean;
  anyBranch?: boolean;
  conflicts?: 'keep' | 'restore' | 'markers';
}

/** A plan, with the answers about conflicts that it was made for. */
type Chosen = Plan & Pick<Choices, 'ticks'>;

export function restore(context: Context, snapshot: string, options: RestoreOptions): Promise<number> {
  return carryOut(context, 'restore', { goal: { kind: 'rewind', snapshot }, only: selectedPaths(context) }, options);
}

export function revert(context: Context, snapshot: string, options: RestoreOptions): Promise<number> {
  return carryOut(context, 'revert', { goal: { kind: 'undo', snapshot }, only: selectedPaths(context) }, options);
}

export async function redo(context: Context, options: RestoreOptions): Promise<number> {
  const latest = (await context.engine.redoStack(context.place, 'files')).find(({ safety }) => safety);
  if (!latest) throw new CodexrError('not-found', 'Nothing to redo: there is no restore to undo in this directory');
  return carryOut(context, 'redo', { goal: { kind: 'redo', restore: latest.id } }, { ...options, git: latest.git });
}

async function carryOut(
  context: Context,
  verb: string,
  request: PlanRequest,
  options: RestoreOptions,
): Promise<number> {
  const { engine, out, place } = context;
  const { dryRun, yes, all, git } = options;
  if (!dryRun) out.requireAnswerable(verb, yes);
  const plan = async (choices: Choices): Promise<Chosen> => ({
    ...(await engine.plan(place, { ...request, all, git, ...choices, check: dryRun || !yes })),
    ticks: choices.ticks,
  });
  const first = await plan({});
  if (dryRun)
    return preview(context, options.conflicts ? await plan({ ticks: await resolve(context, first, options) }) : first);

  const ask = async (shown: Plan, isAgain: boolean): Promise<Choices | 'as-shown' | undefined> => {
    const [switched] = describeSwitch(shown);
    if (yes && switched && !options.anyBranch)
      throw new CodexrError('io', `${switched} No file was changed`, { hint: 'Switch back, or pass --any-branch.' });
    if (isAgain && !yes) out.emit(undefined, [['The files have changed since you were asked.', 'warning']]);
    if (!yes) describe(context, shown, outlook(shown));
    const ticks = await resolve(context, shown, options);
    if (yes) return Object.keys(ticks).length > 0 ? { ticks } : 'as-shown';
    return (await out.confirm(`${sentence(verb)} in ${toNative(shown.roots[0]!)}?`)) ? { ticks } : undefined;
  };
  const agreed = await agreeOn(first, plan, ask);
  if (!agreed) return 1;
  const undoes = request.goal.kind === 'redo' ? request.goal.restore : undefined;
  const { paths, safety } = await engine.apply(agreed, { undoes });
  const undo = undoes ? ` Snapshot ${safety} holds the files as they were.` : ' `codexr snapshots redo` undoes it.';
  const closing = `${sentence(summarize(paths))}.${agreed.putsGitBack ? ' Git was put back too.' : ''}${safety ? undo : ''}`;
  describe(context, yes ? { ...agreed, paths } : { ...agreed, paths: failedPaths(paths), git: [] }, closing, {
    ...countsOf(paths),
    safety,
  });
  return exitCodeOf(paths);
}

const outlook = ({ paths, putsGitBack }: Plan): string =>
  `${sentence(summarize(paths, true))}.${putsGitBack ? ' Git goes back too.' : ''}`;

function preview(context: Context, plan: Plan): number {
  describe(context, plan, outlook(plan), { dryRun: true, ...countsOf(plan.paths) });
  return exitCodeOf(plan.paths);
}

/** Each conflict is kept, unless the option or the user says otherwise. */
async function resolve(
  { out, cwd }: Context,
  { paths }: Plan,
  { conflicts, yes }: RestoreOptions,
): Promise<NonNullable<Choices['ticks']>> {
  const ticks: NonNullable<Choices['ticks']> = {};
  for (const planned of paths) {
    if (!isConflict(planned)) continue;
    const question = `${displayPath(planned.path, cwd)}: keep yours, restore it${planned.canMark ? ', or write conflict markers? [K/r/m]' : '? [K/r]'}`;
    const choice = (conflicts ?? (yes ? 'keep' : await out.ask(question))).charAt(0).toLowerCase();
    if (choice === 'r') ticks[planned.path] = true;
    if (choice === 'm' && planned.canMark) ticks[planned.path] = 'markers';
  }
  return ticks;
}

function describe({ out, cwd }: Context, plan: Chosen, closing: string, summary?: object): void {
  const width = plan.paths.some(({ action }) => action === 'reinstall') ? 'reinstall'.length : 'restore'.length;
  for (const planned of plan.paths) {
    const action = planned.action === 'gap' ? gapVerb(planned.expected) : planned.action;
    const isMarked = action === 'merge' && plan.ticks?.[planned.path] === 'markers';
    const reason = isMarked ? 'with conflict markers, for you to resolve' : detailOf(planned, cwd);
    out.emit({ action, ...pathFields(planned.path), reason }, [
      [`${action.padEnd(width)} `, STYLES[planned.action]],
      displayPath(planned.path, cwd, planned.isFolder),
      [reason ? `  (${reason})` : '', 'dim'],
    ]);
  }
  const advice = failedPaths(plan.paths).flatMap(
    one => (one.action === 'gap' && explainObstacle(one.obstacle).advice) || [],
  );
  const keeps = (why: Why): boolean => plan.paths.some(one => one.action === 'keep' && whyOf(one) === why);
  if (keeps('open')) advice.push('Close what has those files open, and run this again.');
  // Without a summary the user is about to be asked.
  if (keeps('conflict') && summary)
    advice.push('`--conflicts restore` replaces such files, and `--conflicts markers` writes both versions.');
  for (const text of new Set(advice)) out.emit(undefined, [text]);
  for (const text of [...describeSwitch(plan), ...describeGit(plan, cwd)]) out.emit({ git: text }, [text]);
  if (!plan.putsGitBack && plan.git.some(({ canPutBack }) => canPutBack))
    out.emit(undefined, ['--git puts that back too.']);
  out.emit(summary, [closing]);
}

/** A file that is open, or that both changed, keeps the turn's changes too. */
function exitCodeOf(paths: PlannedPath[]): number {
  const isLeft = (planned: PlannedPath): boolean => ['open', 'conflict'].includes(whyOf(planned)!);
  return failedPaths(paths).length > 0 || paths.some(isLeft) ? 3 : 0;
}

const gapVerb = (isExpected: boolean): string => (isExpected ? 'skip' : 'cannot');
const sentence = (text: string): string => text[0]!.toUpperCase() + text.slice(1);
