import type { Rollout } from '../codex/rollout.js';
import { CodexrError } from '../base/errors.js';
import type { Section } from '../terminal/dialog.js';
import type { PlannedPath } from '../restore/plan.js';
import type { RestoreRequest } from '../engine/restore.js';
import type { Session } from './session.js';
import { count, detailOf, displayPath, failedPaths } from './wording.js';

// The sweep that starts as the command is typed serves the whole rewind. The watcher reports what changes
// after it, and a file that is written unseen meanwhile is still not overwritten.
const SWEEP_LASTS_MS = 2000;

interface Proposal {
  verb: 'Rewind' | 'Redo';
  conversation: Rollout | undefined;
  files: RestoreRequest | undefined;
  remarks?: string[];
  /** Ask even if there is nothing to say. */
  title?: string;
}

/** Plans the restore, and asks only if there is something to say. Gives the restore to make, or undefined on Esc. */
export async function confirm(
  session: Session,
  { verb, conversation, files, remarks = [], title }: Proposal,
): Promise<{ files?: RestoreRequest } | undefined> {
  const { engine, follower, tui, ui } = session;
  const {
    paths = [],
    roots = [],
    movedHeads = [],
  } = files ? await engine.preview({ ...files, sweptWithin: SWEEP_LASTS_MS }, { check: true }) : {};
  const base = roots[0] ?? '';
  const undecided = paths.filter(({ path }) => files?.ticks?.[path] === undefined);
  const section = (heading: string, listed: PlannedPath[], detailed = false): Section[] => {
    const items = listed.map(planned => ({
      name: displayPath(planned.path, base, planned.isFolder),
      detail: detailed ? detailOf(planned) : undefined,
    }));
    return items.length > 0 ? [{ heading, items }] : [];
  };
  const by = (author: string): PlannedPath[] =>
    undecided.filter(planned => planned.action !== 'gap' && planned.author === author);
  const redo = verb === 'Redo';
  const sections = [
    ...section(
      redo
        ? 'Changed since the rewind; these will be replaced:'
        : 'Also changed outside this conversation; these will be restored, and /redo brings them back:',
      by('both'),
    ),
    ...section(
      redo ? 'Changed since the rewind; these will be kept:' : 'Changed outside this conversation; these will be kept:',
      by('outside'),
    ),
    ...section('Changed while another conversation was also working here; these will be kept:', by('overlap')),
    ...section('These cannot be restored:', failedPaths(paths), true),
  ];

  const agents = conversation ? await follower.agentsRunning(conversation) : 0;
  const said = [
    ...remarks,
    ...movedHeads.map(
      root =>
        `Git HEAD has moved${root === base ? '' : ` in ${displayPath(root, base)}`} since then. It stays where it is.`,
    ),
    ...(tui.backgroundCommands > 0 ? [`${count(tui.backgroundCommands, 'background command')} will be stopped.`] : []),
    ...(agents > 0 ? [`${count(agents, 'sub-agent')} will be stopped.`] : []),
  ];
  if (!title && sections.length === 0 && said.length === 0)
    return { files: files && { ...files, sweptWithin: SWEEP_LASTS_MS } };

  const keeps = undecided.filter(planned => planned.action === 'keep').length;
  const choices = keeps > 0 ? [`${verb}, and keep ${count(keeps, 'file')}`, `${verb}, and restore everything`] : [verb];
  const choice = await ui.ask({ title: title ?? `${verb}?`, sections, remarks: said, choices });
  return choice === undefined ? undefined : { files: files && { ...files, all: choice === 1 } };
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
