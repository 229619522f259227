// An MCP tool declares nowhere which of its arguments are paths, so its names have to tell.
import { homedir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { tolerate } from '../../base/errors.js';
import type { Reading } from './reading.js';

const LONGEST_PATH = 4096;
const LOOKS = /\b(read|get|list|ls|search|find|grep|glob|view|show|stat|info|tree|describe|inspect|diff|status|log)\b/;
const CHANGES =
  /\b(write|edit|create|delete|remove|move|rename|replace|save|update|patch|append|insert|copy|export|download|set)\b/;
const PATH_KEY =
  /\b(path|file|filename|filepath|pathname|dir|directory|folder|uri|source|src|dest|destination|dst|target|output|out)s?$/;
const OUTPUT_KEY = /\b(output|out|save|dest|destination|dst)\b/;
/** These say where the tool works, and not what it changes. */
const PLACE_KEY = /\b(cwd|workdir|working|root|project|repo|workspace|base)\b/;
const PLAIN_PATH = /^(\.{0,2}\/|~\/|[a-z]:[\\/]|file:\/\/)\S*\.\w+$/i;

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])(?=[A-Z])/g, '$1 ')
    .replace(/[\W_]+/g, ' ')
    .toLowerCase();

export function readArguments(tool: string, input: unknown, cwd: string, reading: Reading): void {
  const action = wordsOf(tool.split('__').at(-1)!);
  const onlyLooks = LOOKS.test(action) && !CHANGES.test(action);
  const visit = (value: unknown, key: string): void => {
    reading.spend(1 / 8);
    if (typeof value === 'object' && value !== null) {
      for (const [name, inner] of Object.entries(value)) visit(inner, Array.isArray(value) ? key : wordsOf(name));
      return;
    }
    if (typeof value !== 'string' || value.length > LONGEST_PATH || value.includes('\n')) return;
    const isPath = PATH_KEY.test(key) ? !PLACE_KEY.test(key) : PLAIN_PATH.test(value);
    const path = isPath && (!onlyLooks || OUTPUT_KEY.test(key)) ? localPath(value) : undefined;
    if (path) reading.add('tee', ['--', path], cwd);
  };
  visit(input, '');
}

function localPath(value: string): string | undefined {
  const invalid = ['ERR_INVALID_URL', 'ERR_INVALID_FILE_URL_HOST', 'ERR_INVALID_FILE_URL_PATH'];
  if (value.startsWith('file://'))
    return /%(?![0-9a-f]{2})/i.test(value) ? undefined : tolerate(invalid, () => fileURLToPath(value));
  return /^\w{2,}:\/\//.test(value) ? undefined : value.replace(/^~(?=\/|$)/, () => homedir());
}
