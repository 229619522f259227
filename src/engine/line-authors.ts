import { nameOf, type BytePath } from '../base/paths.js';
import { Recent } from '../base/recent.js';
import { turnThatChanged, type Stage } from '../history/stages.js';
import { carryOverChunks, chunkOf, lineCountOf, type Chunk } from '../restore/text/blame.js';
import { LARGEST_TEXT_BYTES } from '../restore/text/lines.js';
import { isGitPath } from '../scan/scope.js';
import { chunksOf } from '../store/content.js';
import type { Entry, FileEntry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Store } from '../store/store.js';

// A file that was moved and edited at once is known by its lines, as in git.
const LEAST_SHARE_KEPT = 0.5;
const MOST_FILES_COMPARED = 20;
const NOBODY = -1;

/** `authors` has for each line an index into the turns. */
interface Version {
  entry: FileEntry;
  authors: Int32Array;
}

/** How a file came to differ from the stage before. */
interface Event {
  path: BytePath;
  entry: Entry;
  movedFrom?: BytePath;
}

/** Follows one file's lines through a project's history. Use it inside a transaction. */
export class LineAuthors {
  private readonly chunks = new Recent<Hash, Chunk>(4 * LARGEST_TEXT_BYTES);

  constructor(
    private readonly store: Store,
    private readonly stages: Stage[],
  ) {}

  /** For each line at the last stage, the turn that last changed it. */
  of(path: BytePath): (string | undefined)[] {
    const { stages, store } = this;
    const events = this.eventsOf(path);
    const targets = new Set(stages.map(({ restore }) => restore?.target?.snapshot));
    const atTarget = new Map<string | undefined, Map<BytePath, Version>>();
    const turns: (string | undefined)[] = [];
    let current = new Map<BytePath, Version>();
    let beforeTurn = { turn: undefined as string | undefined, versions: current };

    for (const [index, stage] of stages.entries()) {
      const { restore, snapshot } = stage;
      const target = atTarget.get(restore?.target?.snapshot);
      const next = new Map(current);
      for (const { path: name, entry, movedFrom } of events[index]!) {
        const turn = turnThatChanged(store.trees, stage, name);
        if (turn && turn !== beforeTurn.turn) beforeTurn = { turn, versions: current };
        const versionIn = (versions?: Map<BytePath, Version>): Version | undefined =>
          versions?.get(movedFrom!) ?? versions?.get(name);
        // What a turn took out and put back, or a restore brought back, is still its first author's.
        const earlier = turn ? versionIn(beforeTurn.versions) : versionIn(target);
        const sources = restore?.target?.alone ? [versionIn(current), earlier] : [earlier, versionIn(current)];
        if (isFollowed(entry)) next.set(name, this.derive(entry, sources, turns.push(turn) - 1));
        else next.delete(name);
      }
      // Also where the turns that were taken back had left the file as they found it.
      for (const [name, version] of target ?? [])
        if (
          version.entry.hash === next.get(name)?.entry.hash &&
          (!restore?.target?.alone || next.get(name) !== current.get(name))
        )
          next.set(name, version);
      current = next;
      if (snapshot && targets.has(snapshot)) atTarget.set(snapshot, current);
    }
    return Array.from(current.get(path)?.authors ?? [], author => turns[author]);
  }

  /** A line has the author that the first of `sources` with that line gives it, or else `author`. */
  private derive(entry: FileEntry, sources: (Version | undefined)[], author: number): Version {
    const chunks = this.chunksIn(entry);
    const authors = new Int32Array(lineCountOf(chunks)).fill(NOBODY);
    for (const source of new Set(sources)) {
      if (!source) continue;
      const origins = carryOverChunks(this.chunksIn(source.entry), chunks);
      for (let line = 0; line < authors.length; line++)
        if (authors[line] === NOBODY && origins[line]! >= 0) authors[line] = source.authors[origins[line]!]!;
    }
    for (let line = authors.indexOf(NOBODY); line >= 0; line = authors.indexOf(NOBODY, line)) authors[line] = author;
    return { entry, authors };
  }

  /** By stage, for the path and every name that it had. */
  private eventsOf(last: BytePath): Event[][] {
    const events = this.stages.map((): Event[] => []);
    const names = new Set([last]);
    for (const path of names) {
      let known: { tree: Hash; hash?: Hash } | undefined;
      for (const [index, { tree }] of this.stages.entries()) {
        if (tree === known?.tree) continue;
        const entry = this.store.trees.lookup(tree, path);
        if (entry.kind === 'unknown') continue;
        const hash = entry.kind === 'file' ? entry.hash : undefined;
        if (hash !== known?.hash) {
          const movedFrom =
            known && isFollowed(entry) ? this.sourceOf(path, entry, known.tree, tree, !known.hash) : undefined;
          if (movedFrom) names.add(movedFrom);
          events[index]!.push({ path, entry, movedFrom });
        }
        known = { tree, hash };
      }
    }
    return events;
  }

  private sourceOf(path: BytePath, entry: FileEntry, from: Hash, to: Hash, isNew: boolean): BytePath | undefined {
    const isNamesake = (other: { path: BytePath }): number => Number(nameOf(other.path) === nameOf(path));
    const gone = this.store.trees
      .diff(from, to, isGitPath)
      .flatMap(({ path, before, after }) => (after.kind === 'absent' && isFollowed(before) ? { path, before } : []))
      .sort((a, b) => isNamesake(b) - isNamesake(a));
    const same = gone.find(({ before }) => before.hash === entry.hash);
    if (same || !isNew) return same?.path;
    const alike = gone.slice(0, MOST_FILES_COMPARED).map(({ path, before }) => {
      const old = this.chunksIn(before);
      const origins = carryOverChunks(old, this.chunksIn(entry));
      return {
        path,
        share: origins.filter(origin => origin >= 0).length / Math.max(1, origins.length, lineCountOf(old)),
      };
    });
    return alike.sort((a, b) => b.share - a.share).find(({ share }) => share >= LEAST_SHARE_KEPT)?.path;
  }

  private chunksIn(entry: FileEntry): Chunk[] {
    const { objects } = this.store;
    return chunksOf(objects, entry).map(hash => {
      const chunk = this.chunks.get(hash) ?? chunkOf(Buffer.from(objects.get(hash)));
      return this.chunks.set(hash, chunk, chunk.bytes.length);
    });
  }
}

const isFollowed = (entry: Entry): entry is FileEntry => entry.kind === 'file' && entry.size <= LARGEST_TEXT_BYTES;
