import fs from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as BlakeHash from '@napi-rs/blake-hash';
import type * as Snappy from 'snappy';

const require = createRequire(import.meta.url);
const SYSTEM = `${process.platform}-${process.arch}`;

/** A package's own search for its binary takes longer than a capture does. These packages are pinned. */
function load<Addon>(binary: string, search: () => Addon): Addon {
  const path = require.resolve
    .paths('codexr')
    ?.map(folder => join(folder, binary))
    .find(candidate => fs.existsSync(candidate));
  return path ? (require(path) as Addon) : search();
}

interface Locks {
  /** Throws EAGAIN if somebody else has the lock. */
  tryLock(fd: number, offset: number, length: number, exclusive: boolean): void;
}

export function loadLocks(): Locks {
  const binary = `fs-native-extensions/prebuilds/${SYSTEM}/fs-native-extensions.node`;
  return load(binary, () => createRequire(require.resolve('fs-native-extensions'))('./binding.js') as Locks);
}

/** The name that napi-rs gives to this system's build. */
const NAPI_BUILD = SYSTEM + ({ linux: '-gnu', win32: '-msvc' }[process.platform as string] ?? '');

export function loadBlake(): typeof BlakeHash {
  const binary = `@napi-rs/blake-hash-${NAPI_BUILD}/blake.${NAPI_BUILD}.node`;
  return load(binary, () => require('@napi-rs/blake-hash') as typeof BlakeHash);
}

export function loadSnappy(): typeof Snappy {
  const binary = `@napi-rs/snappy-${NAPI_BUILD}/snappy.${NAPI_BUILD}.node`;
  return load(binary, () => require('snappy') as typeof Snappy);
}
