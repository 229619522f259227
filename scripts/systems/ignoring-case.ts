// npm run test:ignoring-case: the engine on a real exFAT volume.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mustRun, need, needRoot, run } from './run.js';

const VOLUME_BYTES = 1 << 30;

needRoot('to mount a volume');
need(['mkfs.exfat', 'mount.exfat-fuse', 'losetup'], 'On Debian: apt-get install exfat-fuse exfatprogs');

const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'exfat-')));
const [image, volume] = [join(scratch, 'image'), join(scratch, 'volume')];
const undo = [(): unknown => fs.rmSync(scratch, { recursive: true })];
try {
  fs.writeFileSync(image, '');
  fs.truncateSync(image, VOLUME_BYTES);
  fs.mkdirSync(volume);
  mustRun('mkfs.exfat', [image], { stdio: ['ignore', 'ignore', 'inherit'] });
  const device = execFileSync('losetup', ['--find', '--show', image], { encoding: 'utf8' }).trim();
  undo.unshift(() => run('losetup', ['--detach', device]));
  mustRun('mount.exfat-fuse', [device, volume]);
  undo.unshift(() => run('umount', ['--lazy', volume]));
  const args = ['run', '--config', 'test/systems/vitest.config.js', '.exfat.', ...process.argv.slice(2)];
  process.exitCode = run('vitest', args, { env: { ...process.env, CODEXR_TEST_VOLUME: volume } });
} finally {
  for (const step of undo) step();
}
