import { toNative } from '../../base/paths.js';
import { count, oneLine } from '../../terminal/text.js';
import type { Context } from './context.js';

const KINDS = {
  manual: 'manual',
  draft: 'prompt',
  turn: 'prompt',
  step: 'step',
  pause: 'pause',
  end: 'end',
  safety: 'restore',
};
const LABEL_FIELDS: Record<string, string> = { manual: 'name', prompt: 'prompt' };

export async function list(
  { engine, out, place }: Context,
  options: { steps?: boolean; all?: boolean },
): Promise<void> {
  const snapshots = await engine.list(place, options);
  const none = options.all ? 'No snapshots.' : 'No snapshots for this directory. --all lists those of every directory.';
  if (snapshots.length === 0) out.emit(undefined, [none]);
  for (const { id, time, kind: stored, label, thread, turn, roots, filesChanged } of snapshots) {
    const [kind, root] = [KINDS[stored], toNative(roots[0]!)];
    const changes = filesChanged === undefined ? '' : count(filesChanged, 'file');
    out.emit(
      {
        id,
        time: new Date(time).toISOString(),
        kind,
        [LABEL_FIELDS[kind] ?? 'label']: label,
        filesChanged,
        root,
        thread,
        turn,
      },
      [
        [id, 'accent'],
        [`  ${localTime(time)}  ${kind.padEnd(7)} ${changes.padStart(12)}  `, 'dim'],
        options.all ? `${root}  ` : '',
        kind === 'step' || kind === 'end' ? '  ' : '',
        oneLine(label ?? '').slice(0, 80),
      ],
    );
  }
}

function localTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}
