import { dirname, join } from 'node:path';
import { parseOptions } from './options.js';
import { exists, holds, realPath } from './places.js';
import { absolute, ROUGH, UNKNOWN } from './reading.js';
import { somewhereIn, type Rule } from './rule.js';

const CHANGES_WORK_TREE =
  /^(reset|checkout|switch|restore|clean|stash|rm|mv|apply|am|merge|rebase|pull|cherry-pick|revert|read-tree|checkout-index|sparse-checkout|submodule|filter-branch|filter-repo)$/;

async function workTreeOf(folder: string): Promise<string | undefined> {
  if (await exists(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : workTreeOf(dirname(folder));
}

export const git: Rule = async (args, start, roots) => {
  const global = parseOptions(args, '-C -c --git-dir --work-tree --namespace', { inOrder: true });
  const [verb = '', ...rest] = global.operands;
  const call = parseOptions(rest, '-e -m -s -b -B --exclude --message --source');
  const given = global.values('-C').reduce(absolute, start);
  if (given.includes(UNKNOWN)) return [];
  if (verb === 'worktree' && /^(remove|move)$/.test(call.operands[0] ?? ''))
    return call.operands.slice(1).map(path => absolute(given, path));

  const onlyLooks =
    (/^(clean|rm|mv)$/.test(verb) && call.has('-n --dry-run --cached')) ||
    (verb === 'reset' && !call.has('--hard --merge --keep')) ||
    (verb === 'apply' && call.has('--check --stat --cached')) ||
    /^(stash (list|show)|submodule (status|summary|)|sparse-checkout list)$/.test(`${verb} ${call.operands[0] ?? ''}`);
  const dropsBranch = /^(branch|tag)$/.test(verb) && call.has('-d -D -f -M --delete --force');
  if (!dropsBranch && (!CHANGES_WORK_TREE.test(verb) || onlyLooks)) return [];
  if (given.includes(ROUGH)) return [given];

  const cwd = await realPath(given);
  const [workTree] = global.values('--work-tree');
  const top = workTree === undefined ? await workTreeOf(cwd) : await realPath(absolute(cwd, workTree));
  if (top === undefined) return [];
  // The workspace's own repository is saved anyway, but for the ignored folders that `git clean` may be aimed at.
  const isOurs = (await Promise.all(roots.map(realPath))).some(root => holds(top, root));
  if (isOurs && verb !== 'clean') return [];
  if (dropsBranch) return [join(top, '.git')];

  const afterDashes = rest.includes('--') ? rest.slice(rest.indexOf('--') + 1) : [];
  const specs = /^(clean|restore|rm|mv)$/.test(verb) ? call.operands : afterDashes;
  if (specs.length > 0 && !specs.some(spec => /^:|[*?[]/.test(spec))) return specs.map(spec => absolute(cwd, spec));
  return isOurs ? [] : [await somewhereIn(verb === 'clean' && specs.length === 0 ? cwd : top, cwd)];
};
