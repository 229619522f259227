// All that still knows format 1. Its frames, packs and trees are those of today; its records and long files are not.
import fs from 'node:fs';
import { basename, join } from 'node:path';
import * as v from 'valibot';
import { disk, listFolder, makeFolders, removeFile, syncPath } from '../base/disk.js';
import type { Layout } from '../base/layout.js';
import { withLock, type Waiting } from '../base/lock.js';
import type { Pace } from '../base/progress.js';
import { chunksOf, putContent, WHOLE_FILE_BYTES, type Source } from './content.js';
import { fromSpec, toSpec, type Entry, type FileEntry, type Spec } from './entry.js';
import { decodeFrames } from './frames.js';
import { isHash, type Hash } from './hash.js';
import { decodeBlock, type Block } from './object-index.js';
import { Objects } from './objects.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';
import { Trees } from './trees.js';
import { unlessDamaged } from './verify.js';

const CHUNK_BYTES = 64 * 1024;

const text = v.optional(v.string());
const hash = v.pipe(v.string(), v.check(isHash));
const common = { id: v.string(), time: v.number(), roots: v.pipe(v.array(v.string()), v.minLength(1)), thread: text };
const OldRecord = v.variant('type', [
  v.object({
    ...{ ...common, type: v.literal('snapshot'), tree: hash, unpinned: v.optional(hash), after: v.optional(hash) },
    kind: v.picklist(['manual', 'draft', 'turn', 'step', 'end', 'safety']),
    ...{ label: text, turn: text, keptBy: text, late: v.optional(v.boolean()) },
    ...{ named: v.optional(v.array(v.string())), changed: v.optional(v.number()) },
  }),
  v.object({
    ...{ ...common, type: v.literal('restore'), safety: text, from: text, undoes: text },
    state: v.picklist(['started', 'done', 'rolled-back']),
  }),
  v.object({ type: v.literal('drop'), id: v.string() }),
]);
const OldJson = v.pipe(v.string(), v.parseJson(), OldRecord);
export type OldRecord = Exclude<v.InferOutput<typeof OldRecord>, { type: 'drop' }>;

export interface OldStore {
  records: OldRecord[];
  objects: Objects;
  trees: Trees;
  /** Something of it could not be read. */
  isDamaged: boolean;
}

/** Waits until no older codexr is in the middle of a rewind or of any operation on the store. */
export function withOldStoreIdle<T>({ root, moves }: Layout, waiting: Waiting, task: () => Promise<T>): Promise<T> {
  const locks = [
    ...listFolder(moves)
      .filter(name => name.endsWith('.lock'))
      .map(name => join(moves, name)),
    join(root, 'store.lock'),
  ];
  return locks.reduceRight((inner, path) => () => withLock(path, 'exclusive', inner, waiting), task)();
}

/** Format 1 had a frame for each block. */
export const runOf = (block: Block): Run => ({ ...block, blocks: () => [block] });

export function readOldStore({ root }: Layout): OldStore | undefined {
  const path = join(root, 'log');
  if (!fs.existsSync(path)) return undefined;
  const [objects, records] = [new Objects(join(root, 'packs')), new Map<string, OldRecord>()];
  const { frames, damagedAt, end } = decodeFrames(fs.readFileSync(path));
  const places = new Map<string, number>();
  if (end === 0) damagedAt.push(0);
  for (const { type, payload, at = 0 } of frames) {
    const block = type === 'B' ? decodeBlock(payload) : undefined;
    const record = type === 'R' ? v.safeParse(OldJson, payload.toString()) : undefined;
    if (block) objects.register(runOf(block));
    else if (record?.success) {
      const { output } = record;
      places.set(output.id, at);
      if (output.type === 'drop') records.delete(output.id);
      else records.set(output.id, output);
    } else if (type !== 'G' && type !== 'L') damagedAt.push(at);
  }
  // The record that ended it may be what was damaged, and a restore must never run twice.
  const lastDamage = damagedAt.reduce((a, b) => Math.max(a, b), -1);
  const isDoubtful = (record: OldRecord): boolean =>
    record.type === 'restore' && record.state === 'started' && places.get(record.id)! < lastDamage;
  const certain = [...records.values()].filter(record => !isDoubtful(record));
  return { records: certain, objects, trees: new Trees(objects), isDamaged: damagedAt.length > 0 };
}

