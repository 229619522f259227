import { FORMAT_VERSION, layoutOf } from '../../base/layout.js';
import { toNative } from '../../base/paths.js';
import { POLICIES, type Coverage } from '../../engine/api.js';
import type { Usage } from '../../engine/usage.js';
import { describeLeftOut, displayPath, formatSize } from '../../session/wording.js';
import { count, grouped, labelOf, type Line } from '../../terminal/text.js';
import type { Context } from './context.js';
import { pathFields } from './output.js';
import { projectName, sizeRow } from './sizes.js';

const MOST_ROWS = 8;

export async function capture({ engine, out, cwd, place }: Context, { name }: { name?: string }): Promise<void> {
  const { id, time, coverage } = await engine.captureByHand(place, name);
  out.emit(
    { id, name, time: new Date(time).toISOString(), ...coverageFields(coverage) },
    ['Snapshot ', [id, 'accent'], `: ${count(coverage.files, 'file')}, ${formatSize(coverage.bytes)}.`],
    ...leftOutLines(coverage, cwd),
  );
}

export async function status({ engine, out, cwd, home, place }: Context, enabled: boolean): Promise<void> {
  const { snapshots, bytesOnDisk: projectBytes, coverage } = await engine.status(place);
  const usage = await engine.usage(place);
  const store = layoutOf(home).root;
  const bytesOnDisk = usage.projects.reduce((sum, { bytes }) => sum + bytes, 0);
  const largest = coverage?.largest ?? [];
  if (out.json)
    return out.emit({
      ...{ enabled, store, format: FORMAT_VERSION, snapshots, snapshotsInAll: await engine.countAllSnapshots() },
      ...{ bytesOnDisk, projectBytes, ...usage, ...(coverage && coverageFields(coverage)) },
      largest: largest.map(({ path, size }) => ({ ...pathFields(path), bytes: size })),
    });

  out.emit(undefined, [`Snapshots are ${enabled ? 'on' : 'off'}: ${grouped(snapshots)} for this directory.`]);
  if (coverage)
    out.emit(
      undefined,
      [`The latest snapshot holds ${count(coverage.files, 'file')}, ${formatSize(coverage.bytes)}.`],
      ...leftOutLines(coverage, cwd),
    );
  out.emit(undefined, [`The store takes ${formatSize(bytesOnDisk)} in ${store}.`]);
  const tables = [
    ...table('By project', usage.projects.map(projectRow)),
    ...table('Added by each conversation here', usage.conversations.map(conversationRow)),
    ...table(
      'Largest files, before compression',
      largest.map(({ path, size }) => ({ bytes: size, text: [displayPath(path, cwd)] })),
    ),
  ];
  out.emit(undefined, ...(await out.fitted(tables)));
}

interface Row {
  bytes: number;
  text: Line;
  /** It is shown however small it is. */
  isKept?: boolean;
}

const projectRow = ({ project, bytes, current }: Usage['projects'][number]): Row => ({
  bytes,
  text: [...projectName(project), [current ? '  (this one)' : '', 'accent']],
  isKept: current,
});

const conversationRow = ({ conversation, bytes, prompts, prompt }: Usage['conversations'][number]): Row => ({
  bytes,
  text: [[`${count(prompts, 'prompt').padStart(11)}  `, 'dim'], labelOf(prompt ?? conversation)],
});

function table(title: string, rows: Row[]): Line[] {
  if (rows.length === 0) return [];
  const isShown = ({ isKept }: Row, index: number): boolean => isKept || index < MOST_ROWS;
  const rest = rows.filter((row, index) => !isShown(row, index));
  const lines = rows.filter(isShown).map(({ bytes, text }) => sizeRow(bytes, text));
  if (rest.length > 0)
    lines.push(
      sizeRow(
        rest.reduce((sum, { bytes }) => sum + bytes, 0),
        [[`${grouped(rest.length)} more`, 'dim']],
      ),
    );
  return [[], [[title, 'bold']], ...lines];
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
