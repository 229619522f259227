import type { Turn } from '../codex/transcript.js';
import { explain } from '../base/errors.js';
import type { BytePath } from '../base/paths.js';
import type { DiffHunk } from '../terminal/diff-model.js';
import type { PickerPrompt, PickerSource, PreviewRow, Ticks } from '../terminal/picker-model.js';
import type { Line } from '../terminal/text.js';
import type { PlannedPath } from '../restore/plan.js';
import type { RestoreRequest } from '../engine/restore.js';
import type { TurnStats } from '../engine/turns.js';
import type { RemoteEngine } from '../engine/remote-engine.js';
import { count, detailOf, displayPath, formatAge, summarize } from './wording.js';

export type Rewindable = PickerPrompt & { turn: Required<Turn> };

const ROWS = {
  gap: { verb: 'cannot', style: 'warning', ticked: undefined },
  keep: { verb: 'keep', style: 'accent', ticked: false },
  restore: { verb: 'restore', style: 'added', ticked: true },
  remove: { verb: 'remove', style: 'removed', ticked: true },
} as const;

/** Newest first, each with its snapshots. */
export async function rewindablePrompts(engine: RemoteEngine, turns: Turn[]): Promise<Rewindable[]> {
  const prompted = turns.filter((turn): turn is Required<Turn> => turn.prompt !== undefined).reverse();
  const snapshots = await engine.snapshotsOf(prompted.map(turn => turn.id));
  return prompted.map((turn, i) => {
    const [start, ...steps] = snapshots[i] ?? [];
    const text = turn.prompt.text || '[image]';
    return {
      turn,
      text,
      time: turn.time,
      snapshot: start?.id,
      late: start?.late,
      steps: steps.map(step => ({ text: step.label ?? 'tool', snapshot: step.id })),
    };
  });
}

export function pickerSource(
  engine: RemoteEngine,
  prompts: Rewindable[],
  base: BytePath,
  request: (snapshot: string, ticks: Ticks) => RestoreRequest,
): PickerSource {
  const rowOf = (planned: PlannedPath): PreviewRow => ({
    ...ROWS[planned.action],
    path: planned.path,
    name: displayPath(planned.path, base, planned.isFolder),
    detail: detailOf(planned),
  });
  // Nothing is written from here, and the confirmation sweeps.
  const browsing = (snapshot: string, ticks: Ticks): RestoreRequest => ({
    ...request(snapshot, ticks),
    sweptWithin: Infinity,
  });
  return {
    prompts,
    explain,
    age: formatAge,
    stats: async indexes =>
      (await engine.statsOf(indexes.map(index => prompts[index]!.turn.id))).map(stats => ({ stats: statsLine(stats) })),
    async preview(snapshot, ticks) {
      const { paths } = await engine.preview(browsing(snapshot, ticks));
      // What needs attention comes first. The rank ignores ticks, so that a tick never moves its row.
      const rank = (planned: PlannedPath): number => (planned.action === 'gap' ? 0 : detailOf(planned) ? 1 : 2);
      return { summary: summarize(paths, true), rows: paths.toSorted((a, b) => rank(a) - rank(b)).map(rowOf) };
    },
    diff(snapshot, ticks) {
      const request = browsing(snapshot, ticks);
      const planned = async (): Promise<PlannedPath[]> =>
        (await engine.preview(request)).paths.filter(({ action }) => action === 'restore' || action === 'remove');
      return {
        title: 'What this rewind would change',
        empty: 'No file would change.',
        explain,
        files: async () =>
          (await planned()).map(path => ({ ...rowOf(path), change: path.action === 'remove' ? 'removed' : 'changed' })),
        counts: () => Promise.resolve([]),
        async diff(file) {
          const others = (await planned()).filter(({ path }) => path !== file.path);
          const only = { ...ticks, ...Object.fromEntries(others.map(({ path }) => [path, false])) };
          const hunks: DiffHunk[] = [];
          for (const line of await engine.previewDiff({ ...request, ticks: only }, base)) {
            const [, old, fresh] = /^@@ -(\d+),\d+ \+(\d+)/.exec(line) ?? [];
            if (line.startsWith('Binary files')) return { hunks, notes: ['Binary, or too large to show.'] };
            if (old) hunks.push({ oldStart: Number(old), newStart: Number(fresh), lines: [] });
            else hunks.at(-1)?.lines.push(line);
          }
          return { hunks };
        },
      };
    },
  };
}

function statsLine(stats: TurnStats | undefined): Line {
  if (!stats?.files) return [stats?.unsaved ? ['unsaved changes', 'warning'] : ['no changes', 'dim']];
  const files: Line = [[count(stats.files, 'file'), 'dim']];
  return stats.lines ? [...files, [` +${stats.lines.added}`, 'added'], [` -${stats.lines.removed}`, 'removed']] : files;
}