export const oldPacks = ({ root }: Layout): string[] =>
  listFolder(join(root, 'packs')).map(name => join(root, 'packs', name));

/**
 * Once the log is gone the migration is done, and an older codexr that was waiting for the lock finds no store. If
 * the folder `damaged` has been made, the log and the packs go there: a backup may yet supply what they lack.
 */
export async function removeOldStore(layout: Layout): Promise<void> {
  const { root, cache, damaged } = layout;
  const isKept = fs.existsSync(damaged);
  const dispose = async (paths: string[], folder: string): Promise<void> => {
    if (isKept) await makeFolders(folder);
    for (const path of paths.filter(one => fs.existsSync(one)))
      if (isKept) disk.rename(path, join(folder, basename(path)));
      else removeFile(path);
    if (isKept) await syncPath(folder);
  };
  await dispose([join(root, 'log')], damaged);
  await syncPath(root);
  for (const name of listFolder(cache)) if (/^[0-9a-f]{40}/.test(name)) removeFile(join(cache, name));
  for (const name of listFolder(root))
    if (/^(log|restore)\.lock$|^log\..*\.tmp$/.test(name)) removeFile(join(root, name));
  await dispose(oldPacks(layout), join(damaged, 'packs'));
  fs.rmSync(join(root, 'packs'), { recursive: true, force: true });
}

/**
 * Copies trees into a project's store. A long file is cut anew, so it and the folders above it get new addresses. What
 * cannot be read keeps its address and stays missing, so `verify` and `repair` find it as they find any damage.
 */
export class TreeCopier {
  private readonly copied = new Map<string, Hash>();

  constructor(
    private readonly old: OldStore,
    private readonly store: Store,
    private readonly pace: Pace,
  ) {}

  async tree(hash: Hash): Promise<Hash> {
    if (this.copied.has(`d${hash}`)) return this.copied.get(`d${hash}`)!;
    await this.pace();
    const tree = this.read(() => this.old.trees.read(hash));
    const specs = new Map<string, Spec>();
    for (const [name, spec] of tree?.entries ?? []) specs.set(name, toSpec(await this.entry(fromSpec(spec))));
    const copy = tree ? this.store.trees.write(tree.rest, specs.keys(), name => specs.get(name)!) : hash;
    this.copied.set(`d${hash}`, copy);
    if (this.store.objects.writer.overdue) await this.store.commit();
    return copy;
  }

  private async entry(entry: Entry): Promise<Entry> {
    if (entry.kind !== 'file' && entry.kind !== 'folder') return entry;
    const hash = entry.kind === 'folder' ? await this.tree(entry.hash) : this.file(entry);
    return { ...entry, hash };
  }

  private file(file: FileEntry): Hash {
    const [{ objects }, key] = [this.store, `f${file.hash}`];
    if (file.size <= WHOLE_FILE_BYTES && objects.has(file.hash)) return file.hash;
    if (this.copied.has(key)) return this.copied.get(key)!;
    const chunks = this.read(() => chunksOf(this.old.objects, file));
    let isWhole = chunks !== undefined;
    const source: Source = (into, position) => {
      for (let done = 0; isWhole && done < into.length;) {
        const at = position + done;
        const chunk = this.read(() => this.old.objects.get(chunks![Math.floor(at / CHUNK_BYTES)] ?? ''));
        const count = chunk?.copy(into, done, at % CHUNK_BYTES) ?? 0;
        [isWhole, done] = [count > 0, done + count];
      }
      return isWhole ? into : into.subarray(0, 0);
    };
    const { hash } = putContent(objects, source, file.size);
    const copy = isWhole ? hash : file.hash;
    if (file.size > WHOLE_FILE_BYTES) this.copied.set(key, copy);
    return copy;
  }

  /** An object that was found damaged and saved again has a second copy, which the second try finds. */
  private read<T>(read: () => T): T | undefined {
    const result = unlessDamaged(read) ?? unlessDamaged(read);
    this.old.isDamaged ||= result === undefined;
    return result;
  }
}
