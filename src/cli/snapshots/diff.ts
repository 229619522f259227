import { count, displayPath, OBSTACLES } from '../../session/wording.js';
import { isContent } from '../../store/entry.js';
import { isWithin, toText, type BytePath } from '../../base/paths.js';
import type { Change } from '../../store/trees.js';
import { diffLine } from '../../terminal/text.js';
import { findSnapshot } from '../../engine/restore.js';
import { BY_DESIGN } from '../../scan/scope.js';
import { diffFile, fileChanges, formatDiff, nameInDiff } from './unified-diff.js';
import { notify } from '../report.js';
import { selectedPaths, type Context } from './context.js';
import { pathFields } from './output.js';

export async function diff(
  context: Context,
  from: string,
  to: string | undefined,
  { stat }: { stat?: boolean },
): Promise<void> {
  const { engine, out } = context;
  const only = selectedPaths(context);
  await engine.compare(from, to, all => {
    const base = findSnapshot(engine.store, from).roots[0]!;
    const changes = all.filter(({ path }) => only?.some(chosen => isWithin(path, chosen)) ?? true);
    const total = { files: 0, added: 0, removed: 0 };
    for (const change of fileChanges(changes)) {
      const fileDiff = diffFile(engine.store.objects, change);
      const { added, removed, binary } = fileDiff;
      Object.assign(total, { files: total.files + 1, added: total.added + added, removed: total.removed + removed });
      const status = isContent(change.before) ? (isContent(change.after) ? 'modified' : 'deleted') : 'added';
      const record = { ...pathFields(change.path), status, added, removed, binary };
      const lines = stat ? [] : formatDiff(nameInDiff(change.path, base), change, fileDiff);
      if (stat)
        out.emit(record, [
          ` ${displayPath(change.path, base)} | `,
          ...(binary
            ? ['binary']
            : ([
                [`+${added}`, 'added'],
                [` -${removed}`, 'removed'],
              ] satisfies ReturnType<typeof diffLine>)),
        ]);
      else if (out.json) out.emit({ ...record, diff: toText(`${lines.join('\n')}\n`) });
      // A pipe gets the bytes as they are, so that the diff applies.
      else if (!process.stdout.isTTY) out.write(Buffer.from(`${lines.join('\n')}\n`, 'latin1'));
      else for (const line of lines) out.emit(undefined, diffLine(line));
    }
    if (stat) out.emit(undefined, [` ${count(total.files, 'file')} changed, +${total.added} -${total.removed}`]);
    for (const change of changes) reportUnknown(change, base);
  });
}

function reportUnknown({ path, before, after }: Change, base: BytePath): void {
  const unknown = [before, after].find(entry => entry.kind === 'unknown');
  if (unknown && !BY_DESIGN.has(unknown.reason))
    notify(`${displayPath(path, base)} is not compared: ${OBSTACLES[unknown.reason]}`);
}
