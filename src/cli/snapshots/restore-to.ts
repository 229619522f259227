import { CodexrError } from '../../base/errors.js';
import { toBytePath, toNative } from '../../base/paths.js';
import { POLICIES } from '../../engine/api.js';
import type { Copied } from '../../engine/copy-out.js';
import { displayPath, formatSize } from '../../session/wording.js';
import { count } from '../../terminal/text.js';
import { selectedPaths, type Context } from './context.js';
import { interruptible } from './interruption.js';
import { pathFields } from './output.js';

const REASONS: Record<Copied['missing'][number]['reason'], { wording: string; change?: string }> = {
  ...POLICIES,
  pending: { ...POLICIES.pending, wording: 'large, and not saved as it was then' },
  linked: { wording: 'git would change the original repository through it' },
  'other-root': { wording: 'a further folder of that conversation' },
};

export function restoreTo(context: Context, snapshot: string, to: string, dryRun?: boolean): Promise<number> {
  const { engine, out, place } = context;
  if (to === '') throw new CodexrError('usage', '--to needs the name of a folder');
  const folder = toBytePath(to);
  return interruptible(engine, async () => {
    const { id, root, files, bytes, missing } = await engine.copyOut(place, snapshot, folder, {
      only: selectedPaths(context),
      dryRun,
    });
    for (const { path, reason } of missing) {
      const { wording, change } = REASONS[reason];
      const action = change === 'loss' ? 'cannot' : 'skip';
      out.emit({ action, ...pathFields(path), reason: wording }, [
        [`${action.padEnd(7)} `, 'warning'],
        displayPath(path, root),
        [`  (${wording})`, 'dim'],
      ]);
    }
    const unrestored = missing.filter(({ reason }) => REASONS[reason].change === 'loss').length;
    out.emit({ dryRun, id, to: toNative(folder), restored: files, bytes, unrestored }, [
      `${dryRun ? 'Would write' : 'Wrote'} ${count(files, 'file')}, ${formatSize(bytes)}, to ${toNative(folder)}.`,
    ]);
    return unrestored > 0 ? 3 : 0;
  });
}
