import type { BytePath } from '../../base/paths.js';
import { ABSENT, toSpec } from '../../store/entry.js';
import type { GitEdit, GitView } from './types.js';
import { copyFrom, exists, filesUnder, isSame, namesIn, textOf } from './views.js';

/** A file that says an operation is under way. The first found names it, since a rebase also merges and picks. */
const MARKERS = [
  ['rebase-merge/head-name', 'rebase'],
  ['rebase-apply/applying', '`git am`'],
  ['rebase-apply/next', 'rebase'],
  ['MERGE_HEAD', 'merge'],
  ['REVERT_HEAD', 'revert'],
  ['CHERRY_PICK_HEAD', 'cherry-pick'],
  ['sequencer/todo', 'cherry-pick'],
  ['BISECT_START', 'bisect'],
] as const;
const STATE =
  /^(?:MERGE_\w+|BISECT_\w+|(?:CHERRY_PICK|REVERT|REBASE)_HEAD|AUTO_MERGE|rebase-(?:merge|apply)|sequencer)$/;
const NAMES_COMMITS =
  /(?:_HEAD|_AUTOSTASH|\/AUTO_MERGE|\/(?:orig-head|onto|autostash|head)|\/refs\/(?:bisect|rewritten)\/.*)$/;

/** A merge, rebase or the like that has stopped half-way. Its files go back together or not at all. */
export interface Operation {
  name: string;
  view: GitView;
  files: BytePath[];
  signature: string;
}

function stateFiles(view: GitView, gitDir: BytePath): BytePath[] {
  const names = [...namesIn(view, gitDir).filter(name => STATE.test(name)), 'refs/bisect', 'refs/rewritten'];
  return names.flatMap(name => filesUnder(view, `${gitDir}/${name}`)).sort();
}

export function operationIn(view: GitView, gitDir: BytePath): Operation | undefined {
  const name = MARKERS.find(([marker]) => view.entry(`${gitDir}/${marker}`).kind === 'file')?.[1];
  if (!name) return undefined;
  const files = stateFiles(view, gitDir);
  return { name, view, files, signature: files.map(path => `${path}\0${toSpec(view.entry(path))}`).join('\0') };
}

export const isSameOperation = (one?: Operation, other?: Operation): boolean => one?.signature === other?.signature;

export function objectsOf({ view, files }: Operation): string[] {
  return files
    .filter(path => NAMES_COMMITS.test(path))
    .flatMap(path => textOf(view, path)?.match(/^[0-9a-f]{40,64}$/gm) ?? []);
}

/** The branch that a rebase will move when it ends. */
export function rebasedBranch(view: GitView, gitDir: BytePath): string | undefined {
  return (textOf(view, `${gitDir}/rebase-merge/head-name`) ?? textOf(view, `${gitDir}/rebase-apply/head-name`))?.trim();
}

export function operationEdits(gitDir: BytePath, now: GitView, target: Operation | undefined): GitEdit[] {
  const kept = new Set(target?.files);
  const removed = stateFiles(now, gitDir).filter(path => !kept.has(path));
  // Git takes even an empty folder of these names for an operation under way.
  const folders = ['rebase-merge', 'rebase-apply', 'sequencer']
    .map(name => `${gitDir}/${name}`)
    .filter(path => now.entry(path).kind === 'folder' && !(target && exists(target.view, path)));
  const written = target?.files
    .filter(path => !isSame(target.view, now, path))
    .map(path => copyFrom(target.view, path));
  return [...(written ?? []), ...[...removed, ...folders].map((path): GitEdit => ({ path, entry: ABSENT }))];
}

export function describeOperation(before: Operation | undefined, after: Operation | undefined): string {
  if (!after) return `the ${before?.name} that was in progress was ended`;
  return before?.name === after.name
    ? `the ${after.name} in progress has moved on`
    : `a ${after.name} is still in progress`;
}
