import { toNative } from '../../base/paths.js';
import type { Listed } from '../../engine/listing.js';
import { count, labelOf, type Line } from '../../terminal/text.js';
import { selectedPaths, type Context } from './context.js';

const KINDS = {
  manual: 'manual',
  draft: 'prompt',
  turn: 'prompt',
  step: 'step',
  pause: 'pause',
  end: 'end',
  safety: 'restore',
};
const LABEL_FIELDS: Record<string, string> = { manual: 'name', prompt: 'prompt' };
// Below these widths a row gives up the seconds, the year and the word "prompt", and then the date, for more of its text.
const WIDE_COLUMNS = 120;
const NARROW_COLUMNS = 60;
const PIPED_LABEL_LENGTH = 200;

export async function list(context: Context, options: { steps?: boolean; all?: boolean }): Promise<void> {
  const { engine, out, place, paths } = context;
  const snapshots = await engine.list(place, { ...options, only: selectedPaths(context) });
  if (out.json) return snapshots.forEach(snapshot => out.emit(recordOf(snapshot)));
  if (snapshots.length === 0) return out.emit(undefined, [whyNone(paths, options.all)]);
  const changesWidth = snapshots.reduce((most, snapshot) => Math.max(most, changesIn(snapshot).length), 0);
  const lines = groupsOf(snapshots, options.all).flatMap((group, index): Line[] => [
    ...(index > 0 ? [[]] : []),
    headingOf(group[0]!, options.all),
    ...group.map(snapshot => rowOf(snapshot, changesWidth, out.columns)),
  ]);
  for (const line of await out.fitted(lines)) out.emit(undefined, line);
}

function whyNone(paths: string[], all?: boolean): string {
  if (paths.length > 0) return `No prompt changed ${paths.join(' or ')}.`;
  return all ? 'No snapshots.' : 'No snapshots for this directory. --all lists those of every directory.';
}

function recordOf({
  id,
  time,
  kind: stored,
  label,
  thread,
  turn,
  roots,
  filesChanged,
  conversation,
  abandoned,
}: Listed): object {
  const kind = KINDS[stored];
  const named = { id, time: new Date(time).toISOString(), kind, [LABEL_FIELDS[kind] ?? 'label']: label };
  return { ...named, filesChanged, root: toNative(roots[0]!), thread, turn, conversation, abandoned };
}

/** The one that was worked in last comes last, next to the shell's prompt. */
function groupsOf(snapshots: Listed[], byFolder?: boolean): Listed[][] {
  const groups = Map.groupBy(snapshots, ({ conversation, roots }) => `${conversation} ${byFolder && roots[0]}`);
  return [...groups.values()].sort((a, b) => a.at(-1)!.time - b.at(-1)!.time);
}

const headingOf = ({ conversation, roots }: Listed, withFolder?: boolean): Line => [
  withFolder ? `${toNative(roots[0]!)}  ` : '',
  [conversation ? 'Conversation' : 'Outside any conversation', 'bold'],
  [conversation ? ` ${conversation}` : '', 'dim'],
];

const changesIn = ({ filesChanged }: Listed): string => (filesChanged === undefined ? '' : count(filesChanged, 'file'));

function rowOf(snapshot: Listed, changesWidth: number, columns: number): Line {
  const { id, time, label = '', abandoned } = snapshot;
  const [kind, when, isWide] = [KINDS[snapshot.kind], localTime(time), columns >= WIDE_COLUMNS];
  const lead = isWide ? `${when}  ${kind.padEnd(7)}` : when.slice(columns < NARROW_COLUMNS ? 11 : 5, -3);
  const text = labelOf(label);
  return [
    [id, abandoned ? 'dim' : 'accent'],
    [`  ${lead}  ${changesIn(snapshot).padStart(changesWidth)}  `, 'dim'],
    kind === 'step' || kind === 'end' ? '  ' : '',
    [abandoned ? '(abandoned) ' : '', 'warning'],
    [isWide || kind === 'prompt' ? '' : `${kind}${text && ': '}`, 'dim'],
    [columns === Infinity ? text.slice(0, PIPED_LABEL_LENGTH) : text, abandoned ? 'dim' : undefined],
  ];
}

function localTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}
