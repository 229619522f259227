import { canonical } from '../workspace/expand.js';
import { conversationOf, type Session } from './session.js';
import { count, describeLeftOut, formatSize } from './wording.js';

export const WITHOUT_HOOKS = 'no steps, no paths outside the scope, and no barrier for queued prompts or goal turns';

/** Label and value. `limits` says what this launch cannot do. */
export async function statusRows(
  { engine, follower, recorder }: Session,
  limits: string[],
): Promise<[string, string][]> {
  const conversation = await follower.refresh();
  const site = await follower.site();
  const on = await recorder.covers(site);
  const { snapshots, bytesOnDisk, coverage } = await engine.status(
    conversation && conversationOf(conversation),
    on ? await engine.warm(site.place) : undefined,
  );
  const leftOut = coverage ? describeLeftOut(coverage, canonical(site.place.roots[0]!), 3) : [];
  return [
    ['File snapshots', on ? 'on' : 'off; /rewind moves the conversation only'],
    ['Stored', `${count(snapshots, 'snapshot')} in this conversation, ${formatSize(bytesOnDisk)} on disk in all`],
    ...(coverage
      ? [['Covered', `${count(coverage.files, 'file')}, ${formatSize(coverage.bytes)}`] as [string, string]]
      : []),
    ...leftOut.map((line, i): [string, string] => [i === 0 ? 'Not covered' : '', line]),
    ...(on ? limits : []).map((line): [string, string] => ['Limited', line]),
  ];
}
