// The programs that change files which their command line names.
import { basename } from 'node:path';
import { ARCHIVE_RULES } from './archive-rules.js';
import { COPY_RULES } from './copy-rules.js';
import { git } from './git-rule.js';
import { parseOptions } from './options.js';
import { absolute, UNKNOWN, type Call } from './reading.js';
import { rule, through, type Invocation, type Rule } from './rule.js';

const PATCH_PATH = /^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

const operands = (valued = ''): Rule => rule(valued, call => call.operands);

/** A program that writes to the value of one of `options`. */
const output = (options: string, others = ''): Rule =>
  rule(`${options} ${others}`, call => call.values(options).filter(path => path !== '-'));

/** A program that rewrites its operands if it is given one of `options`. */
const rewrites = (options: string, valued = ''): Rule =>
  rule(valued, call => (call.has(options) ? call.operands.map(through) : []));

/** The first operand is the program's script, unless one of `scriptOptions` gives that. */
function editor(scriptOptions: string, others = ''): Rule {
  return args => {
    // What follows `-i` in its word is a suffix, and no further options.
    const words = args.map(arg => arg.replace(/^(-[a-zA-Z0]*?i)\W.*/s, '$1'));
    const call = parseOptions(words, `${scriptOptions} ${others}`);
    // BSD sed takes the suffix as a word of its own: `-i ''`.
    return call.has('-i --in-place') ? call.operands.filter(Boolean).slice(Number(!call.has(scriptOptions))) : [];
  };
}

const changesMode: Rule = args => {
  // `chmod -x file` has a mode that looks like an option.
  const call = parseOptions(args.map(arg => arg.replace(/^-(?=[rwxXst]+(,|$))/, 'a-')));
  const paths = call.operands.slice(Number(!call.has('--reference')));
  return call.has('-h --no-dereference') ? paths : paths.map(through);
};

const nameInUrl = (url: string): string => (url.includes(UNKNOWN) ? UNKNOWN : basename(url.replace(/[?#].*/s, '')));

function downloads(call: Invocation, files: string, folder: string, byUrl: boolean): string[] {
  const urls = byUrl ? call.operands.filter(operand => operand.includes('/')) : [];
  const paths = [...call.values(files), ...urls.map(nameInUrl)].filter(path => path !== '-' && path !== '');
  return paths.map(path => absolute(call.values(folder).reduce(absolute, call.cwd), path));
}

const CURL_WRITES = '-o -D -c --output --dump-header --cookie-jar';
const READS_ONLY = /^\s*((select\b[^;]*|\.(tables|schema|dump|headers|mode|indexes)\b[^\n]*)[;\s]*)$/i;

const database = (args: string[]): string[] => {
  // Its options are words with one dash.
  const [path, ...sql] = args.filter(
    (arg, i) => !arg.startsWith('-') && !/^--?(cmd|init|separator|newline|nullvalue)$/.test(args[i - 1] ?? ''),
  );
  const onlyReads =
    args.some(arg => /^--?readonly$/.test(arg)) || (sql.length > 0 && sql.every(text => READS_ONLY.test(text)));
  if (!path || path === ':memory:' || onlyReads) return [];
  return ['', '-wal', '-shm', '-journal'].map(suffix => path.replace(/^file:([^?]*).*/s, '$1') + suffix);
};

const BY_NAMES: Record<string, Rule> = {
  'rm grm rmdir unlink tee sponge trash trash-put rimraf dos2unix unix2dos': operands(),
  shred: operands('-n -s --iterations --size'),
  'truncate fallocate': operands('-s -r -l --size --reference --length'),
  'chmod chown chgrp': changesMode,
  dd: args => args.filter(arg => arg.startsWith('of=')).map(arg => arg.slice(3)),
  'sed gsed': editor('-e -f --expression --file'),
  'perl ruby': editor('-e -E', '-I -M -m'),
  'awk gawk': rule('-i -f -v -F', call =>
    call.values('-i').includes('inplace') ? call.operands.slice(Number(!call.has('-f'))) : [],
  ),
  'ed ex': operands('-c -p'),
  rename: rule('', call => (call.has('-n') ? [] : call.operands.slice(1).filter(path => !/^s\W/.test(path)))),
  yq: rule('-o -p', call => (call.has('-i --inplace') ? call.operands.slice(-1) : [])),
  prettier: rewrites('-w --write', '--config --ignore-path --log-level'),
  eslint: rewrites('--fix', '-c --config --ext'),
  'gofmt goimports shfmt': rewrites('-w', '-r -i'),
  'clang-format autopep8 yapf': rewrites('-i --in-place'),
  'black isort rustfmt': rule('-l --line-length --config --edition', call =>
    call.has('--check --diff') ? [] : call.operands,
  ),
  patch: rule('-i -o -d -p -r --input --output --directory', call =>
    (call.has('-o --output') ? call.values('-o --output') : call.operands.slice(0, 1)).map(path =>
      absolute(call.values('-d --directory').reduce(absolute, call.cwd), path),
    ),
  ),
  'sort shuf': output('-o --output', '-k -t -T -S'),
  'iconv pandoc gpg base64': output('-o --output'),
  openssl: output('-out -keyout'),
  'ssh-keygen': rule('-f -t -b -C -N -P', call =>
    call.has('-l -y -F') ? [] : call.values('-f').flatMap(path => [path, `${path}.pub`]),
  ),
  uniq: rule('-f -s -w', call => call.operands.slice(1)),
  curl: rule(`${CURL_WRITES} --output-dir -H -d -X -u -A -e -F -b -T -w -m -x`, call =>
    downloads(call, CURL_WRITES, '--output-dir', call.has('-O --remote-name --remote-name-all')),
  ),
  wget: rule('-O -P -o --output-document --directory-prefix', call =>
    call.has('-O --output-document')
      ? downloads(call, '-O -o --output-document', '', false)
      : downloads(call, '', '-P --directory-prefix', true),
  ),
  'sqlite3 sqlite': database,
  git,
  apply_patch: ([patch = '']) => [...patch.matchAll(PATCH_PATH)].map(match => match[1]!.trim()),
  ...COPY_RULES,
  ...ARCHIVE_RULES,
};

const RULES = new Map(
  Object.entries(BY_NAMES).flatMap(([names, found]) => names.split(' ').map(name => [name, found] as const)),
);

export const changesFiles = (program: string): boolean => RULES.has(program);

/** Absolute, but not yet settled. */
export async function pathsOf({ program, args, cwd }: Call, roots: string[]): Promise<string[]> {
  const paths = await RULES.get(program)!(args, cwd, roots);
  return paths.filter(Boolean).map(path => absolute(cwd, path));
}
