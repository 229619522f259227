import fs, { type Stats } from 'node:fs';
import { join } from 'node:path';
import { MISSING, tolerate } from '../errors.js';
import { makeFolders, replaceFile } from '../store/disk.js';
import type { Spec } from '../store/entry.js';
import { decodeFrames, encodeFrame } from '../store/frames.js';
import { hashOf } from '../store/hash.js';
import type { BytePath } from '../store/paths.js';
import { STAMP_WORDS, stampMatches, type Stamps } from './stamps.js';

const FIELDS_A_FRAME = 2000;

/** What files held when they last had these stamps. It decides nothing about scope, and losing it costs only time. */
export class StatCache {
  private rows: Map<BytePath, number> | undefined;

  private constructor(
    private readonly values: Float64Array,
    /** Path and spec by turns. */
    private readonly fields: string[],
  ) {}

  static of(stamps: Stamps, files: { slot: number; spec: Spec }[]): StatCache {
    const values = new Float64Array(files.length * STAMP_WORDS);
    const fields: string[] = [];
    files.forEach(({ slot, spec }, row) => {
      for (let word = 0; word < STAMP_WORDS; word++)
        values[row * STAMP_WORDS + word] = stamps.values[slot * STAMP_WORDS + word]!;
      fields.push(stamps.paths[slot]!, spec);
    });
    return new StatCache(values, fields);
  }

  static load(folder: string, root: BytePath): StatCache | undefined {
    const bytes = tolerate(MISSING, () => fs.readFileSync(fileFor(folder, root)));
    const { frames: [values, ...texts] = [], damagedAt = [] } = bytes ? decodeFrames(bytes) : {};
    if (!values || damagedAt.length > 0) return undefined;
    const fields = texts.map(({ payload }) => payload.toString('latin1').split('\0'));
    return new StatCache(new Float64Array(new Uint8Array(values.payload).buffer), ([] as string[]).concat(...fields));
  }

  async save(folder: string, root: BytePath): Promise<void> {
    await makeFolders(folder);
    await replaceFile(fileFor(folder, root), this.frames(), { durable: false });
  }

  /** In pieces: the whole text of a large workspace, copied twice, would be the peak of the process's memory. */
  private *frames(): Generator<Buffer> {
    yield encodeFrame({ type: 'C', payload: Buffer.from(this.values.buffer) });
    for (let at = 0; at < this.fields.length; at += FIELDS_A_FRAME) {
      yield encodeFrame({
        type: 'C',
        payload: Buffer.from(this.fields.slice(at, at + FIELDS_A_FRAME).join('\0'), 'latin1'),
      });
    }
  }

  specFor(path: BytePath, stat: Stats): Spec | undefined {
    if (!this.rows) {
      this.rows = new Map();
      for (let row = 0; row * 2 + 1 < this.fields.length; row++) this.rows.set(this.fields[row * 2]!, row);
    }
    const row = this.rows.get(path);
    return row !== undefined && stampMatches(this.values, row, stat) ? this.fields[row * 2 + 1] : undefined;
  }
}

const fileFor = (folder: string, root: BytePath): string => join(folder, hashOf(Buffer.from(root, 'latin1')));
