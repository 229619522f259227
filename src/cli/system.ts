import fs from 'node:fs';
import { createRequire } from 'node:module';
import { CodexrError, tolerate } from '../base/errors.js';
import { rawOf, subcommandOf, type Argument } from '../codex/arguments.js';
import { locateCodex } from '../codex/locate.js';
import type { Exit } from '../terminal/pty.js';
import { passThrough } from './pass-through.js';
import { notify } from './report.js';
import { withoutOwnFlags } from './settings.js';

/** The systems for which every native module comes built. On Linux, that is for glibc. */
const PREBUILT = /^(linux|darwin|win32)-(x64|arm64)$/;
// The first fails cleanly where it has no build, while the second would load glibc's on Alpine.
const NATIVE_MODULES = ['fs-native-extensions', 'node-pty'];

/** The name of this system, if codexr cannot work on it. Loading takes time, so it is tried only where there is doubt. */
export function unsupportedSystem(): string | undefined {
  const system = `${process.platform}-${process.arch}`;
  const usesMusl = process.platform === 'linux' && (fs.existsSync('/etc/alpine-release') || mapsMusl());
  if (!usesMusl && PREBUILT.test(system)) return undefined;
  try {
    NATIVE_MODULES.forEach(name => void createRequire(import.meta.url)(name));
    return undefined;
  } catch {
    return usesMusl ? 'Linux with musl, such as Alpine' : system;
  }
}

const mapsMusl = (): boolean =>
  tolerate(['ENOENT', 'EACCES'], () => fs.readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-')) ?? false;

export function runPlainCodex(system: string, args: Argument[]): Promise<Exit> {
  const cause = `Snapshots do not work on ${system}, for which codexr's native modules have no build`;
  if (subcommandOf(args) === 'snapshots') throw new CodexrError('io', cause);
  notify(`${cause}. Running plain Codex, without /rewind.`);
  return passThrough(locateCodex(), rawOf(withoutOwnFlags(args)));
}
