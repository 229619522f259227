import { relative } from 'node:path';
import { toNative, type BytePath } from '../base/paths.js';
import {
  generatedFolderOf,
  POLICIES,
  type Coverage,
  type Obstacle,
  type Plan,
  type PlannedPath,
  type Recovery,
  type Why,
} from '../engine/api.js';
import { count, grouped } from '../terminal/text.js';

export const WITHOUT_HOOKS = 'no steps, no paths outside the scope, and no barrier for queued prompts or goal turns';

const NAMES_IN_A_LINE = 3;
const GENERATED_FILES_NAMED = 3;

const HINDRANCES: Record<Exclude<Obstacle, keyof typeof POLICIES>, { wording: string; advice?: string }> = {
  blocked: { wording: 'something that must stay is in its place', advice: 'Move that away, and restore again.' },
  displaced: {
    wording: 'what was moved here from elsewhere, and later replaced',
    advice: 'Rewind to just before it was replaced, and copy it away.',
  },
  'changed-meanwhile': { wording: 'changed during the restore' },
  locked: { wording: 'in use by another program', advice: 'Close that program, and restore again.' },
};

export const explainObstacle = (obstacle: Obstacle): { wording: string; advice?: string } =>
  ({ ...POLICIES, ...HINDRANCES })[obstacle];

const WHYS: Record<Why, string | undefined> = {
  outside: 'changed outside this conversation',
  conflict: 'also changed outside this conversation, and cannot be merged',
  both: 'also changed outside this conversation',
  unsure: 'changed by you or by a command that was still running',
  overlap: 'changed while another conversation ran',
  arrived: 'moved here from an unknown place, and may be the only copy',
  derived: 'may hold what cannot be restored',
  open: 'open in another program',
  repository: 'a git repository that is new here',
  unticked: undefined,
};

