import { layoutOf } from '../../base/layout.js';
import { toNative } from '../../base/paths.js';
import type { Verdict } from '../../engine/checking.js';
import { damagedMoves, removeMoveJournal } from '../../session/move-journal.js';
import { count } from '../../terminal/text.js';
import type { Context } from './context.js';

const PATHS_SHOWN = 10;

export const isSound = ({ damagedLog, damagedJournals, broken, unchecked }: Verdict): boolean =>
  !unchecked && damagedLog.length + damagedJournals.length + broken.length === 0;

export async function verify({ engine, home, out }: Context): Promise<number> {
  const verdicts = await engine.verify();
  const moves = damagedMoves(layoutOf(home));
  for (const path of moves)
    out.emit({ damagedMove: path }, [`The journal of an interrupted rewind is damaged: ${path}.`]);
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
  const [ok, snapshots, objects] = [moves.length === 0 && verdicts.every(isSound), sum('snapshots'), sum('objects')];
  const verdict = ok ? 'All are whole.' : 'Run `codexr snapshots repair`.';
  out.emit({ ok, snapshots, objects }, [
    `Checked ${count(snapshots, 'snapshot')} and ${count(objects, 'object')}. ${verdict}`,
  ]);
  return ok ? 0 : 1;
}

export async function repair({ engine, home, out }: Context): Promise<number> {
  const outcomes = await engine.repair();
  const repairs = outcomes.filter(({ unchecked }) => !unchecked);
  const moves = damagedMoves(layoutOf(home));
  for (const path of moves) {
    removeMoveJournal(path);
    out.emit({ abandonedMove: path }, [
      'Lost: the journal of an interrupted rewind. Both of its conversations are kept; the files may agree with either.',
    ]);
  }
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
  const lost = repairs.filter(one => one.lostRecords + one.abandonedRestores.length + one.losses.length > 0);
  const [repaired, passedOver] = [repairs.length + moves.length, outcomes.length - repairs.length];
  const verdict = lost.length + moves.length > 0 ? 'Repaired.' : 'Repaired, and nothing was lost.';
  const rest = passedOver > 0 ? ` ${count(passedOver, 'project')} could not be checked.` : '';
  out.emit({ repaired, passedOver }, [(repaired > 0 ? verdict : 'Nothing needed repair.') + rest]);
  return passedOver > 0 ? 1 : 0;
}
