// The engine as the TUI runs it, in a process of its own: each fork of the benchmark would make its memory fault again.
import { remoteEngine } from '../../src/engine/remote-engine.js';
import { toBytePath } from '../../src/base/paths.js';

const [root = '', codexHome = '', mode] = process.argv.slice(2);
const watch = mode === 'watch';
const engine = remoteEngine(
  { codexHome, home: codexHome, trackHidden: false, env: { ...process.env }, resident: true, watch },
  {},
);

async function serve({ restore }: { restore?: string }): Promise<string> {
  if (restore) return (await engine.restore({ snapshot: restore })).safety;
  return (await engine.capture({ roots: [toBytePath(root)] }, { kind: 'manual' }, { sweep: !watch })).snapshot.id;
}

process.on('message', request => void serve(request as object).then(id => process.send!(id)));
process.on('disconnect', () => process.exit());
