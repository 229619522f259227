import { CodexrError } from '../../base/errors.js';
import { count, describeLeftOut, formatSize, OBSTACLES } from '../../session/wording.js';
import { recordsOlderThan } from '../../session/retention.js';
import { FORMAT_VERSION } from '../../base/layout.js';
import { toNative } from '../../base/paths.js';
import { verify as verifyStore } from '../../store/verify.js';
import type { Line } from '../../terminal/text.js';
import { coverageOf, type Coverage } from '../../scan/coverage.js';
import { isMilestone } from '../../engine/engine.js';
import { findSnapshot } from '../../engine/restore.js';
import { takenHere, type Context } from './context.js';

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export async function capture({ engine, out, cwd }: Context, { name }: { name?: string }): Promise<void> {
  const { snapshot } = await engine.capture({ roots: [cwd] }, { kind: 'manual', label: name });
  const coverage = await engine.store.read(() => coverageOf(engine.store.trees, snapshot.tree));
  out.emit(
    { id: snapshot.id, name, time: new Date(snapshot.time).toISOString(), ...coverageFields(coverage) },
    ['Snapshot ', [snapshot.id, 'accent'], `: ${count(coverage.files, 'file')}, ${formatSize(coverage.bytes)}.`],
    ...leftOutLines(coverage, cwd),
  );
}

export function status({ engine: { store }, out, cwd }: Context, enabled: boolean): Promise<void> {
  return store.read(() => {
    const all = [...store.snapshots.values()];
    const here = takenHere(all, cwd);
    const coverage = here.length > 0 ? coverageOf(store.trees, here.at(-1)!.tree) : undefined;
    const [snapshots, snapshotsInAll, bytesOnDisk] = [
      here.filter(isMilestone).length,
      all.filter(isMilestone).length,
      store.bytesOnDisk(),
    ];
    out.emit(
      {
        enabled,
        store: store.layout.root,
        format: FORMAT_VERSION,
        snapshots,
        snapshotsInAll,
        bytesOnDisk,
        ...(coverage && coverageFields(coverage)),
      },
      [`Snapshots are ${enabled ? 'on' : 'off'}: ${snapshots} for this directory, ${snapshotsInAll} in all.`],
      [`The store takes ${formatSize(bytesOnDisk)} in ${store.layout.root}.`],
      ...(coverage
        ? [
            [`The latest snapshot holds ${count(coverage.files, 'file')}, ${formatSize(coverage.bytes)}.`],
            ...leftOutLines(coverage, cwd),
          ]
        : []),
    );
  });
}

export async function verify({ engine, out }: Context): Promise<number> {
  const { snapshots, objects, damagedLog, broken } = await verifyStore(engine.store, out.progress);
  for (const offset of damagedLog)
    out.emit({ damagedLogAt: offset }, [`The log is damaged at byte ${offset}; a snapshot may be missing from it.`]);
  for (const { id, path } of broken)
    out.emit({ id, damaged: toNative(path) }, [`Snapshot ${id} is damaged: it cannot give back ${toNative(path)}.`]);
  const ok = damagedLog.length + broken.length === 0;
  const verdict = ok
    ? 'All are whole.'
    : `${count(broken.length, 'snapshot')} damaged. Files that still exist are saved again by the next snapshot.`;
  out.emit({ ok, snapshots, objects }, [
    `Checked ${count(snapshots, 'snapshot')} and ${count(objects, 'object')}. ${verdict}`,
  ]);
  return ok ? 0 : 1;
}

export async function remove({ engine, out }: Context, id: string, { yes }: { yes?: boolean }): Promise<number> {
  const snapshot = await engine.store.read(() => findSnapshot(engine.store, id));
  out.requireAnswerable('delete', yes);
  if (!yes && !(await out.confirm(`Delete snapshot ${snapshot.id}${snapshot.label ? ` (${snapshot.label})` : ''}?`)))
    return 1;
  await engine.delete(snapshot.id);
  out.emit({ deleted: snapshot.id }, [`Deleted ${snapshot.id}. \`codexr snapshots gc\` frees its space.`]);
  return 0;
}

export async function gc(
  { engine, out }: Context,
  { olderThan, yes }: { olderThan?: string; yes?: boolean },
): Promise<number> {
  const before = olderThan === undefined ? undefined : Date.now() - parseAge(olderThan);
  if (before !== undefined) out.requireAnswerable('gc --older-than', yes);
  if (before !== undefined && !yes) {
    const { store } = engine;
    const old = await store.read(() =>
      recordsOlderThan(store, before)
        .flatMap(id => store.snapshots.get(id) ?? [])
        .filter(isMilestone),
    );
    if (!(await out.confirm(`Delete ${count(old.length, 'snapshot')} of prompts and restores, in all directories?`)))
      return 1;
  }
  const collected = await engine.collect(before);
  out.emit(collected, [
    `Dropped ${count(collected.droppedSnapshots, 'snapshot')} and freed ${formatSize(collected.freedBytes)}.`,
  ]);
  return 0;
}

function parseAge(age: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(age) ?? [];
  if (!amount) throw new CodexrError('usage', `--older-than takes an age such as 90m, 12h, 30d or 2w, not "${age}"`);
  return Number(amount) * UNIT_SECONDS[unit]! * 1000;
}

function coverageFields({ files, bytes, leftOut }: Coverage): object {
  return {
    files,
    bytes,
    leftOut: leftOut.map(({ reason, count, examples }) => ({
      reason,
      description: OBSTACLES[reason],
      count,
      examples: examples.map(toNative),
    })),
  };
}

const leftOutLines = (coverage: Coverage, cwd: string): Line[] =>
  describeLeftOut(coverage, cwd, 5).map(line => [[`Not covered, ${line}`, 'dim']]);
