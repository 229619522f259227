import fs from 'node:fs';
import { CodexrError } from '../base/errors.js';
import { onDisk, overlap, type BytePath } from '../base/paths.js';
import { changesOf as changesOfTurn, withMoves } from '../history/changes.js';
import { turnIdOf, type Turn } from '../history/ledger.js';
import { neighboursOf } from '../history/overlaps.js';
import { Texts } from '../restore/merge-entries.js';
import { countLines as countEditedLines, diffText, type Hunk } from '../restore/text/diff.js';
import { isText, LARGEST_TEXT_BYTES } from '../restore/text/lines.js';
import { isGitPath, isInGitFolder } from '../scan/scope.js';
import { statOf } from '../scan/stat.js';
import { readBytes } from '../store/content.js';
import { ABSENT, type Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Place, Plan } from './api.js';
import type { Core } from './core.js';
import { isFileChange } from './counts.js';
import type { Project } from './projects.js';
import { inReadingOrder } from './reading-order.js';
import { hold, scan, withStamps } from './workspace.js';

// Counting lines reads both sides of every file, and a list must open at once.
const MOST_BYTES_TO_COUNT = 4 * 1024 * 1024;
const LARGEST_PATCHED_BYTES = 32 * 1024 * 1024;

/** One file's change. A side that is unknown was not saved. */
export interface FileChange {
  path: BytePath;
  before: Entry;
  after: Entry;
  /** Where it was moved from. */
  from?: BytePath;
  /** Only where somebody else's edits came between the turn's own. */
  edits?: { before: Entry; after: Entry; isOwn: boolean }[];
  /** The store could not be written, so `after` is only on disk. */
  isUnstored?: boolean;
}

/** `project` is what `diff` and `countLines` need to read the files. */
export interface Changes {
  project: string;
  roots: BytePath[];
  /** In reading order. */
  files: FileChange[];
}

/** What the prompt of this snapshot changed. */
export async function changesOf(
  core: Core,
  place: Place,
  snapshot: string,
  only?: BytePath[],
): Promise<Changes & { prompt: { id: string; label?: string } }> {
  const [project, found] = await core.projects.withSnapshot(place, snapshot);
  return project.store.read(() => {
    const turn = project.ledger.turn(turnIdOf(found));
    if (!turn)
      throw new CodexrError('usage', `Snapshot ${found.id} is not a prompt's`, {
        hint: '`codexr snapshots diff` compares any two.',
      });
    const { id, label, roots } = turn.before;
    const files = filesOf(project, turn).filter(change => isAmong(change, only));
    return { project: project.key, roots, files: inReadingOrder(files, roots), prompt: { id, label } };
  });
}

/** A move counts at both its ends, and a folder that was not saved for all that it holds. */
export const isAmong = ({ path, from = path }: FileChange, only: BytePath[] | undefined): boolean =>
  !only || overlap(only, [path, from]);

/** The folder that a patch's names start from: the repository around a root, or else the root. */
export const topOf = (core: Core, root: BytePath): BytePath => core.projects.folderOf(root);

export function filesOf({ ledger, store: { trees } }: Project, turn: Turn): FileChange[] {
  const { time, roots, thread } = turn.before;
  const until = turn.moments.at(-1)!.time;
  const others = ledger.chronology
    .during(time, until)
    .filter(one => one.thread !== thread && turnIdOf(one) !== turn.id && overlap(one.roots, roots));
  const neighbours = others.length > 0 ? neighboursOf(trees, ledger, others, others[0]!.time) : undefined;
  return changesOfTurn(trees, ledger, turn, neighbours).map(({ edits, ...change }) => {
    const own = edits.map(({ before, after, by }) => ({ before, after, isOwn: by === 'turn' }));
    return own.every(({ isOwn }) => isOwn) ? change : { ...change, edits: own };
  });
}

/** What a plan would do, as changes from the disk. */
export function changesIn(core: Core, { project: key, roots, before, after }: Plan): Promise<Changes> {
  const project = core.projects.open(key);
  return project.store.read(() => ({
    project: key,
    roots,
    files: inReadingOrder(withMoves(between(project, before, after).filter(isFileChange)), roots),
  }));
}

