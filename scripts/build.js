// Bundled, because each module that Node has to load adds to every launch.
import { rmSync } from 'node:fs';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    main: 'src/cli/main.ts',
    'engine-worker': 'src/cli/engine-worker.ts',
    'sweep-worker': 'src/scan/sweep-worker.ts',
    'naming-worker': 'src/codex/naming/naming-worker.ts',
    'hook-relay': 'src/codex/hook-relay.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
});
