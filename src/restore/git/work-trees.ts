import { parentOf, toBytes, toNative, type BytePath } from '../../base/paths.js';
import { follow } from './folders.js';
import { rebasedBranch } from './operation.js';
import { symbolicTarget } from './refs.js';
import type { Findings, GitEdit, GitView, Timeline } from './types.js';
import { copyFrom, exists, filesUnder, isSame, namesIn, textOf } from './views.js';
import { quoted } from './wording.js';

const shown = (path: BytePath): string => toBytes(toNative(path));

function workTreeOf(view: GitView, gitDir: BytePath): string {
  return shown(parentOf(follow(gitDir, textOf(view, `${gitDir}/gitdir`) ?? '') ?? gitDir));
}

/** Each branch that another work tree of the repository is on, with where that is. */
export function branchesInOtherWorkTrees({ now, gitDir, commonDir }: Timeline): Map<string, string> {
  const linked = namesIn(now, `${commonDir}/worktrees`).map(name => `${commonDir}/worktrees/${name}`);
  const isBare = /^[ \t]*bare[ \t]*=[ \t]*true/m.test(textOf(now, `${commonDir}/config`) ?? '');
  const branches = new Map<string, string>();
  for (const other of [...(isBare ? [] : [commonDir]), ...linked]) {
    if (other === gitDir) continue;
    const branch = symbolicTarget(textOf(now, `${other}/HEAD`)?.trim()) ?? rebasedBranch(now, other);
    if (branch) branches.set(branch, workTreeOf(now, other));
  }
  return branches;
}

/** The git folders of linked work trees or of submodules, whose names may have slashes. */
function gitDirsUnder(view: GitView, folder: BytePath): BytePath[] {
  return namesIn(view, folder)
    .map(name => `${folder}/${name}`)
    .flatMap(path => (view.entry(`${path}/HEAD`).kind === 'file' ? [path] : gitDirsUnder(view, path)));
}

/** A git folder that the turns removed comes back. One that they added stays: a work tree may still depend on it. */
export function planNestedGitDirs({ spans, now, gitDir, commonDir }: Timeline): Findings {
  const removed = new Map<BytePath, GitView>();
  const added = new Set<BytePath>();
  const linked = `${commonDir}/worktrees`;
  for (const { before, after } of spans) {
    for (const folder of [linked, `${gitDir}/modules`].filter(path => !isSame(before, after, path))) {
      for (const path of gitDirsUnder(before, folder))
        if (!exists(after, `${path}/HEAD`) && !added.delete(path) && !removed.has(path)) removed.set(path, before);
      for (const path of gitDirsUnder(after, folder)) if (!exists(before, `${path}/HEAD`)) added.add(path);
    }
  }

  const [remarks, lasting, edits]: [string[], string[], GitEdit[]] = [[], [], []];
  for (const [path, view] of removed) {
    if (filesUnder(now, path).length > 0) continue;
    const isLinked = parentOf(path) === linked;
    const title = isLinked
      ? `work tree ${workTreeOf(view, path)}`
      : `the repository of submodule ${path.slice(`${gitDir}/modules/`.length)}`;
    remarks.push(`${title} was removed`);
    const files = filesUnder(view, path);
    if (files.some(file => view.entry(file).kind === 'unknown'))
      lasting.push(`${title} was not saved whole: add it again`);
    else edits.push(...files.map(file => copyFrom(view, file)));
  }
  for (const path of added) {
    if (parentOf(path) !== linked || path === gitDir || removed.has(path) || !exists(now, `${path}/HEAD`)) continue;
    const place = workTreeOf(now, path);
    const sentence = `work tree ${place} stays registered: \`git worktree remove ${quoted(place)}\` removes it`;
    remarks.push(sentence);
    lasting.push(sentence);
  }
  return { remarks, lasting, edits };
}
