import { CodexrError } from '../../base/errors.js';
import { FORMAT_VERSION, layoutOf } from '../../base/layout.js';
import { isWithin, toBytePath } from '../../base/paths.js';
import type { Check } from '../../codex/trial.js';
import { canonical } from '../../scan/expand.js';
import { inotifyLimit } from '../../scan/watcher.js';
import { count, formatSize } from '../../session/wording.js';
import { Store } from '../../store/store.js';
import { topOf } from '../../store/trees.js';
import { verify } from '../../store/verify.js';
import type { Output } from './output.js';

/** The checks of `doctor` that need no Codex. */
export async function checkStore(home: string, check: Check, out: Output): Promise<void> {
  const store = new Store(layoutOf(home));
  await check('store', async () => {
    const { snapshots, broken, damagedLog } = await verify(store, out.progress);
    if (broken.length + damagedLog.length > 0)
      throw new CodexrError('store-damaged', `${store.layout.root} is damaged`, {
        hint: 'Run `codexr snapshots verify`.',
      });
    return `format ${FORMAT_VERSION}, ${count(snapshots, 'snapshot')}, all whole, ${formatSize(store.bytesOnDisk())} in ${store.layout.root}`;
  });
  await check('watches', () => store.read(() => checkWatchLimit(store)));
}

function checkWatchLimit({ snapshots, trees }: Store): string {
  const limit = inotifyLimit('max_user_watches');
  if (limit === undefined) return 'not used on this system; every snapshot looks at every file';
  const cwd = canonical(toBytePath(process.cwd()));
  const latest = [...snapshots.values()].findLast(snapshot => snapshot.roots.includes(cwd));
  let folders = 0;
  if (latest)
    trees.walk(
      '',
      topOf(latest.tree),
      (path, entry) => void (entry.kind === 'folder' && isWithin(path, cwd) && folders++),
    );
  if (folders <= limit) return `the limit is ${limit}${latest ? `, and this directory needs ${folders}` : ''}`;
  throw new CodexrError(
    'config',
    `this directory needs ${folders}, but the limit is ${limit}, so snapshots are slower`,
    { hint: 'Raise fs.inotify.max_user_watches.' },
  );
}
