// A store in test/fixtures was written by the first release of its format, and is never made again. Its folders lie
// in /example, which is not ours to write to, so a test that restores anything first moves them to a scratch folder.
// In its rollouts, Codex's own instructions are dotted out at equal length, since forks refer to byte offsets.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { keyOf } from '../../src/store/catalog.ts';
import { OUTSIDE_SPEC } from '../../src/store/entry.ts';
import { runOf } from '../../src/store/format-1.ts';
import { decodeFrames, encodeFrame } from '../../src/store/frames.ts';
import { decodeBlock, encodeBlock } from '../../src/store/object-index.ts';
import { Objects } from '../../src/store/objects.ts';
import { decodeRun, encodeRuns } from '../../src/store/runs.ts';
import { recordFrame } from '../../src/store/store.ts';
import { Trees } from '../../src/store/trees.ts';

const RECORDED = '/example';
const BLOCKS_1 = { decode: bytes => runOf(decodeBlock(bytes)), encode: blocks => blocks.map(encodeBlock) };
const BLOCKS_2 = { decode: decodeRun, encode: encodeRuns };

export const fixture = (...names) => join(import.meta.dirname, '../fixtures', ...names);
/** What that release listed, the digests of the folder `notes`, and the threads of the conversation in `shop`. */
export const expectedOf = name => JSON.parse(fs.readFileSync(fixture(name, 'expected.json'), 'utf8'));

export const digestOf = state =>
  createHash('sha1')
    .update(JSON.stringify(Object.entries(state).sort()))
    .digest('hex');

/** Puts a fixture into a CODEX_HOME as if made in `folder`. `edit` may replace a record, or drop it by giving []. */
export async function thaw(name, home, folder, edit = record => record) {
  const root = join(home, 'file_snapshots/codexr');
  fs.cpSync(fixture(name, 'store'), root, { recursive: true });
  if (fs.existsSync(join(root, 'log'))) await moveStore(root, folder, edit, BLOCKS_1);
  else {
    for (const project of ['notes', 'shop', 'site']) {
      const [from, to] = [RECORDED, folder].map(top => join(root, 'projects', keyOf(`${top}/${project}`)));
      fs.renameSync(from, to);
      await moveStore(to, folder, edit, BLOCKS_2);
    }
  }
  moveRollouts(name, home, folder);
}

async function moveStore(root, folder, edit, { decode, encode }) {
  const objects = new Objects(join(root, 'packs'));
  const trees = new Trees(objects);
  const { frames } = decodeFrames(fs.readFileSync(join(root, 'log')));
  for (const { type, payload } of frames) if (type === 'B') objects.register(decode(payload));
  const nothing = trees.write(OUTSIDE_SPEC, [], () => OUTSIDE_SPEC);
  const hang = tree => {
    const [top, way] = [trees.lookup(tree, RECORDED), []];
    for (let above = dirname(folder); above !== '/'; above = dirname(above))
      way.push([above, { ...top, mode: fs.statSync(above).mode & 0o7777, hash: nothing }]);
    return trees.patch(nothing, [...way, [folder, { ...top, mode: fs.statSync(folder).mode & 0o7777 }]]);
  };
  const move = (key, value) => {
    if (['tree', 'unpinned', 'after'].includes(key)) return hang(value);
    return typeof value === 'string' ? value.replace(RECORDED, folder) : value;
  };
  const [first, ...rest] = frames.flatMap(frame =>
    frame.type === 'R' ? [edit(JSON.parse(frame.payload, move))].flat().map(recordFrame) : frame,
  );
  const blocks = encode(await objects.writer.flush()).map(payload => ({ type: 'B', payload }));
  fs.writeFileSync(join(root, 'log'), Buffer.concat([first, ...blocks, ...rest].map(encodeFrame)));
  fs.rmSync(join(root, 'log.mark'), { force: true });
}

/** A fork names the byte of its source at which it branches off, and longer paths move that. */
function moveRollouts(name, home, folder) {
  const paths = fs.readdirSync(fixture(name), { recursive: true }).filter(path => path.endsWith('.jsonl'));
  const read = path => fs.readFileSync(fixture(name, path), 'latin1');
  const moved = text => text.replaceAll(RECORDED, folder);
  const source = read(paths.find(path => basename(path).includes(expectedOf(name).left)));
  for (const path of paths) {
    const text = moved(read(path)).replace(/(?<="end_byte_offset":)\d+/, end => moved(source.slice(0, +end)).length);
    fs.mkdirSync(dirname(join(home, path)), { recursive: true });
    fs.writeFileSync(join(home, path), text, 'latin1');
  }
}
