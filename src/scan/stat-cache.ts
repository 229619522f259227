import fs, { type Stats } from 'node:fs';
import { join } from 'node:path';
import { MISSING, tolerate } from '../base/errors.js';
import { makeFolders, replaceFile } from '../base/disk.js';
import type { Spec } from '../store/entry.js';
import { decodeFrames, encodeFrame } from '../store/frames.js';
import { hashOf } from '../store/hash.js';
import type { BytePath } from '../base/paths.js';
import { SortedNames } from './sorted-names.js';
import { STAMP_WORDS, stampMatches, type Stamps } from './stamps.js';

const ROWS_A_FRAME = 2000;

/** What files held when they last had these stamps. It decides nothing about scope, and losing it costs only time. */
export class StatCache {
  /** All three have one row a file. */
  private constructor(
    private readonly values: Float64Array,
    private readonly paths: SortedNames,
    private readonly specs: Spec[],
  ) {}

  static of(stamps: Stamps, files: { slot: number; spec: Spec }[]): StatCache {
    const rows = files.toSorted((a, b) => (stamps.paths[a.slot]! < stamps.paths[b.slot]! ? -1 : 1));
    const values = new Float64Array(rows.length * STAMP_WORDS);
    rows.forEach(({ slot }, row) => {
      for (let word = 0; word < STAMP_WORDS; word++)
        values[row * STAMP_WORDS + word] = stamps.values[slot * STAMP_WORDS + word]!;
    });
    const paths = new SortedNames(rows.map(({ slot }) => stamps.paths[slot]!));
    return new StatCache(
      values,
      paths,
      rows.map(({ spec }) => spec),
    );
  }

  static load(folder: string, root: BytePath): StatCache | undefined {
    const bytes = tolerate(MISSING, () => fs.readFileSync(fileFor(folder, root)));
    const { frames: [values, ...texts] = [], damagedAt = [] } = bytes ? decodeFrames(bytes) : {};
    if (!values || damagedAt.length > 0) return undefined;
    const column = (type: string): string[] =>
      ([] as string[]).concat(
        ...texts.filter(frame => frame.type === type).map(({ payload }) => payload.toString('latin1').split('\0')),
      );
    return new StatCache(
      new Float64Array(new Uint8Array(values.payload).buffer),
      new SortedNames(column('P')),
      column('S'),
    );
  }

  async save(folder: string, root: BytePath): Promise<void> {
    await makeFolders(folder);
    await replaceFile(fileFor(folder, root), this.frames(), { durable: false });
  }

  /** In pieces: the whole text of a large workspace, copied twice, would be the peak of the process's memory. */
  private *frames(): Generator<Buffer> {
    yield encodeFrame({ type: 'C', payload: Buffer.from(this.values.buffer) });
    for (const [type, column] of Object.entries({ P: this.paths.names, S: this.specs })) {
      for (let at = 0; at < column.length; at += ROWS_A_FRAME)
        yield encodeFrame({ type, payload: Buffer.from(column.slice(at, at + ROWS_A_FRAME).join('\0'), 'latin1') });
    }
  }

  specFor(path: BytePath, stat: Stats): Spec | undefined {
    const row = this.paths.indexOf(path);
    return row !== undefined && stampMatches(this.values, row, stat) ? this.specs[row] : undefined;
  }
}

const fileFor = (folder: string, root: BytePath): string => join(folder, hashOf(Buffer.from(root, 'latin1')));
