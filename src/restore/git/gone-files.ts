import { nameOf, parentOf, type BytePath } from '../../base/paths.js';
import { ABSENT } from '../../store/entry.js';
import type { GitSpan, GitView, Timeline } from './types.js';
import { changedFiles, exists, joinSpans } from './views.js';

/** `isListed` is false if some snapshot does not even know which object files there were. */
type Gone = { holders: Map<BytePath, GitView>; isListed: boolean };

function isObjectFile(path: BytePath, folder: BytePath): boolean {
  const inside = path.slice(folder.length + 1);
  return /^[0-9a-f]{2}\/[0-9a-f]{38,62}$|^pack\/[^./][^/]*\.(?:pack|promisor|mtimes|rev|idx)$/.test(inside);
}

/** The object files that some view has and the repository no longer does, each with a view that saved it if any did. */
export function findGone({ spans, now }: Timeline, folder: BytePath): Gone {
  const views = [...spans.flatMap(({ before, after }) => [before, after]), now];
  const holders = new Map<BytePath, GitView>();
  let isListed = views.every(view => view.entry(folder).kind !== 'unknown');
  for (const [position, before] of views.slice(0, -1).entries()) {
    for (const path of changedFiles({ before, after: views[position + 1]! }, folder)) {
      if (/^\/(?:[0-9a-f]{2}|pack)$/.test(path.slice(folder.length))) isListed = false;
      if (!isObjectFile(path, folder) || !exists(before, path) || exists(now, path)) continue;
      if (holders.get(path)?.entry(path).kind !== 'file') holders.set(path, before);
    }
  }
  return { holders, isListed };
}

/** The files that are gone, as one view. What is left of a pack that is partly gone comes from `now`. */
export function viewOfGone({ holders }: Gone, now: GitView, folder: BytePath): GitView {
  const packFolder = `${folder}/pack`;
  const packs = [...holders.keys()]
    .filter(path => parentOf(path) === packFolder && /\.(?:pack|idx)$/.test(path))
    .map(path => nameOf(path).replace(/\.idx$/, '.pack'));
  const holderOf = (path: BytePath): GitView | undefined =>
    holders.get(path) ?? (parentOf(path) === packFolder ? now : undefined);
  return {
    entry: path =>
      path === packFolder ? { kind: 'folder', mode: 0, hash: '' } : (holderOf(path)?.entry(path) ?? ABSENT),
    names: () => [...new Set(packs)],
    read: path => holderOf(path)?.read(path),
  };
}

/** The object files that went in a span which wrote no pack, so not in a repack, and that are still gone. */
export function deletedOutright({ spans, now }: Timeline, folder: BytePath): BytePath[] {
  const changedIn = (span: GitSpan): BytePath[] =>
    changedFiles(span, folder).filter(path => isObjectFile(path, folder));
  const isGone = (path: BytePath): boolean => !exists(now, path);
  if (!joinSpans(spans, [folder]).flatMap(changedIn).some(isGone)) return [];
  return spans.flatMap(span => {
    const paths = changedIn(span);
    const isRepack = paths.some(path => path.endsWith('.pack') && !exists(span.before, path));
    return isRepack ? [] : paths.filter(path => !exists(span.after, path) && isGone(path));
  });
}
