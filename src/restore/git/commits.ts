import type { Objects } from './objects.js';
import type { GitObject } from './pack.js';

type Read = Objects['read'];
type Commit = { tree: string; parents: string[]; time: number };
export type TreeItem = { mode: number; id: string };

/** Past these, a walk gives up and the plan says less. */
const MOST_COMMITS = 2000;
const MOST_OBJECTS = 20_000;
const TREE = 0o40000;
export const SUBMODULE = 0o160000;

function parseCommit(object: GitObject | undefined): Commit | undefined {
  if (object?.type !== 'commit') return undefined;
  const [header = ''] = object.body.toString('latin1').split('\n\n', 1);
  const tree = /^tree ([0-9a-f]+)/.exec(header)?.[1];
  const parents = Array.from(header.matchAll(/^parent ([0-9a-f]+)$/gm), match => match[1]!);
  return tree ? { tree, parents, time: Number(/^committer [^>\n]*> (\d+)/m.exec(header)?.[1] ?? 0) } : undefined;
}

function parseTree(object: GitObject | undefined, idSize: number): Map<string, TreeItem> | undefined {
  if (object?.type !== 'tree') return undefined;
  const { body } = object;
  const items = new Map<string, TreeItem>();
  for (let at = 0; at < body.length;) {
    const [space, end] = [body.indexOf(32, at), body.indexOf(0, at)];
    if (space < 0 || end < space) return undefined;
    const mode = parseInt(body.toString('latin1', at, space), 8);
    at = end + 1 + idSize;
    items.set(body.toString('latin1', space + 1, end), { mode, id: body.toString('hex', end + 1, at) });
  }
  return items;
}

/** How many commits only `to` has, and how many only `from`. Undefined if the commits cannot be read. */
export function countCommits(
  read: Read,
  from: string | undefined,
  to: string,
): { added: number; removed: number } | undefined {
  const [FROM, TO, BOTH] = [1, 2, 3];
  type Node = { sides: number; commit: Commit | undefined };
  const nodes = new Map<string, Node>();
  const queue: Node[] = [];
  const timeOf = (node: Node): number => node.commit?.time ?? -1;
  function reach(id: string, sides: number): void {
    const node = nodes.get(id) ?? { sides: 0, commit: parseCommit(read(id)) };
    nodes.set(id, node);
    if ((node.sides | sides) !== node.sides) queue.push(node);
    node.sides |= sides;
  }
  const reachedBy = (sides: number): Node[] => [...nodes.values()].filter(node => node.sides === sides);

  if (from) reach(from, FROM);
  reach(to, TO);
  let oldest = Infinity;
  while (queue.length > 0) {
    if (nodes.size > MOST_COMMITS) return undefined;
    const node = queue.sort((one, other) => timeOf(one) - timeOf(other)).pop()!;
    // A shared commit can still lead to one that was counted, unless it is older than all of those.
    if (node.sides !== BOTH) oldest = Math.min(oldest, timeOf(node));
    else if (timeOf(node) < oldest && queue.every(({ sides }) => sides === BOTH)) break;
    for (const parent of node.commit?.parents ?? []) reach(parent, node.sides);
  }
  const [added, removed] = [reachedBy(TO), reachedBy(FROM)];
  return [...added, ...removed].every(node => node.commit)
    ? { added: added.length, removed: removed.length }
    : undefined;
}

export type PathLookup = (commit: string | undefined, path: string) => TreeItem | 'absent' | 'unreadable';

/** Finds what commits hold at a path, reading each tree once. An unborn branch holds nothing. */
export function pathLookup(read: Read): PathLookup {
  const trees = new Map<string, Map<string, TreeItem> | undefined>();
  function itemsOf(id: string): Map<string, TreeItem> | undefined {
    if (!trees.has(id)) {
      const object = read(id);
      const commit = parseCommit(object);
      trees.set(id, parseTree(commit ? read(commit.tree) : object, id.length / 2));
    }
    return trees.get(id);
  }
  return (commit, path) => {
    let item: TreeItem | undefined = commit ? { mode: TREE, id: commit } : undefined;
    for (const name of path.replace(/\/$/, '').split('/')) {
      if (item?.mode !== TREE) return 'absent';
      const items = itemsOf(item.id);
      if (!items) return 'unreadable';
      item = items.get(name);
    }
    return item && (item.mode === TREE) === path.endsWith('/') ? item : 'absent';
  };
}

/** Whether `judge` passes all that `tips` lead to. False too if that cannot be found out. */
export function isConnected(
  read: Read,
  tips: string[],
  judge: (id: string) => 'whole' | 'look-inside' | 'missing',
): boolean {
  const found = new Map(tips.map(id => [id, { isBlob: false }]));
  for (const [id, { isBlob }] of found) {
    const verdict = judge(id);
    if (verdict === 'missing' || found.size > MOST_OBJECTS) return false;
    if (verdict === 'whole' || isBlob) continue;
    const object = read(id);
    if (!object) return false;
    const commit = parseCommit(object);
    const tagged = object.type === 'tag' ? [object.body.toString('latin1', 7, 7 + id.length)] : [];
    for (const next of commit ? [commit.tree, ...commit.parents] : tagged) found.set(next, { isBlob: false });
    for (const item of parseTree(object, id.length / 2)?.values() ?? [])
      if (item.mode !== SUBMODULE) found.set(item.id, { isBlob: item.mode !== TREE });
  }
  return true;
}
