import type * as BlakeHash from '@napi-rs/blake-hash';
import { loadBlake } from '../base/addons.js';

/** The first 160 bits of BLAKE3, in hex. Hashes do not compress, so they set the size of every tree. */
export type Hash = string;
export const HASH_BYTES = 20;
export const HASH_LENGTH: number = HASH_BYTES * 2;

const HASH = new RegExp(`^[0-9a-f]{${HASH_LENGTH}}$`);
export const isHash = (text: string): boolean => HASH.test(text);

let hasher: BlakeHash.Blake3Hasher | undefined;

export function hashOf(bytes: Buffer): Hash {
  hasher ??= new (loadBlake().Blake3Hasher)();
  hasher.reset();
  hasher.update(bytes);
  return hasher.digest('hex').slice(0, HASH_LENGTH);
}
