// The hook for systems without sh: the protocol of hook-command.ts, with polling in place of the FIFO.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { MISSING, tolerate } from '../base/errors.js';
import { isRunning } from './hook-channel.js';
import { REPLY_KINDS, UNHEARD } from './hook-protocol.js';

const POLL_MS = 2;
const [channel = '', owner] = process.argv.slice(-2);
const folder = Buffer.from(channel, 'base64url').toString();
// Windows gives a pid out again within milliseconds.
const path = join(folder, randomUUID());

function leave(call: Buffer): boolean {
  try {
    fs.writeFileSync(`${path}.call`, call, { mode: 0o600 });
    return true;
  } catch {
    if (fs.existsSync(folder)) process.stdout.write(UNHEARD);
    return false;
  }
}

if (leave(await buffer(process.stdin))) {
  while (fs.existsSync(`${path}.call`)) {
    if (!isRunning(Number(owner))) process.exit(1);
    await sleep(POLL_MS);
  }
  process.stdout.write(tolerate(MISSING, () => fs.readFileSync(`${path}.say`)) ?? '');
  for (const kind of REPLY_KINDS) fs.rmSync(`${path}.${kind}`, { force: true });
}