export function formatSize(bytes: number): string {
  const unit = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** unit).toFixed(unit === 0 ? 0 : 1)} ${['B', 'KB', 'MB', 'GB'][unit]}`;
}

export function formatAge(time: number, short: boolean): string {
  const seconds = Math.max(0, (Date.now() - time) / 1000);
  const [size, unit] = (
    [
      [86400, 'd'],
      [3600, 'h'],
      [60, 'm'],
    ] as const
  ).find(([size]) => seconds >= size) ?? [1, 's'];
  return `${Math.floor(seconds / size)}${unit}${short ? '' : ' ago'}`;
}

/** Relative to `base`, unless that would climb far. */
export function displayPath(path: BytePath, base: BytePath, isFolder = false): string {
  const name = relative(toNative(base), toNative(path)) || '.';
  return (/^\.\.[\\/]\.\.[\\/]\.\./.test(name) ? toNative(path) : name) + (isFolder ? '/' : '');
}

export function detailOf(planned: PlannedPath, base: BytePath): string | undefined {
  if (planned.action === 'gap') return explainObstacle(planned.obstacle).wording;
  if (planned.action === 'move') return `back from ${displayPath(planned.from, base)}`;
  if (planned.action === 'reinstall') return 'dependencies changed: install again';
  if (planned.action === 'merge') return planned.why ? WHYS[planned.why] : 'other edits stay';
  return planned.holder ? `open in ${planned.holder}` : planned.why && WHYS[planned.why];
}

export const whyOf = (planned: PlannedPath): Why | undefined => ('why' in planned ? planned.why : undefined);

/** It may be restored in part: as far as the later turns go, whose edits were not in the way. */
export const isConflict = (planned: PlannedPath): planned is PlannedPath & { why: 'conflict'; canMark?: boolean } =>
  whyOf(planned) === 'conflict';

/** Paths that should have come back, or gone, and will not. */
export const failedPaths = (paths: PlannedPath[]): PlannedPath[] =>
  paths.filter(planned => planned.action === 'gap' && !planned.expected);

export const isUnremovable = (planned: PlannedPath): boolean => planned.action === 'gap' && planned.isNew === true;

export const isActedOn = ({ action }: PlannedPath): boolean => !['keep', 'gap', 'reinstall'].includes(action);

const having = (paths: PlannedPath[], ...actions: PlannedPath['action'][]): PlannedPath[] =>
  paths.filter(({ action }) => actions.includes(action));

export function countsOf(paths: PlannedPath[]): Record<'restored' | 'removed' | 'kept' | 'unrestored', number> {
  const [restored, removed] = [having(paths, 'restore', 'merge', 'move').length, having(paths, 'remove').length];
  return { restored, removed, kept: having(paths, 'keep').length, unrestored: failedPaths(paths).length };
}

/** "2 files restored, 1 removed", or with `planned`, "2 files to restore, 1 to remove". */
export function summarize(paths: PlannedPath[], planned = false): string {
  const verbs = planned
    ? ['to restore', 'to remove', 'to keep', 'not restorable']
    : ['restored', 'removed', 'kept', 'not restorable'];
  const parts = Object.values(countsOf(paths)).flatMap((n, i) => (n > 0 ? [{ n, verb: verbs[i] }] : []));
  if (parts.length === 0) return planned ? 'no file would change' : 'no file was restored or removed';
  return parts.map(({ n, verb }, i) => `${i === 0 ? count(n, 'file') : grouped(n)} ${verb}`).join(', ');
}

/** With `files`, a folder that stands for so many. */
type Named = Pick<PlannedPath, 'path' | 'isFolder'> & { files?: number };

export function nameOne({ path, isFolder, files }: Named, base: BytePath): string {
  const name = displayPath(path, base, isFolder);
  return files ? `${count(files, 'file')} in ${name}` : name;
}

export function nameSome(paths: Named[], base: BytePath, most = NAMES_IN_A_LINE): string {
  const names = paths.slice(0, most).map(planned => nameOne(planned, base));
  return `${names.join(', ')}${paths.length > most ? ` and ${grouped(paths.length - most)} more` : ''}`;
}

/** A build's many products would crowd out the files that matter, so their folder stands for them, at the end. */
export function foldGenerated(paths: PlannedPath[], base: BytePath): (PlannedPath & { files?: number })[] {
  const keyOf = (planned: PlannedPath): string => [generatedFolderOf(planned.path, [base]), planned.action].join('\0');
  const isFoldable = (planned: PlannedPath): boolean =>
    isActedOn(planned) && !detailOf(planned, base) && generatedFolderOf(planned.path, [base]) !== undefined;
  const groups = Map.groupBy(paths.filter(isFoldable), keyOf);
  const large = [...groups.values()].filter(group => group.length > GENERATED_FILES_NAMED);
  const folded = new Set(large.flat());
  const folders = large.map(group => {
    const first = group[0]!;
    return { ...first, path: generatedFolderOf(first.path, [base])!, isFolder: true, files: group.length };
  });
  return [...paths.filter(planned => !folded.has(planned)), ...folders];
}

/** The sentences that follow the counts. They name the files if they are few, and always some that were removed. */
export function describeOutcome(all: PlannedPath[], base: BytePath, isUndo = false): string[] {
  const paths = foldGenerated(all, base);
  const failed = failedPaths(paths);
  const named = (label: string, some: PlannedPath[], most = NAMES_IN_A_LINE, always = false): string[] =>
    some.length > 0 && (always || some.length <= most) ? [`${label}: ${nameSome(some, base, most)}.`] : [];
  return [
    ...named('Restored', having(paths, 'restore', 'move')),
    ...named(
      isUndo ? 'Later changes stay in' : 'Merged with your edits',
      having(paths, 'merge'),
      NAMES_IN_A_LINE,
      true,
    ),
    ...named('Removed', having(paths, 'remove'), 2 * NAMES_IN_A_LINE, true),
    ...named(
      'Kept',
      having(paths, 'keep').filter(planned => whyOf(planned) !== 'open'),
    ),
    ...named(
      'Left alone, being open in another program',
      paths.filter(planned => whyOf(planned) === 'open'),
      NAMES_IN_A_LINE,
      true,
    ),
    ...named(
      'Cannot be restored',
      failed.filter(planned => !isUnremovable(planned)),
      NAMES_IN_A_LINE,
      true,
    ),
    ...named('New, but not saved, so left for you to delete', failed.filter(isUnremovable), NAMES_IN_A_LINE, true),
    ...describeReinstall(paths, base),
  ];
}

export function describeReinstall(paths: PlannedPath[], base: BytePath): string[] {
  const folders = having(paths, 'reinstall').map(planned => ({ ...planned, isFolder: false }));
  return folders.length > 0 ? [`${nameSome(folders, base)} changed: install again.`] : [];
}

/** What stays in git, given whether the plan puts it back. */
export function describeGit({ git, putsGitBack }: Plan, base: BytePath): string[] {
  return git.flatMap(({ workTree, remarks, lasting }) => {
    const said = [...new Set([...(putsGitBack ? [] : remarks), ...lasting])];
    const where =
      git.length === 1 && (base + '/').startsWith(`${workTree}/`) ? '' : ` in ${displayPath(workTree, base)}`;
    return said.length > 0 ? [`Git${where}: ${said.join('; ').replace(/\.$/, '')}.`] : [];
  });
}

/** The user has since switched branch, so these files may not belong here. */
export function describeSwitch({ git, paths }: Plan): string[] {
  return git.flatMap(({ switched }) =>
    switched && paths.some(planned => whyOf(planned) !== 'outside')
      ? [`Those changes were made on branch ${switched.from}, and you have since switched to ${switched.to}.`]
      : [],
  );
}

export function describeLeftOut({ leftOut }: Coverage, base: BytePath, most: number): string[] {
  return leftOut.map(({ reason, count: total, examples }) => {
    const names = examples.slice(0, most).map(path => displayPath(path, base));
    return `${POLICIES[reason].wording}: ${names.join(', ')}${total > names.length ? ` and ${grouped(total - names.length)} more` : ''}`;
  });
}

export function describeRecovery({ state, skipped }: Recovery): string {
  const kept = skipped.length > 0 ? ` Changed since, and left alone: ${skipped.map(toNative).join(', ')}.` : '';
  return `An interrupted restore was ${state === 'done' ? 'finished' : 'rolled back'}.${kept}`;
}

export const formatProgress = (task: string, done: number, total: number): string =>
  done + total === 0 ? task : `${task}: ${grouped(done)}${total > 0 ? ` of ${grouped(total)}` : ''}`;
