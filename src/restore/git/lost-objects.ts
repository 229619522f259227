import type { BytePath } from '../../base/paths.js';
import { isConnected } from './commits.js';
import { deletedOutright, findGone, viewOfGone } from './gone-files.js';
import { packsIn, readObjects, type Objects } from './objects.js';
import { isId } from './refs.js';
import type { GitEdit, Timeline } from './types.js';
import { once } from './views.js';

/** Git finds a pack by its index, so that comes last. A second bitmap would only draw a warning. */
const PACK_PARTS = ['.pack', '.promisor', '.mtimes', '.rev', '.idx'];

export interface ObjectSupply {
  /** From the repository as it is, or as it was. */
  read: Objects['read'];
  /** Whether an object that was once in use, and all it leads to, will be there once `edits` are made. */
  secure(id: string): boolean;
  /** Whether the turns deleted objects that `tips` need, which git itself never does. If so, `edits` has them. */
  repair(tips: () => string[]): 'sound' | 'repaired' | 'lost';
  /** Whether it is among the objects that `edits` brings back. */
  returns(id: string): boolean;
  edits(): GitEdit[];
}

const withoutExtension = (path: BytePath): BytePath => path.replace(/\.\w+$/, '');

/**
 * Objects are only ever added, so a multi-pack-index and a commit-graph stay valid: neither has to cover everything.
 * `inUse` tells whether a ref or reflog names an object now, for when the objects themselves were not saved.
 */
export function supplyObjects(timeline: Timeline, idSize: number, inUse: (id: string) => boolean): ObjectSupply {
  const { now } = timeline;
  const folder = `${timeline.commonDir}/objects`;
  const present = readObjects(now, folder, idSize);
  const idAt = (path: BytePath): string => path.slice(folder.length).replaceAll('/', '');
  const gone = once(() => findGone(timeline, folder));
  const former = once(() => readObjects(viewOfGone(gone(), now, folder), folder, idSize));
  const read: Objects['read'] = id => present.read(id) ?? former().read(id);
  let isNeeded = false;

  /** The files with objects that are in no file now. */
  const missing = once(() => {
    const view = viewOfGone(gone(), now, folder);
    const loose = [...gone().holders.keys()].filter(path => isId(idAt(path)) && !present.has(idAt(path)));
    const packs = packsIn(view, folder).filter(pack => !isRepacked(pack));
    const groups = [
      ...loose.map(path => [path]),
      ...packs.map(pack => PACK_PARTS.map(part => pack + part).filter(path => gone().holders.has(path))),
    ].map(paths => paths.map(path => ({ path, entry: view.entry(path) })));
    const saved = groups.filter(group => group.every(({ entry }) => entry.kind === 'file'));
    const edits = saved.flat();
    return { edits, paths: new Set(edits.map(edit => edit.path)), isWhole: saved.length === groups.length };
  });

  function isRepacked(pack: BytePath): boolean {
    const index = former().indexOf(pack);
    if (!index) return false;
    for (let position = 0; position < index.count; position++) if (!present.has(index.idAt(position))) return false;
    return true;
  }

  function comesBack(id: string): boolean {
    const { paths } = missing();
    if (paths.has(`${folder}/${id.slice(0, 2)}/${id.slice(2)}`)) return true;
    return returningPacks().some(pack => former().indexOf(pack)?.offsetOf(id) !== undefined);
  }
  const returningPacks = once(() => [
    ...new Set([...missing().paths].filter(path => !isId(idAt(path))).map(withoutExtension)),
  ]);

  function judge(id: string): 'whole' | 'look-inside' | 'missing' {
    // Git prunes nothing that an object it keeps leads to.
    if (present.has(id)) return 'whole';
    if (!comesBack(id)) return 'missing';
    return missing().isWhole && gone().isListed ? 'whole' : 'look-inside';
  }

  function secure(id: string): boolean {
    if ((gone().isListed && gone().holders.size === 0) || present.has(id)) return true;
    if (!isConnected(read, [id], judge)) return inUse(id);
    isNeeded = true;
    return true;
  }

  function repair(tips: () => string[]): 'sound' | 'repaired' | 'lost' {
    const deleted = deletedOutright(timeline, folder);
    if (deleted.length === 0) return 'sound';
    const packs = deleted.filter(path => /\.(?:pack|idx)$/.test(path)).map(withoutExtension);
    const loose = new Set(deleted.map(idAt).filter(id => isId(id) && !present.has(id)));
    // `git prune` deletes loose objects too, but only those that nothing leads to.
    const isDamaged = packs.some(pack => !isRepacked(pack)) || (loose.size > 0 && leadsTo(present, tips(), loose));
    if (!isDamaged) return 'sound';
    isNeeded = true;
    return missing().isWhole ? 'repaired' : 'lost';
  }

  return {
    read,
    secure,
    repair,
    returns: id => isNeeded && !present.has(id) && comesBack(id),
    edits: () => (isNeeded ? missing().edits : []),
  };
}

function leadsTo(objects: Objects, tips: string[], wanted: Set<string>): boolean {
  let isFound = false;
  const readOrSkip: Objects['read'] = id => objects.read(id) ?? { type: 'blob', body: Buffer.alloc(0) };
  isConnected(readOrSkip, tips, id => {
    isFound ||= wanted.has(id);
    return isFound ? 'missing' : 'look-inside';
  });
  return isFound;
}
