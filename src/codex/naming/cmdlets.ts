import { basename, dirname } from 'node:path/posix';
import { noteWritten, windowsMatches, type Place } from './cmd.js';
import { absolute, ROUGH, UNKNOWN } from './reading.js';

/** A cmdlet's arguments. A parameter is found by any start of its name, as in PowerShell. */
export interface Parameters {
  /** What is given by name, or else the next of what is given without one. */
  take(...names: string[]): string[] | undefined;
  named(name: string): string[] | undefined;
  /** The paths that are piped in. */
  input(): string[];
}

/** Notes what it changes, as calls of the POSIX programs that do the same, or gives the paths that it prints. */
type Cmdlet = (parameters: Parameters, place: Place) => (() => string[]) | void;

const slashed = (path: string): string => path.replaceAll('\\', '/');

function pathsOf(parameters: Parameters, place: Place): string[] {
  const literal = parameters.named('literalpath');
  const paths = literal ?? parameters.take('path', 'filepath')?.flatMap(path => windowsMatches(path, place));
  // `Env:` and `HKCU:` are no drives.
  return (paths ?? parameters.input()).map(slashed).filter(path => !/^\w{2,}:/.test(path));
}

const remove: Cmdlet = (parameters, place) => {
  let paths = pathsOf(parameters, place);
  // PowerShell would refuse further operands, but the line may be meant for cmd.
  for (let more; (more = parameters.take());) paths = paths.concat(more.flatMap(path => windowsMatches(path, place)));
  place.reading.add('rm', ['--', ...paths], place.cwd);
};

const write: Cmdlet = (parameters, place) => {
  const name = parameters.named('name')?.[0];
  if (/^d/i.test(parameters.named('itemtype')?.[0] ?? '')) return;
  for (const path of pathsOf({ ...parameters, input: () => (name ? ['.'] : parameters.input()) }, place))
    noteWritten(name ? `${path}/${name}` : path, place);
};

const transfer =
  (program: string): Cmdlet =>
  (parameters, place) => {
    const sources = pathsOf(parameters, place);
    place.reading.add(program, ['--', ...sources, slashed(parameters.take('destination')?.[0] ?? '.')], place.cwd);
  };

const rename: Cmdlet = (parameters, place) => {
  const sources = pathsOf(parameters, place);
  const name = basename(slashed(parameters.take('newname')?.[0] ?? UNKNOWN));
  place.reading.add('rm', ['--', ...sources.flatMap(path => [path, `${dirname(path)}/${name}`])], place.cwd);
};

const list: Cmdlet = (parameters, place) => () => {
  const given = parameters.named('literalpath') ?? parameters.take('path') ?? ['.'];
  const filters = parameters.named('include') ?? parameters.take('filter') ?? ['*'];
  const deep = parameters.named('recurse') !== undefined;
  return given.flatMap(path => {
    if (/[*?]/.test(path)) return windowsMatches(path, place, { deep });
    const inside = filters.flatMap(filter => windowsMatches(`${path}/${filter}`, place, { deep }));
    // A file lists itself.
    return inside.every(match => match === UNKNOWN) && filters[0] === '*' ? [path] : inside;
  });
};

const unpack: Cmdlet = (parameters, place) => {
  const [archive = UNKNOWN] = pathsOf(parameters, place);
  place.reading.add('unzip', [archive, '-d', slashed(parameters.take('destinationpath')?.[0] ?? UNKNOWN)], place.cwd);
};

const writeTo =
  (name: string): Cmdlet =>
  (parameters, place) =>
    parameters.named(name)?.forEach(path => noteWritten(path, place));

const changeFolder: Cmdlet = (parameters, place) => {
  const path = (parameters.named('literalpath') ?? parameters.take('path'))?.[0] ?? '.';
  place.cwd = absolute(place.cwd, slashed(path.replace(/[*?].*/s, ROUGH)));
  place.reading.spend(0, place.cwd.length);
};

const joinPath: Cmdlet = parameters => () => {
  const parents = parameters.take('path') ?? [];
  let rest = '';
  for (let child; (child = parameters.take());) rest += `/${child.join('/')}`;
  return parents.map(parent => [parent, ...(parameters.named('childpath') ?? [])].join('/') + rest);
};

const BY_NAMES: [string, Cmdlet][] = [
  ['remove-item ri rm rmdir rd del erase', remove],
  [
    'set-content add-content clear-content out-file new-item tee-object export-csv export-clixml sc ac clc ni tee',
    write,
  ],
  ['set-itemproperty', write],
  ['move-item mi mv move', transfer('mv')],
  ['copy-item cpi cp copy', transfer('cp')],
  ['rename-item rni ren', rename],
  ['expand-archive', unpack],
  ['compress-archive', writeTo('destinationpath')],
  ['invoke-webrequest invoke-restmethod iwr irm', writeTo('outfile')],
  ['set-location push-location cd chdir sl pushd', changeFolder],
  ['get-childitem gci ls dir', list],
  ['get-item gi resolve-path convert-path', (parameters, place) => () => pathsOf(parameters, place)],
  ['where-object where ? select-object select sort-object sort', parameters => () => parameters.input()],
  ['get-location pwd', (_, place) => () => [place.cwd]],
  ['join-path', joinPath],
];

export const CMDLETS: ReadonlyMap<string, Cmdlet> = new Map(
  BY_NAMES.flatMap(([names, cmdlet]) => names.split(' ').map(name => [name, cmdlet] as const)),
);

/** The parameters of these that take no value. */
export const SWITCHES: string[] =
  'recurse force whatif confirm passthru append noclobber nonewline file directory hidden verbose container update notypeinformation usebasicparsing raw resolve asbytestream rf'.split(
    ' ',
  );
