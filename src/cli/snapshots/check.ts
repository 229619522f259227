import { toNative } from '../../base/paths.js';
import type { Verdict } from '../../engine/checking.js';
import { count } from '../../terminal/text.js';
import type { Context } from './context.js';

const PATHS_SHOWN = 10;

export const isSound = ({ damagedLog, damagedJournals, broken }: Verdict): boolean =>
  damagedLog.length + damagedJournals.length + broken.length === 0;

export async function verify({ engine, out }: Context): Promise<number> {
  const verdicts = await engine.verify();
  for (const { project, damagedLog, damagedJournals, broken } of verdicts) {
    for (const offset of damagedLog)
      out.emit({ project, damagedLogAt: offset }, [
        `The log is damaged at byte ${offset} in ${project}; a snapshot may be missing from it.`,
      ]);
    for (const id of damagedJournals)
      out.emit({ project, damagedJournal: id }, [`The journal of an interrupted restore is damaged in ${project}.`]);
    for (const { id, path } of broken)
      out.emit({ id, damaged: toNative(path) }, [`Snapshot ${id} is damaged: it cannot give back ${toNative(path)}.`]);
  }
  const sum = (field: 'snapshots' | 'objects'): number => verdicts.reduce((total, one) => total + one[field], 0);
  const [ok, snapshots, objects] = [verdicts.every(isSound), sum('snapshots'), sum('objects')];
  const verdict = ok ? 'All are whole.' : 'Run `codexr snapshots repair`.';
  out.emit({ ok, snapshots, objects }, [
    `Checked ${count(snapshots, 'snapshot')} and ${count(objects, 'object')}. ${verdict}`,
  ]);
  return ok ? 0 : 1;
}

export async function repair({ engine, out }: Context): Promise<void> {
  const repairs = await engine.repair();
  for (const { project, lostRecords, abandonedRestores, healed, losses } of repairs) {
    if (lostRecords > 0)
      out.emit({ project, lostRecords }, [
        `Lost in ${project}: ${count(lostRecords, 'part')} of the log, with any snapshot that was recorded there.`,
      ]);
    for (const id of abandonedRestores)
      out.emit({ project, abandonedRestore: id }, [
        `Lost in ${project}: the journal of an interrupted restore. Restore again, since the files may be half way.`,
      ]);
    if (healed > 0)
      out.emit({ project, healed }, [`Made ${count(healed, 'snapshot')} whole again from the files on disk.`]);
    for (const { id, label, paths, dropped } of losses) {
      const names = paths.slice(0, PATHS_SHOWN).map(toNative).join(', ');
      const lost = dropped
        ? 'all of it'
        : `${names}${paths.length > PATHS_SHOWN ? ` and ${paths.length - PATHS_SHOWN} more` : ''}`;
      out.emit({ project, id, dropped, lost: paths.map(toNative) }, [
        `Lost from snapshot ${id}${label ? ` (${label})` : ''}: ${lost}.`,
      ]);
    }
  }
  const isLossless = repairs.every(one => one.lostRecords + one.abandonedRestores.length + one.losses.length === 0);
  const verdict =
    repairs.length === 0 ? 'Nothing needed repair.' : `Repaired${isLossless ? ', and nothing was lost' : ''}.`;
  out.emit({ repaired: repairs.length }, [verdict]);
}
