// The engine as the TUI runs it, in a process of its own: each fork of the benchmark would make its memory fault again.
import { remoteEngine } from '../../src/engine/remote-engine.js';
import { toBytePath } from '../../src/base/paths.js';

const [root = '', codexHome = '', mode] = process.argv.slice(2);
const watch = mode === 'watch';
const engine = remoteEngine(
  { codexHome, home: codexHome, trackHidden: true, env: { ...process.env }, resident: true, watch },
  {},
);

const place = { roots: [toBytePath(root)] };

interface Request {
  warm?: boolean;
  restore?: string;
  sweptWithin?: number;
}

async function serve({ warm, restore: snapshot, sweptWithin }: Request): Promise<string> {
  if (warm) return engine.warm(place).then(() => '');
  if (!snapshot) return (await engine.captureByHand(place, undefined, !watch)).id;
  const plan = await engine.plan(place, { goal: { kind: 'rewind', snapshot }, sweptWithin, check: true });
  return (await engine.apply(plan)).safety!;
}

process.on('message', request => void serve(request as object).then(id => process.send!(id)));
process.on('disconnect', () => process.exit());