/** From one snapshot to another, or to the disk, below their roots. What either did not save is among them. */
export async function compare(
  core: Core,
  place: Place,
  from: string,
  to?: string,
  only?: BytePath[],
): Promise<Changes> {
  const [project, first] = await core.projects.withSnapshot(place, from);
  const [other, second] = to === undefined ? [project] : await core.projects.withSnapshot(place, to);
  if (other !== project) throw new CodexrError('usage', `Snapshots ${from} and ${to} are of different projects`);
  const { roots } = first;
  const changesTo = (tree: Hash): Changes => ({
    project: project.key,
    roots,
    files: inReadingOrder(
      between(project, first.tree, tree).filter(change => isAmong(change, only)),
      roots,
    ),
  });
  if (second) return project.store.read(() => changesTo(second.tree));
  const { orInMemory } = await import('./planning.js');
  return orInMemory(core, project, async unwritable => {
    const conversation = first.thread ? { thread: first.thread } : undefined;
    const bench = core.workspace.enter(project, { roots, conversation }, true);
    let { tree } = await scan(bench, true, [first.tree]);
    if (!unwritable && bench.scanner.hasBulk) tree = await bench.scanner.saveBulk(path => !isInGitFolder(path));
    const stamped = changesTo(withStamps(project, first.tree, tree)).files;
    const differing = new Set(stamped.map(({ path }) => path));
    const found = changesTo(tree);
    const files = found.files.filter(({ path }) => differing.has(path));
    if (!unwritable) await hold(bench, [tree]);
    else
      for (const file of files)
        file.isUnstored = file.after.kind === 'file' && project.store.objects.writer.pending.has(file.after.hash);
    return { ...found, files };
  });
}

function between({ store: { trees } }: Project, before: Hash, after: Hash): FileChange[] {
  return trees.diff(before, after, isGitPath).flatMap(change => {
    const [was, is] = [change.before, change.after].map(entry => (entry.kind === 'folder' ? ABSENT : entry)) as [
      Entry,
      Entry,
    ];
    return was.kind === 'absent' && is.kind === 'absent' ? [] : [{ path: change.path, before: was, after: is }];
  });
}

/** Undefined where a side is not text, is too large or was not saved. */
export function diff(core: Core, project: string, change: FileChange, mostLines?: number): Promise<Hunk[] | undefined> {
  const { store } = core.projects.open(project);
  return store.read(() => withTexts(new Texts(store.objects), change, (a, b) => diffText(a, b, mostLines)));
}

/** Both sides whole, each undefined if no file is there. Undefined where they are too large to put in a patch. */
export function bytesOf(
  core: Core,
  project: string,
  { before, after, isUnstored }: FileChange,
): Promise<[Uint8Array | undefined, Uint8Array | undefined] | undefined> {
  const { store } = core.projects.open(project);
  const isTooLarge = [before, after].some(entry => entry.kind === 'file' && entry.size > LARGEST_PATCHED_BYTES);
  const read = (entry: Entry): Buffer | undefined =>
    entry.kind === 'file' ? readBytes(store.objects, entry) : undefined;
  return store.read(() => (isTooLarge || isUnstored ? undefined : [read(before), read(after)]));
}

/** Undefined for a file that has no lines, and with `quickly` for those beyond what can be counted at once. */
export function countLines(
  core: Core,
  project: string,
  changes: FileChange[],
  { quickly = true } = {},
): Promise<({ added: number; removed: number } | undefined)[]> {
  const { store } = core.projects.open(project);
  let bytes = quickly ? MOST_BYTES_TO_COUNT : Infinity;
  return store.read(() =>
    changes.map(change => {
      const size = [change.before, change.after].reduce(
        (sum, entry) => sum + (entry.kind === 'file' ? entry.size : 0),
        0,
      );
      if (size > bytes) return undefined;
      bytes -= size;
      return withTexts(new Texts(store.objects), change, countEditedLines);
    }),
  );
}

function withTexts<T>(texts: Texts, change: FileChange, use: (a: Buffer, b: Buffer) => T): T | undefined {
  const { path, before, after, edits, isUnstored } = change;
  const start = edits ? texts.startOf(edits) : before;
  if (start.kind === 'file' && after.kind === 'file' && start.hash === after.hash)
    return use(Buffer.alloc(0), Buffer.alloc(0));
  const old = texts.read(start);
  const fresh = old && (isUnstored ? textOnDisk(path) : texts.read(after));
  return old && fresh && use(old, fresh);
}

/** Undefined unless a regular file with text is there. */
export function textOnDisk(path: BytePath): Buffer | undefined {
  const stat = statOf(path);
  const bytes = stat?.isFile() && stat.size <= LARGEST_TEXT_BYTES ? fs.readFileSync(onDisk(path)) : undefined;
  return bytes && isText(bytes) ? bytes : undefined;
}
