import fs from 'node:fs';
import picomatch from 'picomatch';
import { absolute, unescapeGlob, wildcardAt, type GlobStyle } from './reading.js';

const SYNTAX = { nobrace: true, nonegate: true, noglobstar: true, posix: true, windows: false };

/** What the system refuses us, for whatever reason, it refuses the command too. */
export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Error && 'code' in error) return undefined;
    throw error;
  }
}

export const entriesOf = (folder: string): fs.Dirent[] =>
  ifReadable(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];

export const statOf = (path: string, follow: boolean): fs.Stats | undefined =>
  ifReadable(() => (follow ? fs.statSync : fs.lstatSync)(path, { throwIfNoEntry: false }));

/**
 * Name by name, as a shell does. The libraries that walk also tidy `..` away and leave out or follow links, and each
 * of these changes which file is meant.
 */
export function glob(pattern: string, cwd: string, { loose = false }: GlobStyle = {}): string[] {
  const segments = pattern.split('/');
  const below = (folder: string): string[] => [
    folder,
    ...entriesOf(absolute(cwd, folder))
      .filter(entry => entry.isDirectory() && (loose || !entry.name.startsWith('.')))
      .flatMap(entry => below(`${folder}${entry.name}/`)),
  ];
  let found = [''];
  for (const [i, segment] of segments.entries()) {
    const slash = i < segments.length - 1 ? '/' : '';
    if (wildcardAt(segment) < 0) {
      found = found.map(folder => folder + unescapeGlob(segment) + slash);
      continue;
    }
    const matches = picomatch(segment, { ...SYNTAX, dot: loose, nocase: loose });
    const children = found.flatMap(folder =>
      entriesOf(absolute(cwd, folder)).flatMap(({ name }) => (matches(name) ? folder + name + slash : [])),
    );
    // Any depth in zsh, and one folder, which may be a link, in bash.
    found = segment === '**' && slash ? [...new Set([...found.flatMap(below), ...children])] : children;
  }
  return found.filter(path => path !== '' && statOf(absolute(cwd, path), false)).sort();
}

export function matcher(pattern: string, nocase = false): (text: string) => boolean {
  // As one name with a plain start, so that no rule about slashes, dots or empty names applies.
  const asName = (text: string): string => `x${text.replaceAll('/', '\x02')}`;
  const expression = picomatch.makeRe(asName(pattern), { ...SYNTAX, dot: true, nocase });
  return text => expression.test(asName(text));
}
