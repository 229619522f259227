import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expand, EXPANSION_MAX } from 'brace-expansion';
import { walkFind } from './find-walk.js';
import { glob, ifReadable, matcher, statOf } from './glob.js';
import { LimitReached, type Lookups } from './reading.js';

const LARGEST_LIST_BYTES = 16 << 20;
// The library knows nothing of the shell's quotes, so these are set aside while it works.
const QUOTED = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\{[^}]*\}|\$\([^)]*\)/gs;

function braces(word: string): string[] {
  const quoted: string[] = [];
  const masked = word.replace(QUOTED, text => `\x02${quoted.push(text) - 1}\x02`);
  const maxLength = 16 * LARGEST_LIST_BYTES;
  const words = expand(masked, { max: EXPANSION_MAX, maxLength });
  if (words.length >= EXPANSION_MAX) throw new LimitReached();
  return words.map(each => each.replace(/\x02(\d+)\x02/g, (_, i: string) => quoted[Number(i)]!));
}

function lines(path: string): string[] | undefined {
  const stat = statOf(path, true);
  if (!stat?.isFile() || stat.size > LARGEST_LIST_BYTES) return undefined;
  return ifReadable(() => fs.readFileSync(path, 'utf8'))
    ?.split(/\r?\n|\0/)
    .filter(Boolean);
}

const realPath = (path: string): string => ifReadable(() => fs.realpathSync.native(path)) ?? path;

function workTree(folder: string): string | undefined {
  if (statOf(join(folder, '.git'), false)) return folder;
  return dirname(folder) === folder ? undefined : workTree(dirname(folder));
}

export const diskLookups: Lookups = { workTree, realPath, braces, glob, matcher, find: walkFind, lines };
