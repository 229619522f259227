import fs from 'node:fs';
import { dirname } from 'node:path';
import { makeFolders, replaceFile } from '../base/disk.js';
import { MISSING, tolerate } from '../base/errors.js';
import { nameOf, type BytePath } from '../base/paths.js';
import type { Reason } from '../store/entry.js';
import { decodeFrames, encodeFrame } from '../store/frames.js';
import type { FolderRules } from './classify.js';
import { Folder, Model, type Item, type Shelved } from './model.js';
import { STAMP_WORDS, Stamps } from './stamps.js';
import type { Tally } from './tally.js';

// The whole text of a large workspace, copied twice, would be the peak of the process's memory.
const PATHS_A_FRAME = 4000;
const SHELF_BYTES_A_FRAME = 256 * 1024;

/** What the scanner keeps beside the model. */
export interface Sidecar {
  /** The settings and the version that the model was made under. */
  signature: string;
  pinnedIn: BytePath[];
  /** Each work tree, with the stamp of its index. */
  repositories: [BytePath, string][];
}

type FolderRow = [
  rules: number,
  mode: number,
  hash: string,
  forgottenAt: number,
  digest: number,
  ...at: [number, number],
];
type ItemRow = [slot: number, spec: string, charge: number | null, folder?: FolderRow];

interface Header extends Sidecar {
  top: FolderRow;
  rules: FolderRules[];
  /** The length of the shelf when nothing in it was out of date. */
  tidyBytes: number;
  slots: { free: number[]; linked: number[] };
  folders: [number, boolean][];
  placeholders: BytePath[];
  largeBuilds: BytePath[];
  tally: Omit<Tally, 'large' | 'leftOut' | 'pending'>;
  large: [BytePath, number][];
  leftOut: [BytePath, Reason][];
  pending: BytePath[];
}

/**
 * The model on disk. Stamps and paths need no parsing, so a sweep can start at once. Each folder's items lie on a
 * shelf, and are parsed only if the folder turns out to be stale. Losing it costs only time.
 */
export class ModelCache {
  private shelf: Buffer[] = [];
  private rules: FolderRules[] = [];
  private tidyBytes = 0;

  constructor(private readonly path: string) {}

  load(): { model: Model; sidecar: Sidecar } | undefined {
    const bytes = tolerate(MISSING, () => fs.readFileSync(this.path));
    const { frames = [], damagedAt = [] } = bytes ? decodeFrames(bytes) : {};
    // The header comes last, so a file that was cut short has none.
    if (damagedAt.length > 0 || frames.at(-1)?.type !== 'H') return undefined;
    const column = (type: string): Buffer[] => frames.filter(frame => frame.type === type).map(frame => frame.payload);
    const header = JSON.parse(frames.at(-1)!.payload.toString()) as Header;
    [this.shelf, this.rules, this.tidyBytes] = [column('F'), header.rules, header.tidyBytes];
    const paths = ([] as string[]).concat(...column('P').map(text => text.toString('latin1').split('\0')));
    const stamps = new Stamps(paths, { ...header.slots, values: column('S')[0] });
    const tally = { large: new Map(header.large), leftOut: new Map(header.leftOut), pending: new Set(header.pending) };
    const model = new Model(this.folderFrom(header.top, stamps, ''), stamps, { ...header.tally, ...tally });
    model.folders = new Map(header.folders);
    model.placeholders = new Set(header.placeholders);
    model.largeBuilds = new Set(header.largeBuilds);
    return { model, sidecar: header };
  }

  /** The model is sealed. */
  async save(model: Model, sidecar: Sidecar): Promise<void> {
    await makeFolders(dirname(this.path));
    await replaceFile(this.path, this.frames(model, sidecar), { durable: false });
  }

  private folderFrom(row: FolderRow, stamps: Stamps, path: BytePath, parent?: Folder): Folder {
    const [rules, mode, hash, forgottenAt, filesDigest, offset, length] = row;
    const load: Shelved['load'] = folder => {
      const rows = JSON.parse(this.shelved(offset, length)) as ItemRow[];
      const itemOf = ([slot, spec, charge, inner]: ItemRow): [string, Item] => {
        const own = stamps.paths[slot]!;
        const below = inner && this.folderFrom(inner, stamps, own, folder);
        return [nameOf(own), { slot, spec, folder: below, charge: charge ?? undefined }];
      };
      return new Map(rows.map(itemOf));
    };
    const fields = { mode, hash, forgottenAt, filesDigest, shelved: { offset, length, load } };
    return Object.assign(new Folder(path, this.rules[rules]!, parent), fields);
  }

  /** No folder's items span two frames. */
  private shelved(offset: number, length: number): string {
    for (const part of this.shelf) {
      if (offset < part.length) return part.toString('latin1', offset, offset + length);
      offset -= part.length;
    }
    throw new Error('The cache names a place beyond its end');
  }

  private *frames(model: Model, sidecar: Sidecar): Generator<Buffer> {
    const { paths, values, free, linked } = model.stamps;
    yield encodeFrame({ type: 'S', payload: Buffer.from(values.buffer, 0, paths.length * STAMP_WORDS * 8) });
    for (let at = 0; at < paths.length; at += PATHS_A_FRAME)
      yield encodeFrame({ type: 'P', payload: Buffer.from(paths.slice(at, at + PATHS_A_FRAME).join('\0'), 'latin1') });

    // Folders that were never taken off the shelf keep their place, until half of it is out of date.
    let size = this.shelf.reduce((sum, part) => sum + part.length, 0);
    const afresh = size === 0 || size > this.tidyBytes * 2;
    if (afresh) size = 0;
    for (const payload of afresh ? [] : this.shelf) yield encodeFrame({ type: 'F', payload });
    const rules = new Map(this.rules.map((known, index) => [known, index]));
    let text = '';
    function* shelve(folder: Folder): Generator<Buffer, FolderRow> {
      let { offset, length } = folder.shelved ?? { offset: 0, length: 0 };
      if (afresh || !folder.shelved) {
        const rows: ItemRow[] = [];
        for (const { slot, spec, charge = null, folder: inner } of folder.items.values())
          rows.push(inner ? [slot, spec, charge, yield* shelve(inner)] : [slot, spec, charge]);
        const json = JSON.stringify(rows);
        [offset, length, size, text] = [size, json.length, size + json.length, text + json];
      }
      if (text.length > SHELF_BYTES_A_FRAME || folder === model.top) {
        yield encodeFrame({ type: 'F', payload: Buffer.from(text, 'latin1') });
        text = '';
      }
      if (!rules.has(folder.rules)) rules.set(folder.rules, rules.size);
      return [
        rules.get(folder.rules)!,
        folder.mode,
        folder.hash!,
        folder.forgottenAt,
        folder.filesDigest,
        offset,
        length,
      ];
    }
    const top = yield* shelve(model.top);

    const { large, leftOut, pending, ...tally } = model.tally;
    const header: Header = {
      ...sidecar,
      top,
      rules: [...rules.keys()],
      tidyBytes: afresh ? size : this.tidyBytes,
      slots: { free, linked: [...linked] },
      folders: [...model.folders],
      placeholders: [...model.placeholders],
      largeBuilds: [...model.largeBuilds],
      tally,
      large: [...large],
      leftOut: [...leftOut],
      pending: [...pending],
    };
    yield encodeFrame({ type: 'H', payload: Buffer.from(JSON.stringify(header)) });
  }
}
