import { relative } from 'node:path';
import { toNative, type BytePath } from '../base/paths.js';
import type { Coverage } from '../scan/coverage.js';
import type { Author } from '../history/authorship.js';
import type { Recovery } from '../restore/journal.js';
import type { Obstacle, PlannedPath } from '../restore/plan.js';

export const OBSTACLES: Record<Obstacle, string> = {
  outside: 'outside the workspace',
  ignored: 'in .codexsnapignore',
  git: "git's own data",
  'codex-home': "Codex's own data",
  hidden: 'hidden',
  dependency: 'dependency, build or cache folder',
  home: 'untracked in the home folder or /',
  special: 'not a regular file',
  'too-large': 'over 16 MB',
  'over-budget': 'beyond 50,000 files or 1 GB',
  'too-deep': 'path too long or too deep',
  unreadable: 'unreadable',
  blocked: 'something that must stay is in its place',
  'changed-meanwhile': 'changed during the restore',
};

export const WITHOUT_HOOKS = 'no steps, no paths outside the scope, and no barrier for queued prompts or goal turns';

const AUTHORS: Record<Author, string | undefined> = {
  turns: undefined,
  outside: 'changed outside this conversation',
  both: 'also changed outside this conversation',
  overlap: 'changed while another conversation ran',
};

// toLocaleString would load ICU, which takes longer than a capture.
const grouped = (n: number): string => String(n).replace(/\B(?=(\d{3})+$)/g, ',');

export const count = (n: number, noun: string): string => `${grouped(n)} ${noun}${n === 1 ? '' : 's'}`;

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

export function detailOf(planned: PlannedPath): string | undefined {
  return planned.action === 'gap' ? OBSTACLES[planned.obstacle] : planned.author && AUTHORS[planned.author];
}

/** Paths that should have come back, or gone, and will not. */
export const failedPaths = (paths: PlannedPath[]): PlannedPath[] =>
  paths.filter(planned => planned.action === 'gap' && !planned.expected);

export function countsOf(paths: PlannedPath[]): Record<'restored' | 'removed' | 'kept' | 'unrestored', number> {
  const of = (action: PlannedPath['action']): number => paths.filter(planned => planned.action === action).length;
  return { restored: of('restore'), removed: of('remove'), kept: of('keep'), unrestored: failedPaths(paths).length };
}

/** "2 files restored, 1 removed", or with `planned`, "2 files to restore, 1 to remove". */
export function summarize(paths: PlannedPath[], planned = false): string {
  const verbs = planned
    ? ['to restore', 'to remove', 'to keep', 'not restorable']
    : ['restored', 'removed', 'kept', 'not restorable'];
  const parts = Object.values(countsOf(paths)).flatMap((n, i) => (n > 0 ? [{ n, verb: verbs[i] }] : []));
  if (parts.length === 0) return planned ? 'no file would change' : 'no file changed';
  return parts.map(({ n, verb }, i) => `${i === 0 ? count(n, 'file') : grouped(n)} ${verb}`).join(', ');
}

export function describeLeftOut({ leftOut }: Coverage, base: BytePath, most: number): string[] {
  return leftOut.map(({ reason, count: total, examples }) => {
    const names = examples.slice(0, most).map(path => displayPath(path, base));
    return `${OBSTACLES[reason]}: ${names.join(', ')}${total > names.length ? ` and ${grouped(total - names.length)} more` : ''}`;
  });
}

export function describeRecovery({ state, skipped }: Recovery): string {
  const kept = skipped.length > 0 ? ` Changed since, and left alone: ${skipped.map(toNative).join(', ')}.` : '';
  return `An interrupted restore was ${state === 'done' ? 'finished' : 'rolled back'}.${kept}`;
}

export const formatProgress = (task: string, done: number, total: number): string =>
  `${task}: ${grouped(done)}${total > 0 ? ` of ${grouped(total)}` : ''}`;
