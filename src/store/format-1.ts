// All that still knows format 1. Its frames, packs and trees are those of today; its records and long files are not.
import fs from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { listFolder, removeFile, syncPath } from '../base/disk.js';
import type { Layout } from '../base/layout.js';
import { withLock, type Waiting } from '../base/lock.js';
import { chunksOf, putContent, WHOLE_FILE_BYTES, type Source } from './content.js';
import { fromSpec, toSpec, type Entry, type FileEntry, type Spec } from './entry.js';
import { decodeFrames } from './frames.js';
import type { Hash } from './hash.js';
import { decodeBlock, TABLE_ROW_BYTES } from './object-index.js';
import { Objects } from './objects.js';
import type { Store } from './store.js';
import { Trees } from './trees.js';
import { unlessDamaged } from './verify.js';

const CHUNK_BYTES = 64 * 1024;
const LOST: Entry = { kind: 'unknown', reason: 'lost' };

const text = v.optional(v.string());
const common = { id: v.string(), time: v.number(), roots: v.pipe(v.array(v.string()), v.minLength(1)), thread: text };
const OldRecord = v.variant('type', [
  v.object({
    ...{ ...common, type: v.literal('snapshot'), tree: v.string(), unpinned: text, after: text },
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
export type OldRecord = Exclude<v.InferOutput<typeof OldRecord>, { type: 'drop' }>;

export interface OldStore {
  records: OldRecord[];
  objects: Objects;
  trees: Trees;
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

export function readOldStore({ root }: Layout): OldStore | undefined {
  const path = join(root, 'log');
  if (!fs.existsSync(path)) return undefined;
  const [objects, records] = [new Objects(join(root, 'packs')), new Map<string, OldRecord>()];
  for (const { type, payload } of decodeFrames(fs.readFileSync(path)).frames) {
    const block = type === 'B' ? decodeBlock(payload) : undefined;
    if (block) objects.register({ ...block, objects: block.table.length / TABLE_ROW_BYTES, blocks: () => [block] });
    const { success, output } = v.safeParse(
      v.pipe(v.string(), v.parseJson(), OldRecord),
      type === 'R' ? payload.toString() : '',
    );
    if (success && output.type === 'drop') records.delete(output.id);
    else if (success && output.type !== 'drop') records.set(output.id, output);
  }
  return { records: [...records.values()], objects, trees: new Trees(objects) };
}

/** Once the log is gone the migration is done, and an older codexr that was waiting for the lock finds no store. */
export async function removeOldStore({ root, cache }: Layout): Promise<void> {
  removeFile(join(root, 'log'));
  await syncPath(root);
  for (const name of listFolder(cache)) if (/^[0-9a-f]{40}/.test(name)) removeFile(join(cache, name));
  for (const name of listFolder(root)) if (/^(log|restore)\.lock$|\.tmp$/.test(name)) removeFile(join(root, name));
  for (const name of listFolder(join(root, 'packs'))) removeFile(join(root, 'packs', name));
  fs.rmSync(join(root, 'packs'), { recursive: true, force: true });
}

/** Copies trees into a project's store. A long file is cut anew, so it and the folders above it get new addresses. */
export class TreeCopier {
  private readonly copied = new Map<string, Hash | undefined>();

  constructor(
    private readonly old: OldStore,
    private readonly store: Store,
  ) {}

  /** Undefined if it had been lost already. */
  async tree(hash: Hash): Promise<Hash | undefined> {
    if (this.copied.has(`d${hash}`)) return this.copied.get(`d${hash}`);
    const tree = this.read(() => this.old.trees.read(hash));
    const specs = new Map<string, Spec>();
    for (const [name, spec] of tree?.entries ?? []) specs.set(name, toSpec(await this.entry(fromSpec(spec))));
    const copy = tree && this.store.trees.write(tree.rest, specs.keys(), name => specs.get(name)!);
    this.copied.set(`d${hash}`, copy);
    if (this.store.objects.writer.overdue) await this.store.commit();
    return copy;
  }

  private async entry(entry: Entry): Promise<Entry> {
    if (entry.kind !== 'file' && entry.kind !== 'folder') return entry;
    const hash = entry.kind === 'folder' ? await this.tree(entry.hash) : await this.file(entry);
    return hash ? { ...entry, hash } : LOST;
  }

  private async file(file: FileEntry): Promise<Hash | undefined> {
    const [{ objects }, key] = [this.store, `f${file.hash}`];
    if (file.size <= WHOLE_FILE_BYTES && objects.has(file.hash)) return file.hash;
    if (this.copied.has(key)) return this.copied.get(key);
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
    const { hash } = await putContent(objects, source, file.size);
    if (file.size > WHOLE_FILE_BYTES) this.copied.set(key, isWhole ? hash : undefined);
    return isWhole ? hash : undefined;
  }

  /** An object that was found damaged and saved again has a second copy, which the second try finds. */
  private read<T>(read: () => T): T | undefined {
    return unlessDamaged(read) ?? unlessDamaged(read);
  }
}
