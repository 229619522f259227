import { CodexrError } from '../../base/errors.js';
import { countsOf, detailOf, displayPath, failedPaths, summarize } from '../../session/wording.js';
import { toNative } from '../../base/paths.js';
import type { Style } from '../../terminal/text.js';
import type { PlannedPath } from '../../restore/plan.js';
import type { Preview, RestoreRequest } from '../../engine/restore.js';
import { selectedPaths, takenHere, type Context } from './context.js';
import { pathFields } from './output.js';

const STYLES: Record<PlannedPath['action'], Style> = {
  restore: 'added',
  remove: 'removed',
  keep: 'accent',
  gap: 'warning',
};

interface Options {
  dryRun?: boolean;
  all?: boolean;
  yes?: boolean;
}

export function restore(context: Context, snapshot: string, options: Options): Promise<number> {
  return carryOut(context, { snapshot, all: options.all, only: selectedPaths(context) }, options);
}

export async function redo(context: Context, options: Options): Promise<number> {
  const { engine, cwd } = context;
  const stack = (await engine.redoStack('files')).filter(({ safety }) => safety);
  const [latest] = takenHere(stack, cwd, engine.store.records());
  if (!latest) throw new CodexrError('not-found', 'Nothing to redo: there is no restore to undo in this directory');
  return carryOut(context, { snapshot: latest.safety!, redo: true, all: options.all }, options, latest.id);
}

async function carryOut(
  context: Context,
  request: RestoreRequest,
  { dryRun, yes }: Options,
  undoes?: string,
): Promise<number> {
  const { engine, out } = context;
  if (!dryRun) out.requireAnswerable(undoes ? 'redo' : 'restore', yes);
  const preview = dryRun || !yes ? await engine.preview(request, { check: true }) : undefined;
  if (preview) {
    listPaths(context, preview);
    out.emit(dryRun ? { dryRun, ...countsOf(preview.paths) } : undefined, [
      `${sentence(summarize(preview.paths, true))}.`,
    ]);
    if (dryRun) return failedPaths(preview.paths).length > 0 ? 3 : 0;
    if (!(await out.confirm(`Restore in ${toNative(preview.roots[0]!)}?`))) return 1;
  }
  const outcome = await engine.restore(request, { undoes });
  listPaths(context, preview ? { ...outcome, paths: failedPaths(outcome.paths), movedHeads: [] } : outcome);
  const undo = undoes
    ? `Snapshot ${outcome.safety} holds the files as they were.`
    : '`codexr snapshots redo` undoes it.';
  out.emit({ ...countsOf(outcome.paths), safety: outcome.safety }, [`${sentence(summarize(outcome.paths))}. ${undo}`]);
  return failedPaths(outcome.paths).length > 0 ? 3 : 0;
}

function listPaths({ out, cwd }: Context, { paths, movedHeads }: Preview): void {
  for (const planned of paths) {
    const action = planned.action !== 'gap' ? planned.action : planned.expected ? 'skip' : 'cannot';
    const reason = detailOf(planned);
    out.emit({ action, ...pathFields(planned.path), reason }, [
      [action.padEnd(8), STYLES[planned.action]],
      displayPath(planned.path, cwd, planned.isFolder),
      [reason ? `  (${reason})` : '', 'dim'],
    ]);
  }
  for (const root of movedHeads)
    out.emit({ headMoved: toNative(root) }, [
      `Git HEAD has moved in ${toNative(root)} since the snapshot. It stays where it is.`,
    ]);
}

const sentence = (text: string): string => text[0]!.toUpperCase() + text.slice(1);
