import { explain } from '../base/errors.js';
import type { BytePath } from '../base/paths.js';
import { POLICIES, type Entry, type Plan } from '../engine/api.js';
import type { Changes, FileChange } from '../engine/changes.js';
import type { Engine } from '../engine/engine.js';
import type { DiffFile, DiffSource } from '../terminal/diff-model.js';
import { count } from '../terminal/text.js';
import { displayPath, formatSize } from './wording.js';

// Nobody scrolls further, and millions of lines would take seconds to arrive.
const MOST_HUNK_LINES = 20_000;

type Titles = Pick<DiffSource, 'title' | 'undoTitle' | 'subtitle' | 'empty'>;

export function kindOf({ before, after, from }: FileChange): DiffFile['change'] {
  if (from) return 'moved';
  if (before.kind === 'absent') return 'added';
  return after.kind === 'absent' ? 'removed' : 'changed';
}

/** Feeds the diff viewer. The files are listed when it opens, and each is read when it is shown. */
export function diffSource(engine: Engine, titles: Titles, load: () => Promise<Changes>): DiffSource {
  let loading: Promise<Changes & { byPath: Map<BytePath, FileChange> }> | undefined;
  const loaded = (): NonNullable<typeof loading> =>
    (loading ??= load().then(changes => ({ ...changes, byPath: new Map(changes.files.map(one => [one.path, one])) })));
  return {
    ...titles,
    explain,
    async files() {
      const { files, roots } = await loaded();
      return files.map(change => {
        const { path, before, from } = change;
        const lost = before.kind === 'unknown' && !from;
        const [name, detail] = [displayPath(path, roots[0]!), lost ? 'not saved' : undefined];
        return { path, name, change: kindOf(change), from: from && displayPath(from, roots[0]!), lost, detail };
      });
    },
    async counts(files) {
      const { project, byPath } = await loaded();
      return engine.countLines(
        project,
        files.map(({ path }) => byPath.get(path)!),
      );
    },
    async diff({ path }) {
      const { project, byPath } = await loaded();
      const change = byPath.get(path)!;
      const hunks = await engine.diff(project, change, MOST_HUNK_LINES);
      const isCut = hunks?.some(({ lines }) => lines.length >= MOST_HUNK_LINES);
      const cut = isCut ? [`Only the first ${count(MOST_HUNK_LINES, 'line')} of a change are shown.`] : [];
      return { hunks: hunks ?? [], notes: [...notesOn(change, hunks !== undefined), ...cut] };
    },
  };
}

export const planDiff = (engine: Engine, title: string, plan: () => Promise<Plan>): DiffSource =>
  diffSource(engine, { title, empty: 'No file would change.' }, async () => engine.changesIn(await plan()));

export function notesOn({ before, after }: FileChange, isText: boolean): string[] {
  const unknown = [before, after].find(entry => entry.kind === 'unknown');
  if (unknown) return [`Not saved: ${POLICIES[unknown.reason].wording}.`];
  const sizeOf = (entry: Entry): string => (entry.kind === 'file' ? formatSize(entry.size) : 'none');
  const isModeChanged = before.kind === 'file' && after.kind === 'file' && before.mode !== after.mode;
  return [
    ...(isText ? [] : [`Binary, or too large to compare: ${sizeOf(before)} before, ${sizeOf(after)} after.`]),
    ...(isModeChanged ? [`The mode changed from ${before.mode.toString(8)} to ${after.mode.toString(8)}.`] : []),
    ...(before.kind === 'link' || after.kind === 'link' ? ['A symbolic link.'] : []),
  ];
}
