import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';

const DIGITS = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
// A line begins with the letter for the number of bytes that it holds.
const LENGTHS = DIGITS.slice(10, 62);

/** What `git diff --binary` writes below a file's header. A side that does not exist is undefined. */
export function* binaryPatch(before: Uint8Array | undefined, after: Uint8Array | undefined): Generator<string> {
  yield `index ${blobId(before)}..${blobId(after)}`;
  yield 'GIT binary patch';
  for (const side of [after, before]) {
    yield `literal ${side?.length ?? 0}`;
    const packed = deflateSync(side ?? '');
    for (let at = 0; at < packed.length; at += LENGTHS.length)
      yield encodeLine(packed.subarray(at, at + LENGTHS.length));
    yield '';
  }
}

const blobId = (bytes: Uint8Array | undefined): string =>
  bytes ? createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex') : '0'.repeat(40);

function encodeLine(bytes: Buffer): string {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let line = LENGTHS[bytes.length - 1]!;
  for (let at = 0; at < padded.length; at += 4)
    for (let unit = 85 ** 4; unit >= 1; unit /= 85) line += DIGITS[Math.floor(padded.readUInt32BE(at) / unit) % 85];
  return line;
}
