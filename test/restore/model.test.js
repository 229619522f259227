import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { setUp } from '../support/engine.js';

const path = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 3 }).map(names => names.join('/'));
const node = fc.oneof(
  fc.record({
    kind: fc.constant('file'),
    mode: fc.constantFrom(0o644, 0o755, 0o600),
    fill: fc.constantFrom('x', 'yz'),
    size: fc.constantFrom(0, 3, 70_000),
  }),
  fc.record({ kind: fc.constant('link'), target: fc.constantFrom('a', '..', 'nowhere') }),
  fc.record({ kind: fc.constant('folder'), mode: fc.constantFrom(0o755, 0o700) }),
  fc.constant({ kind: 'absent' }),
);
const edit = fc.record({ op: fc.constant('edit'), path, node });
const other = fc.record({
  op: fc.constantFrom(
    'capture',
    'quick capture',
    'restore',
    'restore',
    'restore and redo',
    'redo',
    'delete',
    'gc',
    'restart',
  ),
  pick: fc.nat(),
});

/** The model is a flat map of path to description, kept without looking at the disk or the store. */
function applyEdit(model, root, { path, node }) {
  const clear = target => {
    for (const known of Object.keys(model)) if (known === target || known.startsWith(`${target}/`)) delete model[known];
    fs.rmSync(`${root}/${target}`, { recursive: true, force: true });
  };
  const folder = (target, mode) => {
    if (!model[target]?.startsWith('folder')) {
      clear(target);
      fs.mkdirSync(`${root}/${target}`);
    }
    fs.chmodSync(`${root}/${target}`, mode);
    model[target] = `folder ${mode.toString(8)}`;
  };
  path
    .split('/')
    .slice(0, -1)
    .forEach((_, i, names) => folder(names.slice(0, i + 1).join('/'), 0o755));
  if (node.kind === 'folder') return folder(path, node.mode);
  if (!(node.kind === 'file' && model[path]?.startsWith('file'))) clear(path);
  if (node.kind === 'link') {
    fs.symlinkSync(node.target, `${root}/${path}`);
    model[path] = `link ${node.target}`;
  } else if (node.kind === 'file') {
    const bytes = Buffer.alloc(node.size, node.fill);
    fs.writeFileSync(`${root}/${path}`, bytes);
    fs.chmodSync(`${root}/${path}`, node.mode);
    model[path] = `file ${node.mode.toString(8)} ${createHash('sha1').update(bytes).digest('hex')}`;
  }
}

test('random edits, captures, restores, redos and gc agree with a model of the tree', async () => {
  const run = async steps => {
    const bench = setUp();
    const [snapshots, undo] = [[], []];
    let model = {};
    for (const step of steps) {
      const chosen = snapshots[step.pick % snapshots.length];
      if (step.op === 'edit') applyEdit(model, bench.files.root, step);
      if (step.op.endsWith('capture'))
        snapshots.push({ id: await bench.capture({ sweep: step.op === 'capture' }), model: { ...model } });
      if (step.op.startsWith('restore') && chosen) {
        await bench.restore(chosen.id);
        expect(bench.files.state()).toEqual(chosen.model);
        // A restore that changes nothing takes no place in the redo stack.
        if (isDeepStrictEqual(model, chosen.model)) continue;
        if (step.op === 'restore and redo') await bench.redo();
        else [model] = [{ ...chosen.model }, undo.push(model)];
      }
      if (step.op === 'redo' && undo.length > 0) {
        await bench.redo({ all: true });
        model = undo.pop();
      }
      if (step.op === 'delete' && chosen)
        await bench.engine.remove(bench.place, snapshots.splice(snapshots.indexOf(chosen), 1)[0].id);
      // Half the time another process collects, behind the resident engine's back.
      if (step.op === 'gc') await bench.collect(step.pick % 2 ? bench.engine : bench.open());
      if (step.op === 'restart') await bench.restart();
      expect(bench.files.state()).toEqual(model);
    }
    await bench.expectWhole();
    await bench.engine.close();
  };
  await fc.assert(fc.property(fc.array(fc.oneof(edit, other), { minLength: 20, maxLength: 60 }), run), {
    seed: 20270102,
    numRuns: 80,
  });
});
