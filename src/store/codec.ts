import zlib from 'node:zlib';

export const CODEC = { raw: 0, brotli: 1 };

export function compress(bytes: Uint8Array): Buffer {
  const { BROTLI_PARAM_QUALITY, BROTLI_PARAM_LGWIN } = zlib.constants;
  // One output buffer, so that nothing has to be joined.
  const chunkSize = Math.max(1024, bytes.length >> 1);
  return zlib.brotliCompressSync(bytes, { chunkSize, params: { [BROTLI_PARAM_QUALITY]: 0, [BROTLI_PARAM_LGWIN]: 18 } });
}

/** Undefined for bytes that are damaged. */
export function decompress(bytes: Uint8Array): Buffer | undefined {
  try {
    return zlib.brotliDecompressSync(bytes, { chunkSize: Math.min(132 * 1024, bytes.length * 6 + 1024) });
  } catch (error) {
    // The decoder has dozens of codes for bad input, and each carries an errno.
    if (error instanceof Error && 'errno' in error) return undefined;
    throw error;
  }
}
