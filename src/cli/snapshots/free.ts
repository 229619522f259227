import { CodexrError, hasErrno, UNWRITABLE } from '../../base/errors.js';
import type { Collected } from '../../engine/upkeep.js';
import { formatSize } from '../../session/wording.js';
import { count } from '../../terminal/text.js';
import { complain } from '../report.js';
import type { Context } from './context.js';
import { projectName, sizeRow } from './sizes.js';

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export async function remove(
  { engine, out, place }: Context,
  given: string,
  { yes }: { yes?: boolean },
): Promise<number> {
  const { id, label } = await engine.describe(place, given);
  out.requireAnswerable('delete', yes);
  if (!yes && !(await out.confirm(`Delete snapshot ${id}${label ? ` (${label})` : ''}?`))) return 1;
  await engine.remove(place, id);
  out.emit({ deleted: id }, [`Deleted ${id}. \`codexr snapshots gc\` frees its space now.`]);
  return 0;
}

export async function gc(
  context: Context,
  { olderThan, dryRun, yes }: { olderThan?: string; dryRun?: boolean; yes?: boolean },
): Promise<number> {
  const { out } = context;
  const before = olderThan === undefined ? undefined : Date.now() - parseAge(olderThan);
  if (before !== undefined && !dryRun) out.requireAnswerable('gc --older-than', yes);
  if (before !== undefined && !dryRun && !yes) {
    const { droppedSnapshots: old } = await collectAll(context, before, true);
    if (!(await out.confirm(`Delete ${count(old, 'snapshot')} of prompts and restores, in all directories?`))) return 1;
  }
  const { failed, ...total } = await collectAll(context, before, dryRun);
  for (const { project, droppedSnapshots, freedBytes } of total.projects)
    out.emit(
      undefined,
      sizeRow(freedBytes, [
        ...projectName(project),
        droppedSnapshots > 0 ? `  ${count(droppedSnapshots, 'snapshot')}` : '',
      ]),
    );
  const [snapshots, size] = [count(total.droppedSnapshots, 'snapshot'), formatSize(total.freedBytes)];
  out.emit({ dryRun, ...total }, [
    dryRun ? `Would drop ${snapshots} and free about ${size}.` : `Dropped ${snapshots} and freed ${size}.`,
  ]);
  return failed ? 1 : 0;
}

interface Total extends Collected {
  /** Those that have something to free, the most first. */
  projects: (Collected & { project: string })[];
  failed: boolean;
}

/** A project that is damaged or held up is named, and keeps no other from being seen to. */
async function collectAll({ engine, home }: Context, before?: number, dryRun?: boolean): Promise<Total> {
  const { missingFamilies } = await import('../../session/retention.js');
  const total: Total = { droppedSnapshots: 0, freedBytes: 0, projects: [], failed: false };
  for (const { project, families } of await engine.families()) {
    const deleted = missingFamilies(home, families).map(({ id }) => id);
    try {
      const { droppedSnapshots, freedBytes } = await engine.collect(project, { deleted, before, dryRun });
      total.droppedSnapshots += droppedSnapshots;
      total.freedBytes += freedBytes;
      if (droppedSnapshots + freedBytes > 0) total.projects.push({ project, droppedSnapshots, freedBytes });
    } catch (error) {
      if (!hasErrno(error, 'store-damaged', 'busy', 'EIO', 'EISDIR', ...UNWRITABLE)) throw error;
      complain(error);
      total.failed = true;
    }
  }
  total.projects.sort((a, b) => b.freedBytes - a.freedBytes);
  return total;
}

function parseAge(age: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(age) ?? [];
  if (!amount) throw new CodexrError('usage', `--older-than takes an age such as 90m, 12h, 30d or 2w, not "${age}"`);
  return Number(amount) * UNIT_SECONDS[unit]! * 1000;
}
