import { FORMAT_VERSION, layoutOf } from '../../base/layout.js';
import { toNative } from '../../base/paths.js';
import { POLICIES, type Coverage } from '../../engine/api.js';
import { describeLeftOut, formatSize } from '../../session/wording.js';
import { count, type Line } from '../../terminal/text.js';
import type { Context } from './context.js';

export async function capture({ engine, out, cwd, place }: Context, { name }: { name?: string }): Promise<void> {
  const { id, time, coverage } = await engine.captureByHand(place, name);
  out.emit(
    { id, name, time: new Date(time).toISOString(), ...coverageFields(coverage) },
    ['Snapshot ', [id, 'accent'], `: ${count(coverage.files, 'file')}, ${formatSize(coverage.bytes)}.`],
    ...leftOutLines(coverage, cwd),
  );
}

export async function status({ engine, out, cwd, home, place }: Context, enabled: boolean): Promise<void> {
  const { snapshots, bytesOnDisk, coverage } = await engine.status(place);
  const store = layoutOf(home).root;
  const covered = (known: Coverage): Line[] => [
    [`The latest snapshot holds ${count(known.files, 'file')}, ${formatSize(known.bytes)}.`],
    ...leftOutLines(known, cwd),
  ];
  out.emit(
    { enabled, store, format: FORMAT_VERSION, snapshots, bytesOnDisk, ...(coverage && coverageFields(coverage)) },
    [`Snapshots are ${enabled ? 'on' : 'off'}: ${snapshots} for this directory.`],
    [`This project takes ${formatSize(bytesOnDisk)} in ${store}.`],
    ...(coverage ? covered(coverage) : []),
  );
}

function coverageFields({ files, bytes, leftOut }: Coverage): object {
  const described = leftOut.map(group => ({
    ...group,
    description: POLICIES[group.reason].wording,
    examples: group.examples.map(toNative),
  }));
  return { files, bytes, leftOut: described };
}

const leftOutLines = (coverage: Coverage, cwd: string): Line[] =>
  describeLeftOut(coverage, cwd, 5).map(line => [[`Not covered, ${line}`, 'dim']]);
