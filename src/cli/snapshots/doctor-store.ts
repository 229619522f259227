import { homedir } from 'node:os';
import { CodexrError } from '../../base/errors.js';
import { FORMAT_VERSION, layoutOf } from '../../base/layout.js';
import { toBytePath } from '../../base/paths.js';
import type { Check } from '../../codex/trial.js';
import { formatSize } from '../../session/wording.js';
import { count } from '../../terminal/text.js';
import { openEngine } from '../open-engine.js';
import { isSound } from './check.js';
import type { Output } from './output.js';

/** The checks of `doctor` that need no Codex. */
export async function checkStore(home: string, check: Check, out: Output): Promise<void> {
  const engine = openEngine({ codexHome: home, home: homedir(), trackHidden: true }, { progress: out.progress });
  const { root } = layoutOf(home);
  await check('store', async () => {
    const verdicts = await engine.verify();
    if (!verdicts.every(isSound))
      throw new CodexrError('store-damaged', `${root} is damaged`, { hint: 'Run `codexr snapshots repair`.' });
    const sum = (field: 'snapshots' | 'bytesOnDisk'): number => verdicts.reduce((total, one) => total + one[field], 0);
    return `format ${FORMAT_VERSION}, ${count(sum('snapshots'), 'snapshot')}, all whole, ${formatSize(sum('bytesOnDisk'))} in ${root}`;
  });
  await check('watches', async () => {
    const { limit, folders } = await engine.watches({ roots: [toBytePath(process.cwd())] });
    if (limit === undefined) return 'not used on this system; every snapshot looks at every file';
    if (folders <= limit) return `the limit is ${limit}${folders > 0 ? `, and this directory needs ${folders}` : ''}`;
    throw new CodexrError(
      'config',
      `this directory needs ${folders}, but the limit is ${limit}, so snapshots are slower`,
      {
        hint: 'Raise fs.inotify.max_user_watches.',
      },
    );
  });
}
