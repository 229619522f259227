import { canonical } from '../engine/api.js';
import { count } from '../terminal/text.js';
import type { Session } from './session.js';
import { describeLeftOut, formatSize, WITHOUT_HOOKS } from './wording.js';

/** Label and value. `hooksOff` says why this launch has no hooks. */
export async function statusRows(
  { engine, follower, recorder, tui }: Session,
  hooksOff: string | undefined,
): Promise<[string, string][]> {
  await follower.refresh();
  const site = await follower.site();
  const on = await recorder.covers(site);
  if (on) await engine.warm(site.place);
  const { place } = site;
  const status = await engine.status({ ...place, conversation: place.conversation ?? { thread: '' } });
  const { snapshots, bytesOnDisk, coverage } = { ...status, coverage: on ? status.coverage : undefined };
  const leftOut = coverage ? describeLeftOut(coverage, canonical(site.place.roots[0]!), 3) : [];
  const limits = [
    ...(hooksOff ? [`${hooksOff}: ${WITHOUT_HOOKS}`] : []),
    ...(tui.title.thread ? [] : ["Codex's title does not name the thread: only the files can be rewound"]),
  ];
  return [
    ['File snapshots', on ? 'on' : 'off; /rewind moves the conversation only'],
    [
      'Stored',
      `${count(snapshots, 'snapshot')} in this conversation, ${formatSize(bytesOnDisk)} on disk for this project`,
    ],
    ...(coverage
      ? [['Covered', `${count(coverage.files, 'file')}, ${formatSize(coverage.bytes)}`] as [string, string]]
      : []),
    ...leftOut.map((line, i): [string, string] => [i === 0 ? 'Not covered' : '', line]),
    ...(on ? limits : []).map((line): [string, string] => ['Limited', line]),
  ];
}
