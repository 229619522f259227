import { isWithin, toNative, toText, type BytePath } from '../../base/paths.js';
import { isContent, POLICIES, type Hunk } from '../../engine/api.js';
import type { Changes, FileChange } from '../../engine/changes.js';
import { displayPath } from '../../session/wording.js';
import { count, labelOf, type Line } from '../../terminal/text.js';
import { selectedPaths, type Context } from './context.js';
import { pathFields, type Output } from './output.js';
import { asGitSees, headerOf, rangesOf, type Header } from './unified-diff.js';

export interface DiffOptions {
  stat?: boolean;
  /** A piped patch carries binary files too. */
  binary?: boolean;
}

export async function diff(
  context: Context,
  from: string,
  to: string | undefined,
  options: DiffOptions,
): Promise<void> {
  await printChanges(context, await context.engine.compare(context.place, from, to, selectedPaths(context)), options);
}

export async function show(context: Context, snapshot: string, { stat }: DiffOptions): Promise<void> {
  const { engine, out, place, paths } = context;
  const { prompt, ...changes } = await engine.changesOf(place, snapshot, selectedPaths(context));
  // Git reads past what comes before a patch.
  out.emit(
    undefined,
    [
      [prompt.id, 'accent'],
      [` ${labelOf(prompt.label ?? '')}`, 'bold'],
    ],
    [],
  );
  if (changes.files.length > 0) return printChanges(context, changes, { stat, binary: true });
  out.emit(undefined, [
    paths.length > 0 ? `That prompt did not change ${paths.join(' or ')}.` : 'That prompt changed no file.',
  ]);
}

/** One file at a time, and with no lock held while a reader takes its time. */
async function printChanges(context: Context, changes: Changes, { stat, binary }: DiffOptions): Promise<void> {
  const { engine, out } = context;
  const { project, roots, files } = changes;
  const shown = files.filter(hasDiff);
  if (stat) await printCounts(context, { ...changes, files: shown });
  // Git reads a patch's names from the top of the repository, wherever it is run.
  const base = await engine.topOf(roots[0]!);
  for (const change of stat ? [] : shown) {
    if (out.json) await printRecord(context, project, change, base);
    else for (const part of asGitSees(change)) await printPatch(context, project, part, base, binary);
    await out.drained();
  }
  for (const change of files) if (!hasDiff(change)) reportUnknown(out, change, roots[0]!);
}

const hasDiff = ({ before, after, from }: FileChange): boolean =>
  from !== undefined ||
  (before.kind !== 'unknown' && after.kind !== 'unknown' && (isContent(before) || isContent(after)));

/** What was moved is unchanged, even if it was never saved. */
const hunksOf = async ({ engine }: Context, project: string, change: FileChange): Promise<Hunk[] | undefined> =>
  change.from && change.after.kind === 'unknown' ? [] : engine.diff(project, change);

function* patchLines(header: Header, hunks: Hunk[] | undefined): Generator<string, void, void> {
  if (hunks?.length === 0 && header.lines.length === 1) return;
  yield* header.lines;
  if (!hunks) return yield header.binary;
  if (hunks.length > 0) yield* header.names;
  for (const hunk of hunks) {
    yield rangesOf(hunk);
    yield* hunk.lines;
  }
}

async function printPatch(
  context: Context,
  project: string,
  change: FileChange,
  base: BytePath,
  binary?: boolean,
): Promise<void> {
  const { engine, out } = context;
  const [header, hunks] = [headerOf(change, base), await hunksOf(context, project, change)];
  if (process.stdout.isTTY) return printForReading(out, header, hunks);
  // Git refuses a whole patch for one name that leads out of the folder, so such a file goes in as a comment.
  const lead = [change.path, change.from ?? change.path].every(path => isWithin(path, base)) ? '' : '# ';
  const sides = !hunks && binary && !lead ? await engine.bytesOf(project, change) : undefined;
  const parts = sides
    ? [header.lines, (await import('./binary-patch.js')).binaryPatch(...sides)]
    : [patchLines(header, hunks)];
  for (const lines of parts)
    for (const line of lines) {
      // The bytes as they are, so that it applies.
      out.writeBytes(lead, line, '\n');
      if (out.isBehind) await out.drained();
    }
}

async function printForReading(out: Output, header: Header, hunks: Hunk[] | undefined): Promise<void> {
  const { HunkLines } = await import('../../terminal/hunk-lines.js');
  const above = [...header.lines, ...(hunks?.length ? header.names : []), ...(hunks ? [] : [header.binary])];
  for (const line of above) out.emit(undefined, [[toText(line).replace(/\t$/, ''), 'bold']]);
  for (const hunk of hunks ?? []) {
    out.emit(undefined, [[rangesOf(hunk), 'accent']]);
    const lines = new HunkLines(hunk);
    for (let index = 0; index < hunk.lines.length; index++) {
      const { sign, text } = lines.at(index);
      out.emit(undefined, [...sign, ...text]);
    }
  }
}

async function printRecord(context: Context, project: string, change: FileChange, base: BytePath): Promise<void> {
  const parts = [];
  for (const part of asGitSees(change))
    parts.push({ header: headerOf(part, base), hunks: await hunksOf(context, project, part) });
  const lines = parts.flatMap(({ hunks = [] }) => hunks.flatMap(hunk => hunk.lines));
  const countOf = (sign: string): number => lines.reduce((sum, line) => sum + Number(line[0] === sign), 0);
  const counts = parts.every(({ hunks }) => hunks) ? { added: countOf('+'), removed: countOf('-') } : undefined;
  context.out.emitWithLines(
    recordOf(change, counts),
    'diff',
    parts.flatMap(({ header, hunks }) => [...patchLines(header, hunks)]),
  );
}

async function printCounts({ engine, out }: Context, { project, roots, files }: Changes): Promise<void> {
  const counts = await engine.countLines(project, files, { quickly: false });
  const nameOf = (path: BytePath): string => displayPath(path, roots[0]!);
  for (const [index, change] of files.entries()) {
    const lines = counts[index];
    const amount: Line = lines
      ? [
          [`+${lines.added}`, 'added'],
          [` -${lines.removed}`, 'removed'],
        ]
      : ['binary'];
    const name = change.from ? `${nameOf(change.from)} => ${nameOf(change.path)}` : nameOf(change.path);
    out.emit(recordOf(change, lines), [` ${name} | `, ...(change.from ? ['moved'] : amount)]);
  }
  const sum = (side: 'added' | 'removed'): number => counts.reduce((total, lines) => total + (lines?.[side] ?? 0), 0);
  out.emit(undefined, [` ${count(files.length, 'file')} changed, +${sum('added')} -${sum('removed')}`]);
}

function recordOf(change: FileChange, counts: { added: number; removed: number } | undefined): object {
  const { path, from } = change;
  return {
    ...pathFields(path),
    status: statusOf(change),
    from: from && toNative(from),
    added: 0,
    removed: 0,
    ...counts,
    binary: !counts,
  };
}

function statusOf({ before, after, from }: FileChange): string {
  if (from) return 'moved';
  if (!isContent(before)) return 'added';
  return isContent(after) ? 'modified' : 'deleted';
}

function reportUnknown(out: Output, { path, before, after }: FileChange, base: BytePath): void {
  const unknown = [before, after].find(entry => entry.kind === 'unknown');
  const policy = unknown && POLICIES[unknown.reason];
  if (!policy) out.notify(`${displayPath(path, base, true)} was removed.`);
  else if (policy.change !== 'nothing') out.notify(`${displayPath(path, base)} is not compared: ${policy.wording}`);
}
