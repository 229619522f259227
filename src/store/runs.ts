import { PACK_NAME_BYTES, TABLE_ROW_BYTES, type Block } from './object-index.js';

// A frame for each block would be most of what opening a large store costs. More would raise what one flaw loses.
const BLOCKS_A_RUN = 255;
const HEADER_BYTES = PACK_NAME_BYTES + 7;
const ROW_BYTES = 8;

/** Blocks that lie one behind the other in a pack, as one frame of the log names them. */
export interface Run {
  pack: string;
  offset: number;
  /** Of all its blocks. */
  length: number;
  /** The tables of all its blocks. */
  table: Buffer;
  blocks(): Block[];
}

export function encodeRuns(blocks: Block[]): Buffer[] {
  const runs: Block[][] = [];
  for (const block of blocks) {
    const [run, last] = [runs.at(-1), runs.at(-1)?.at(-1)];
    const follows = last?.pack === block.pack && last.offset + last.length === block.offset;
    if (follows && run!.length < BLOCKS_A_RUN) run!.push(block);
    else runs.push([block]);
  }
  return runs.map(run => {
    const head = Buffer.alloc(HEADER_BYTES + run.length * ROW_BYTES);
    head.write(run[0]!.pack, 'hex');
    head.writeUIntLE(run[0]!.offset, PACK_NAME_BYTES, 6);
    head[HEADER_BYTES - 1] = run.length;
    run.forEach(({ length, table }, index) => {
      head.writeUInt32LE(length, HEADER_BYTES + index * ROW_BYTES);
      head.writeUInt32LE(table.length / TABLE_ROW_BYTES, HEADER_BYTES + index * ROW_BYTES + 4);
    });
    return Buffer.concat([head, ...run.map(({ table }) => table)]);
  });
}

/** Undefined where the bytes cannot be a run's. */
export function decodeRun(bytes: Buffer): Run | undefined {
  const tablesAt = HEADER_BYTES + (bytes[HEADER_BYTES - 1] ?? 0) * ROW_BYTES;
  if (tablesAt > bytes.length) return undefined;
  const view = new DataView(bytes.buffer, bytes.byteOffset, tablesAt);
  let [length, objects] = [0, 0];
  for (let at = HEADER_BYTES; at < tablesAt; at += ROW_BYTES) {
    length += view.getUint32(at, true);
    objects += view.getUint32(at + 4, true);
  }
  if (tablesAt + objects * TABLE_ROW_BYTES !== bytes.length) return undefined;
  const [pack, offset] = [bytes.toString('hex', 0, PACK_NAME_BYTES), bytes.readUIntLE(PACK_NAME_BYTES, 6)];
  const blocks = (): Block[] => {
    const found: Block[] = [];
    for (let at = HEADER_BYTES, start = offset, row = tablesAt; at < tablesAt; at += ROW_BYTES) {
      const end = row + view.getUint32(at + 4, true) * TABLE_ROW_BYTES;
      found.push({
        pack,
        offset: start,
        length: view.getUint32(at, true),
        table: bytes.subarray(row, end),
        lost: false,
      });
      start += view.getUint32(at, true);
      row = end;
    }
    return found;
  };
  return { pack, offset, length, table: bytes.subarray(tablesAt), blocks };
}
