import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import { CodexrError, hasErrno, tolerate } from '../../base/errors.js';
import { findProgram, isProgram } from '../../base/find-program.js';
import { intoScratch, pathInScratch } from '../../base/into-scratch.js';
import { isWithin, toBytePath, toNative, type BytePath } from '../../base/paths.js';
import { locateCodex } from '../../codex/locate.js';

const WINDOWS = process.platform === 'win32';
// These would lead git back to the workspace's repository.
const GIT_PLACES = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX)$/;
const PROBE_TIMEOUT_MS = 5000;

export interface ScratchPlace {
  folder: BytePath;
  tops: BytePath[];
  cwd: BytePath;
}

/** Gives a way to run the command in the scratch copy, to its exit code. Its output goes to stderr. */
export function scratchCommand(
  words: string[],
  { folder, tops, cwd }: ScratchPlace,
): (stop: AbortSignal) => Promise<number> {
  const copyOf = (path: BytePath): string => toNative(pathInScratch(path, folder));
  const redirect = (text: string): string => (WINDOWS ? text : intoScratch(text, tops.map(toNative), toNative(folder)));
  const inherited = Object.entries(process.env).filter(([name]) => !GIT_PLACES.test(name));
  const env = {
    ...Object.fromEntries(inherited.map(([name, value]) => [name, redirect(value!)])),
    PWD: copyOf(cwd),
    GIT_CEILING_DIRECTORIES: toNative(folder),
  };
  // One word is a command line, unless it is a file's name.
  const isLine = words.length === 1 && !fs.existsSync(words[0]!);
  const shell = WINDOWS ? [] : ['/bin/sh', '-c', ...(isLine ? [] : ['exec "$@"', 'sh'])];
  const cover = coverFor(tops);
  const binds = tops.flatMap(top => ['--bind-try', copyOf(top), toNative(top)]);
  const [program, ...args] = [...(cover ? [...cover, ...binds, '--'] : []), ...shell, ...words.map(redirect)];

  return async stop => {
    fs.mkdirSync(copyOf(cwd), { recursive: true });
    if (!isWithin(toBytePath(fs.realpathSync(copyOf(cwd))), folder))
      throw new CodexrError('io', `${toNative(cwd)} was a link out of the workspace then`, {
        hint: 'Run it from the top folder.',
      });
    const child = spawn(program!, args, {
      cwd: copyOf(cwd),
      env,
      stdio: ['ignore', 2, 2],
      detached: !WINDOWS,
      shell: WINDOWS,
    });
    // With all that it started, which would go on writing into the next state.
    const end = (): void => {
      if (WINDOWS) child.kill();
      else if (child.pid) tolerate(['ESRCH', 'EPERM'], () => process.kill(-child.pid!, 'SIGKILL'));
    };
    stop.addEventListener('abort', end);
    try {
      await once(child, 'exit');
      return child.exitCode ?? 128 + constants.signals[child.signalCode!];
    } finally {
      stop.removeEventListener('abort', end);
      end();
    }
  };
}

/**
 * Bubblewrap, where it works, lays the copy over the workspace for the command. Then even an absolute path that is
 * written in a script leads to the copy.
 */
function coverFor(tops: BytePath[]): string[] | undefined {
  if (process.platform !== 'linux') return undefined;
  // The agent can write in the workspace, so no program there is trusted with this.
  const isTrusted = (path: string): boolean => !tops.some(top => isWithin(toBytePath(path), top));
  return [findProgram('bwrap', isTrusted), codexBubblewrap()]
    .flatMap(path =>
      path && isProgram(path) && isTrusted(path) ? [[path, '--dev-bind', '/', '/', '--die-with-parent']] : [],
    )
    .find(
      ([path, ...args]) =>
        spawnSync(path!, [...args, '/bin/sh', '-c', ':'], { stdio: 'ignore', timeout: PROBE_TIMEOUT_MS }).status === 0,
    );
}

function codexBubblewrap(): string | undefined {
  try {
    return join(dirname(dirname(locateCodex().program)), 'codex-resources', 'bwrap');
  } catch (error) {
    if (hasErrno(error, 'codex-missing')) return undefined;
    throw error;
  }
}
