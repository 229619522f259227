import { homedir, release } from 'node:os';
import { join } from 'node:path';
import type { Argument } from '../../codex/arguments.js';
import { codexHome, loadConfig } from '../../codex/config.js';
import { hooksSwitchedOff } from '../../codex/hooks.js';
import {
  codexVersion,
  locateCodex,
  NEWEST_TESTED_CODEX,
  OLDEST_CODEX,
  requireSupported,
  type Codex,
} from '../../codex/locate.js';
import { tryCodex, type Check } from '../../codex/trial.js';
import { CodexrError, explain } from '../../base/errors.js';
import { count, formatSize } from '../../session/wording.js';
import { FORMAT_VERSION, layoutOf } from '../../base/layout.js';
import { isWithin, toBytePath } from '../../base/paths.js';
import { Store } from '../../store/store.js';
import { topOf } from '../../store/trees.js';
import { verify } from '../../store/verify.js';
import { VERSION } from '../../base/version.js';
import { canonical } from '../../scan/expand.js';
import { inotifyLimit } from '../../scan/watcher.js';
import { readSettings } from '../settings.js';
import type { Output } from './output.js';

/** Prints what a bug report needs. Every check runs, whichever fail. */
export async function doctor(out: Output, flags: Argument[]): Promise<number> {
  const home = codexHome();
  const store = new Store(layoutOf(home));
  let healthy = true;
  const check: Check = async (name, probe) => {
    const [ok, detail] = await Promise.resolve()
      .then(probe)
      .then(
        found => [true, found] as const,
        error => [false, explain(error)] as const,
      );
    // The output is meant to be pasted into a report, so it does not give away the user's name.
    const shown = homedir().length > 1 ? detail.replaceAll(homedir(), '~') : detail;
    out.emit({ check: name, ok, detail: shown }, [
      ok ? ['ok    ', 'added'] : ['FAIL  ', 'removed'],
      name.padEnd(10),
      shown,
    ]);
    healthy &&= ok;
    return ok;
  };

  await check(
    'codexr',
    () =>
      `${VERSION} on Node ${process.versions.node}, ${process.platform} ${release()} ${process.arch}, shell ${process.env.SHELL ?? 'unknown'}, terminal ${process.env.TERM ?? 'unknown'}`,
  );
  await check('config', () => {
    const config = loadConfig(home, flags);
    const { enabled, engine } = readSettings(home, config, flags);
    return `snapshots ${enabled ? 'on' : 'off'}, hidden files ${engine.trackHidden ? 'tracked' : 'left out'}, hooks ${hooksSwitchedOff(config, flags) ? 'switched off' : 'on'}`;
  });
  await check('store', async () => {
    const { snapshots, broken, damagedLog } = await verify(store, out.progress);
    if (broken.length + damagedLog.length > 0)
      throw new CodexrError('store-damaged', `${store.layout.root} is damaged`, {
        hint: 'Run `codexr snapshots verify`.',
      });
    return `format ${FORMAT_VERSION}, ${count(snapshots, 'snapshot')}, all whole, ${formatSize(store.bytesOnDisk())} in ${store.layout.root}`;
  });
  await check('watches', () => store.read(() => checkWatchLimit(store)));
  let codex: Codex | undefined;
  const usable = await check('codex', () => {
    const version = codexVersion((codex = locateCodex()));
    requireSupported(codex, version);
    return `${version ?? 'unknown version'} at ${codex.path} (tested: ${OLDEST_CODEX} and ${NEWEST_TESTED_CODEX})`;
  });
  if (usable) await tryCodex(codex!, join(store.layout.root, `doctor-${process.pid}`), check);
  return healthy ? 0 : 1;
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
