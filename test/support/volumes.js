import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { onTestFinished } from 'vitest';

export const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', tmpdir()]).status === 0;

/** A small disk at `folder`, which only programs that are started behind `prefix` see. */
export async function privateVolume(folder, size) {
  fs.mkdirSync(folder, { recursive: true });
  const script = `mount -t tmpfs -o size=${size} none "$0" && echo mounted && exec cat`;
  const keeper = spawn('unshare', ['-rm', 'sh', '-c', script, folder]);
  onTestFinished(() => keeper.kill());
  await once(keeper.stdout, 'data');
  const prefix = ['nsenter', '-t', String(keeper.pid), '-U', '-m', '--preserve-credentials'];
  const sh = line => spawnSync(prefix[0], [...prefix.slice(1), 'sh', '-c', line, folder], { encoding: 'utf8' }).stdout;
  return {
    prefixIn: cwd => [...prefix, 'env', '-C', cwd],
    /** `$0` is the folder. */
    sh,
    fill: () => sh('cat /dev/zero >> "$0/filler"'),
    freeBytes: () => Number(sh('df -B1 --output=avail "$0" | tail -1')),
  };
}
