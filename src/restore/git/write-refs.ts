import { isWithin, parentOf, type BytePath } from '../../base/paths.js';
import type { Logs } from './plan-logs.js';
import { formatLog } from './reflog.js';
import { HEAD, isId, type Refs, type RefValue } from './refs.js';
import type { GitEdit, GitView, Timeline } from './types.js';
import { textOf, writeText } from './views.js';

/** Whether a file can be written at `path` with nothing but folders on the way to it. */
export function isWritable(now: GitView, path: BytePath, top: BytePath): boolean {
  for (let folder = parentOf(path); folder !== top && isWithin(folder, top); folder = parentOf(folder))
    if (!['folder', 'absent'].includes(now.entry(folder).kind)) return false;
  return now.entry(path).kind !== 'folder';
}

/** Logs first, then the refs that are set, then HEAD, and only then deletions: HEAD is never on a missing branch. */
export function refEdits(
  { now, commonDir }: Timeline,
  refs: Refs,
  values: Map<string, RefValue>,
  logs: Logs,
): GitEdit[] {
  const isFile = (path: BytePath): boolean => now.entry(path).kind === 'file';
  const [written, removed]: [GitEdit[], GitEdit[]] = [[], []];
  for (const [name, lines] of logs) {
    const path = refs.logOf(name);
    if (lines?.length && isWritable(now, path, commonDir)) written.push(writeText(path, formatLog(lines)));
    else if (!lines?.length && isFile(path)) removed.push(writeText(path, undefined));
  }

  const repacked = new Map<string, string>();
  for (const [name, value] of values) {
    const path = refs.pathOf(name);
    if (name === HEAD) continue;
    if (value === undefined) {
      if (isFile(path)) removed.push(writeText(path, undefined));
      if (refs.packed(now).has(name)) repacked.set(name, '');
    } else if (isId(value) && !isWritable(now, path, commonDir)) {
      // Where `a/b` gives way to `a` or the reverse, a packed ref needs no file to turn into a folder.
      repacked.set(name, `${value} ${name}\n`);
    } else written.push(writeText(path, `${value}\n`));
  }

  const head = values.has(HEAD) ? [writeText(refs.pathOf(HEAD), `${values.get(HEAD)}\n`)] : [];
  if (repacked.size === 0) return [...written, ...head, ...removed];
  const path = `${commonDir}/packed-refs`;
  const records = [...new Map([...refs.packed(now), ...repacked])].sort(([one], [other]) => (one < other ? -1 : 1));
  // The header promises that every tag is peeled, which is not known of an added ref.
  const header = [...repacked.values()].some(Boolean) ? '' : (/^#.*\n/.exec(textOf(now, path) ?? '')?.[0] ?? '');
  const body = records.map(([, lines]) => lines).join('');
  return [...written, ...head, writeText(path, body ? header + body : undefined), ...removed];
}
