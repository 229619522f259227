import fs, { type Stats } from 'node:fs';
import { join } from 'node:path';
import { MISSING, tolerate } from '../errors.js';
import { makeFolders, replaceFile } from '../store/disk.js';
import type { Spec } from '../store/entry.js';
import { decodeFrames, encodeFrame } from '../store/frames.js';
import { hashOf } from '../store/hash.js';
import type { BytePath } from '../store/paths.js';
import { STAMP_WORDS, stampMatches, type Stamps } from './stamps.js';

/** What files held when they last had these stamps. It decides nothing about scope, and losing it costs only time. */
export class StatCache {
  private readonly rows = new Map<BytePath, number>();

  private constructor(
    private readonly values: Float64Array,
    /** Path and spec by turns. */
    private readonly fields: string[],
  ) {
    for (let row = 0; row * 2 + 1 < fields.length; row++) this.rows.set(fields[row * 2]!, row);
  }

  static of(stamps: Stamps, files: { slot: number; spec: Spec }[]): StatCache {
    const values = new Float64Array(files.length * STAMP_WORDS);
    const fields: string[] = [];
    files.forEach(({ slot, spec }, row) => {
      for (let word = 0; word < STAMP_WORDS; word++) values[row * STAMP_WORDS + word] = stamps.values[slot * STAMP_WORDS + word]!;
      fields.push(stamps.paths[slot]!, spec);
    });
    return new StatCache(values, fields);
  }

  static load(folder: string, root: BytePath): StatCache | undefined {
    const bytes = tolerate(MISSING, () => fs.readFileSync(fileFor(folder, root)));
    const [values, fields] = bytes ? decodeFrames(bytes).frames : [];
    if (!values || !fields) return undefined;
    return new StatCache(new Float64Array(new Uint8Array(values.payload).buffer), fields.payload.toString('latin1').split('\0'));
  }

  async save(folder: string, root: BytePath): Promise<void> {
    const payloads = [Buffer.from(this.values.buffer), Buffer.from(this.fields.join('\0'), 'latin1')];
    await makeFolders(folder);
    await replaceFile(fileFor(folder, root), payloads.map(payload => encodeFrame({ type: 'C', payload })), { durable: false });
  }

  specFor(path: BytePath, stat: Stats): Spec | undefined {
    const row = this.rows.get(path);
    return row !== undefined && stampMatches(this.values, row, stat) ? this.fields[row * 2 + 1] : undefined;
  }
}

const fileFor = (folder: string, root: BytePath): string => join(folder, hashOf(Buffer.from(root, 'latin1')));
