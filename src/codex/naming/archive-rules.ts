import { execFile } from 'node:child_process';
import { findProgram } from '../../base/find-program.js';
import { parseOptions } from './options.js';
import { isShared } from './places.js';
import { absolute, ROUGH, UNKNOWN } from './reading.js';
import { rule, somewhereIn, through, type Rule } from './rule.js';

const LISTING = { timeout: 1000, maxBuffer: 4 << 20, windowsHide: true };
const TAR_VALUED = '-f -C -T -X -I -b --file --directory --files-from --exclude --strip-components';

/** The files in an archive, by the program that is about to unpack it. */
function membersOf([name = '', ...options]: string[], archive: string): Promise<string[] | undefined> {
  const program = findProgram(name);
  if (!program || archive.includes(UNKNOWN)) return Promise.resolve(undefined);
  return new Promise(resolve =>
    execFile(program, [...options, archive], LISTING, (error, stdout) =>
      resolve(error ? undefined : stdout.split(/\r?\n/).filter(member => member !== '' && !member.endsWith('/'))),
    ).stdin?.end(),
  );
}

/** The whole folder, unless others use it too: then the archive is asked what it holds. */
async function unpacked(folder: string, cwd: string, list: () => Promise<string[] | undefined>): Promise<string[]> {
  if (!(await isShared(absolute(cwd, folder)))) return [through(folder)];
  return ((await list()) ?? [ROUGH]).filter(Boolean).map(member => `${folder}/${member}`);
}

/** `tar xfC a b` is `tar -x -f a -C b`. */
function withDashes([first = '', ...rest]: string[]): string[] {
  if (!/^[a-zA-Z]+$/.test(first)) return [first, ...rest];
  const options = [...first].flatMap(letter => [`-${letter}`, ...('fCTXIb'.includes(letter) ? rest.splice(0, 1) : [])]);
  return [...options, ...rest];
}

const tar: Rule = (args, cwd) => {
  const call = parseOptions(withDashes(args), TAR_VALUED);
  const archives = call.values('-f --file').filter(path => path !== '-');
  const folder = call.values('-C --directory').reduce(absolute, cwd);
  if (call.has('-c -r -u --create --append --update --delete'))
    return [...archives, ...(call.has('--remove-files') ? call.operands.map(path => absolute(folder, path)) : [])];
  if (!call.has('-x --extract --get') || call.has('-O --to-stdout')) return [];
  const stripped = Number(call.values('--strip-components')[0] ?? 0);
  return unpacked(folder, cwd, async () => {
    const members = await membersOf(['tar', '-tf'], absolute(cwd, archives[0] ?? UNKNOWN));
    return members?.map(member => member.split('/').slice(stripped).join('/'));
  });
};

/** It replaces each file by one with `suffix`, or the other way round. */
const compressor = (suffix: string, unpacks: boolean): Rule =>
  rule('-S -o -T --suffix', call => {
    if (call.has('-c -l -t --stdout --to-stdout --list --test')) return [];
    const ending = call.values('-S --suffix')[0] ?? suffix;
    const result = (path: string): string =>
      unpacks || call.has('-d --decompress')
        ? path.replace(/\.t[gbx]z2?$/, '.tar.x').replace(/\.\w+$/, '')
        : path + ending;
    return [...call.operands, ...(call.has('-o') ? call.values('-o') : call.operands.map(result))];
  });

const COMPRESSORS = [
  ['gzip pigz', 'gunzip unpigz', '.gz'],
  ['bzip2', 'bunzip2', '.bz2'],
  ['xz', 'unxz', '.xz'],
  ['zstd', 'unzstd', '.zst'],
] as const;

export const ARCHIVE_RULES: Record<string, Rule> = {
  'tar gtar bsdtar': tar,
  unzip: rule('-d -P', call =>
    call.has('-l -t -p -c -v -Z')
      ? []
      : unpacked(call.values('-d')[0] ?? '.', call.cwd, () =>
          membersOf(['unzip', '-Z1'], absolute(call.cwd, call.operands[0] ?? UNKNOWN)),
        ),
  ),
  zip: rule('-P -b -n -t', ({ operands: [archive = '', ...files], has }) => [
    /\.\w+$/.test(archive) ? archive : `${archive}.zip`,
    ...(has('-m --move') ? files : []),
  ]),
  '7z 7za 7zz': rule('-o -p', async ({ operands: [verb = '', archive = ''], values, cwd }) => {
    if (/^[xe]$/.test(verb)) return [await somewhereIn(values('-o')[0] ?? '.', cwd)];
    return /^[aud]$/.test(verb) ? [archive] : [];
  }),
  ...Object.fromEntries(
    COMPRESSORS.flatMap(([packs, unpacks, suffix]) => [
      [packs, compressor(suffix, false)],
      [unpacks, compressor(suffix, true)],
    ]),
  ),
};
