import { explain } from '../base/errors.js';
import { nameOf, toText } from '../base/paths.js';
import type { Prompt, Turn } from '../codex/transcript.js';
import { canonical, type Place, type Plan, type PlannedPath, type PlanRequest } from '../engine/api.js';
import type { Changes } from '../engine/changes.js';
import type { Engine } from '../engine/engine.js';
import type { DiffSource } from '../terminal/diff-model.js';
import type { ChangeSummary, PickerPrompt, PickerSource, PreviewRow, Ticks } from '../terminal/picker-model.js';
import { count, type Line } from '../terminal/text.js';
import { diffSource, planDiff } from './diff-source.js';
import { detailOf, displayPath, formatAge, summarize } from './wording.js';

export type Rewindable = PickerPrompt & { turn: Turn & Required<Pick<Turn, 'prompt'>> };

const NAMES_IN_A_ROW = 3;
const ROWS = {
  gap: { verb: 'cannot', style: 'warning', ticked: undefined },
  reinstall: { verb: 'install', style: 'warning', ticked: undefined },
  keep: { verb: 'keep', style: 'accent', ticked: false },
  restore: { verb: 'restore', style: 'added', ticked: true },
  merge: { verb: 'merge', style: 'added', ticked: true },
  move: { verb: 'move', style: 'added', ticked: true },
  remove: { verb: 'remove', style: 'removed', ticked: true },
} as const;

export const textOfPrompt = ({ text }: Prompt): string => text || '[image]';

/** Newest first, each with its snapshots. */
export async function rewindablePrompts(engine: Engine, place: Place, turns: Turn[]): Promise<Rewindable[]> {
  const prompted = turns.filter((turn): turn is Rewindable['turn'] => turn.prompt !== undefined).reverse();
  const snapshots = await engine.turnsOf(
    place,
    prompted.map(turn => turn.id),
  );
  return prompted.map((turn, i) => {
    const { before: snapshot, late, steps = [] } = snapshots[i] ?? {};
    const labelled = steps.map(step => ({ text: step.label ?? 'tool', snapshot: step.id }));
    return {
      turn,
      text: textOfPrompt(turn.prompt),
      reply: turn.reply,
      time: turn.time,
      snapshot,
      late,
      steps: labelled,
    };
  });
}

export function pickerSource(
  engine: Engine,
  place: Place,
  prompts: Rewindable[],
  request: (snapshot: string, ticks: Ticks) => PlanRequest,
): PickerSource {
  const base = canonical(place.roots[0]!);
  const rowOf = (planned: PlannedPath): PreviewRow => ({
    ...ROWS[planned.action],
    path: planned.path,
    name: displayPath(planned.path, base, planned.isFolder),
    detail: detailOf(planned, base),
  });
  // Nothing is written from here, and the confirmation sweeps.
  const browse = (snapshot: string, ticks: Ticks): Promise<Plan> =>
    engine.plan(place, { ...request(snapshot, ticks), sweptWithin: Infinity, open: 'ignore' });
  const summaryOf = async (index: number): Promise<ChangeSummary> => {
    const { snapshot } = prompts[index]!;
    return snapshot ? summarizeChanges(engine, await engine.changesOf(place, snapshot)) : { stats: [] };
  };
  let names: Promise<string[]> | undefined;
  const loadNames = async (): Promise<string[]> =>
    (
      await engine.namesChangedBy(
        place,
        prompts.map(({ turn }) => turn.id),
      )
    ).map(some => some.join('\0').toLowerCase());
  return {
    prompts,
    explain,
    age: formatAge,
    stats: indexes => Promise.all(indexes.map(summaryOf)),
    async preview(snapshot, ticks) {
      const { paths } = await browse(snapshot, ticks);
      // What needs attention comes first.
      const rank = (planned: PlannedPath): number => {
        if (planned.action === 'gap') return 0;
        return detailOf(planned, base) ? 1 : 2;
      };
      return { summary: summarize(paths, true), rows: paths.toSorted((a, b) => rank(a) - rank(b)).map(rowOf) };
    },
    diff: (snapshot, ticks) => planDiff(engine, 'What this rewind would change', () => browse(snapshot, ticks)),
    changes: index => promptDiff(engine, place, prompts[index]!, index + 1),
    promptsTouching: async text => (await (names ??= loadNames())).flatMap((all, i) => (all.includes(text) ? i : [])),
  };
}

/** What a prompt that has a snapshot changed. `number` is 1 for the latest. */
export function promptDiff(engine: Engine, place: Place, { text, snapshot }: Rewindable, number: number): DiffSource {
  const which = number === 1 ? 'the latest prompt' : `prompt ${number}`;
  const titles = { title: `What ${which} changed`, undoTitle: `Undo ${which}`, subtitle: text };
  return diffSource(engine, { ...titles, empty: 'It changed no file.' }, () => engine.changesOf(place, snapshot!));
}

/** Lines are left out where there is too much to count at once. */
export async function summarizeChanges(engine: Engine, { project, files }: Changes): Promise<ChangeSummary> {
  if (files.length === 0) return { stats: [['no changes', 'dim']] };
  const counted = (await engine.countLines(project, files)).filter(lines => lines !== undefined);
  const sum = (side: 'added' | 'removed'): number => counted.reduce((total, lines) => total + lines[side], 0);
  const lines: Line = [
    [` +${sum('added')}`, 'added'],
    [` -${sum('removed')}`, 'removed'],
  ];
  const isLost = files.some(({ before, from }) => before.kind === 'unknown' && before.reason !== 'dependency' && !from);
  return {
    stats: [
      [count(files.length, 'file'), 'dim'],
      ...(counted.length > 0 ? lines : []),
      ...(isLost ? ([[', some cannot be restored', 'warning']] satisfies Line) : []),
    ],
    files: files.slice(0, NAMES_IN_A_ROW).map(({ path }) => toText(nameOf(path))),
  };
}
