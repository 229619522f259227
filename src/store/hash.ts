import { createRequire } from 'node:module';
import type * as BlakeHash from '@napi-rs/blake-hash';

// require() skips the export scan that importing CommonJS costs at every start.
const { Blake3Hasher } = createRequire(import.meta.url)('@napi-rs/blake-hash') as typeof BlakeHash;

/** The first 160 bits of BLAKE3, in hex. Hashes do not compress, so they set the size of every tree. */
export type Hash = string;
export const HASH_BYTES = 20;
export const HASH_LENGTH: number = HASH_BYTES * 2;

const hasher = new Blake3Hasher();

export function hashOf(bytes: Buffer): Hash {
  hasher.reset();
  hasher.update(bytes);
  return hasher.digest('hex').slice(0, HASH_LENGTH);
}
