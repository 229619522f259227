import { brotliDecompressSync } from 'node:zlib';
import { loadSnappy } from '../base/addons.js';
import { hasErrno } from '../base/errors.js';

/** A block's first byte. Brotli is only read. */
export const CODEC = { raw: 0, brotli: 1, snappy: 2 };

// Without a copy the output is freed only between turns of the event loop, and a capture makes none.
const COPIED = { copyOutputData: true };
let snappy: ReturnType<typeof loadSnappy> | undefined;

export const compress = (bytes: Uint8Array): Buffer => (snappy ??= loadSnappy()).compressSync(bytes, COPIED);

/** A stored block's objects. Undefined for bytes that are damaged. */
export function unpack(stored: Buffer): Buffer | undefined {
  const [codec, body] = [stored[0], stored.subarray(1)];
  try {
    if (codec === CODEC.snappy) return (snappy ??= loadSnappy()).uncompressSync(body, COPIED) as Buffer;
    if (codec === CODEC.brotli) return brotliDecompressSync(body);
    return codec === CODEC.raw ? body : undefined;
  } catch (error) {
    // Brotli has dozens of codes for bad input, and each carries an errno.
    if (hasErrno(error, 'GenericFailure') || (error instanceof Error && 'errno' in error)) return undefined;
    throw error;
  }
}
