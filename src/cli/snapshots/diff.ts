import { toText, type BytePath } from '../../base/paths.js';
import { POLICIES } from '../../engine/api.js';
import type { Changes, FileChange } from '../../engine/changes.js';
import { displayPath } from '../../session/wording.js';
import { count, diffLine, type Line } from '../../terminal/text.js';
import { notify } from '../report.js';
import { selectedPaths, type Context } from './context.js';
import { pathFields } from './output.js';
import { formatDiff, nameInDiff } from './unified-diff.js';

export async function diff(
  context: Context,
  from: string,
  to: string | undefined,
  { stat }: { stat?: boolean },
): Promise<void> {
  const changes = await context.engine.compare(context.place, from, to, selectedPaths(context));
  await printChanges(context, changes, stat);
}

/** One file at a time, and with no lock held while a reader takes its time. */
export async function printChanges(
  context: Context,
  { project, roots, files }: Changes,
  stat?: boolean,
): Promise<void> {
  const { engine, out } = context;
  const base = roots[0]!;
  const isSaved = ({ before, after }: FileChange): boolean => before.kind !== 'unknown' && after.kind !== 'unknown';
  const saved = files.filter(isSaved);
  const counts = stat || out.json ? await engine.countLines(project, saved, { quickly: false }) : [];
  for (const [index, change] of saved.entries()) {
    const { added, removed } = counts[index] ?? { added: 0, removed: 0 };
    const record = { ...pathFields(change.path), status: statusOf(change), added, removed, binary: !counts[index] };
    if (stat) {
      const lines: Line = record.binary
        ? ['binary']
        : [
            [`+${added}`, 'added'],
            [` -${removed}`, 'removed'],
          ];
      out.emit(record, [` ${displayPath(change.path, base)} | `, ...lines]);
      continue;
    }
    const [name, oldName] = [nameInDiff(change.path, base), nameInDiff(change.from ?? change.path, base)];
    const lines = formatDiff(name, change, await engine.diff(project, change), oldName);
    if (out.json) out.emit({ ...record, diff: toText(`${lines.join('\n')}\n`) });
    // A pipe gets the bytes as they are, so that the diff applies.
    else if (!process.stdout.isTTY) out.write(Buffer.from(`${lines.join('\n')}\n`, 'latin1'));
    else for (const line of lines) out.emit(undefined, diffLine(line));
    await out.drained();
  }
  const sum = (side: 'added' | 'removed'): number => counts.reduce((total, lines) => total + (lines?.[side] ?? 0), 0);
  if (stat) out.emit(undefined, [` ${count(saved.length, 'file')} changed, +${sum('added')} -${sum('removed')}`]);
  for (const change of files) reportUnknown(change, base);
}

function statusOf({ before, after, from }: FileChange): string {
  if (from) return 'moved';
  if (before.kind === 'absent') return 'added';
  return after.kind === 'absent' ? 'deleted' : 'modified';
}

function reportUnknown({ path, before, after }: FileChange, base: BytePath): void {
  const unknown = [before, after].find(entry => entry.kind === 'unknown');
  const policy = unknown && POLICIES[unknown.reason];
  if (policy && policy.change !== 'nothing') notify(`${displayPath(path, base)} is not compared: ${policy.wording}`);
}
