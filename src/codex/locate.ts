import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { CodexrError, tolerate } from '../base/errors.js';
import { findProgram, isProgram } from '../base/find-program.js';

export const OLDEST_CODEX = '0.156.1';
export const NEWEST_TESTED_CODEX = '0.182.0';

const SHIM_TARGET = /"(%~dp0|%dp0%)?([^"\r\n]+)"\s+%\*/i;

export interface Codex {
  /** What was found, for people. */
  path: string;
  program: string;
  /** Go before all other arguments. */
  args: string[];
  env: NodeJS.ProcessEnv;
  /** Known without running it, for an npm install. */
  version?: string;
}

export function locateCodex(): Codex {
  const chosen = process.env.CODEXR_CODEX_BIN;
  const path = chosen
    ? /[\\/]/.test(chosen)
      ? resolve(chosen)
      : findProgram(chosen)
    : (findProgram('codex', isUsable) ?? bundledCodex());
  if (path && (isProgram(path) || (path.endsWith('.js') && fs.existsSync(path)))) return launcherFor(path);
  if (chosen) {
    const hint = 'Point it at the Codex CLI, or unset it.';
    throw new CodexrError('codex-missing', `Codex not found: CODEXR_CODEX_BIN is ${chosen}, which is not a program`, {
      path: chosen,
      hint,
    });
  }
  throw new CodexrError('codex-missing', 'Codex not found on PATH', {
    hint: 'Install it with `npm install -g @openai/codex`, or set CODEXR_CODEX_BIN.',
  });
}

export function codexVersion({ version, program, args, env }: Codex): string | undefined {
  if (version) return version;
  const { stdout } = spawnSync(program, [...args, '--version'], {
    env,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: 10_000,
  });
  return /\d+\.\d+\.\d+\S*/.exec(stdout ?? '')?.[0];
}

export function compareVersions(a: string, b: string): number {
  const [left, right] = [a, b].map(version => version.split('.').map(part => parseInt(part, 10))) as [
    number[],
    number[],
  ];
  return [0, 1, 2].map(i => left[i]! - right[i]!).find(difference => difference !== 0) ?? 0;
}

/** A build from source calls itself 0.0.0. */
export function requireSupported(codex: Codex, version: string | undefined): void {
  if (!version || version.startsWith('0.0.0') || compareVersions(version, OLDEST_CODEX) >= 0) return;
  const hint = 'Upgrade it with `npm install -g @openai/codex`, or run plain `codex` without rewind.';
  throw new CodexrError(
    'codex-unsupported',
    `Codex ${version} at ${codex.path} is too old: codexr needs ${OLDEST_CODEX} or newer`,
    { hint },
  );
}

/** Someone may well link `codex` to codexr, and a batch file may hide what it starts. */
function isUsable(path: string): boolean {
  const target = behindShims(path);
  return target !== undefined && fs.realpathSync(target) !== fs.realpathSync(process.argv[1] ?? process.execPath);
}

function bundledCodex(): string | undefined {
  return resolveFrom(import.meta.url, '@openai/codex/bin/codex.js');
}

function resolveFrom(origin: string, request: string): string | undefined {
  return tolerate(['MODULE_NOT_FOUND'], () => createRequire(origin).resolve(request));
}

/**
 * npm's `codex` is a Node script that starts the real binary. Starting that ourselves saves a Node start-up, and
 * `codex.cmd`'s quoting.
 */
function launcherFor(path: string): Codex {
  const target = behindShims(path);
  if (!target) {
    const hint = "Set CODEXR_CODEX_BIN to Codex's codex.exe or codex.js.";
    throw new CodexrError('codex-missing', `Cannot tell which program ${path} starts`, { path, hint });
  }
  const real = fs.realpathSync(target);
  if (!/[\\/]@openai[\\/]codex[\\/]bin[\\/]codex\.js$/.test(real)) {
    const runsItself = isProgram(target) && !(process.platform === 'win32' && /\.[cm]?js$/i.test(target));
    return {
      path,
      env: process.env,
      ...(runsItself ? { program: target, args: [] } : { program: process.execPath, args: [target] }),
    };
  }
  const root = dirname(dirname(real));
  const { version } = JSON.parse(fs.readFileSync(join(root, 'package.json'), 'utf8')) as { version: string };
  // The script tells Codex which package manager updates it, and only npm's answer is known here.
  const binary = /pnpm|\.bun|vite-plus/.test(root) ? undefined : vendoredBinary(real);
  if (!binary) return { path, version, program: process.execPath, args: [real], env: process.env };
  return {
    path,
    version,
    program: binary,
    args: [],
    env: { ...process.env, CODEX_MANAGED_BY_NPM: '1', CODEX_MANAGED_PACKAGE_ROOT: root },
  };
}

/**
 * Node starts a batch file only through cmd, which would read the user's prompt as commands. The ones that package
 * managers write pass `%*` on to a script, a program or one more such file, and that is started instead.
 */
function behindShims(path: string, passed: string[] = []): string | undefined {
  if (!/\.(cmd|bat)$/i.test(path)) return path;
  const [, beside, named = ''] = SHIM_TARGET.exec(fs.readFileSync(path, 'utf8')) ?? [];
  const target = beside ? join(dirname(path), named.replaceAll('\\', '/')) : named;
  const isSound = isAbsolute(target) && fs.existsSync(target) && !passed.includes(target);
  return isSound ? behindShims(target, [...passed, path]) : undefined;
}

function vendoredBinary(script: string): string | undefined {
  const manifest = resolveFrom(script, `@openai/codex-${process.platform}-${process.arch}/package.json`);
  if (!manifest) return undefined;
  const vendor = join(dirname(manifest), 'vendor');
  const targets = tolerate(['ENOENT'], () => fs.readdirSync(vendor)) ?? [];
  return targets
    .map(target => join(vendor, target, 'bin', process.platform === 'win32' ? 'codex.exe' : 'codex'))
    .find(isProgram);
}
