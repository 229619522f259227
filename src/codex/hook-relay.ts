// The hook for systems without sh: the protocol of hook-channel.ts, with polling in place of the FIFO.
import fs from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { DECLINED, isRunning } from './hook-channel.js';

const POLL_MS = 2;
const [folder = '', owner] = process.argv.slice(2);
const path = join(folder, String(process.pid));

if (fs.existsSync(folder)) {
  fs.writeFileSync(`${path}.call`, await buffer(process.stdin), { mode: 0o600 });
  while (fs.existsSync(`${path}.call`)) {
    if (!isRunning(Number(owner))) process.exit(1);
    await sleep(POLL_MS);
  }
  if (!fs.existsSync(`${path}.go`) && fs.existsSync(folder)) {
    process.stderr.write(DECLINED);
    process.exitCode = 2;
  }
}
