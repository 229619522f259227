import { CodexrError, explain } from '../base/errors.js';
import { entriesOf, isTable, merge, setting, type Config, type Table } from './config.js';
import type { Codex } from './locate.js';
import { tryCodex, type Outcome } from './trial.js';

// What shapes the composer, the title, the keys or a hook's shell. The rest would reach out of the scratch home: to
// the user's providers, servers, hooks and hosts.
const TRIED =
  /^(tui|features|shell_environment_policy|allow_login_shell|disable_paste_burst|approval_policy|\w*reasoning_effort)\b/;
const UNTRIED = /^(features\.file_snapshots|tui\.(status_line_provider|default_hosts|default_cloud_environments))\b/;

/** The keys that lead to one value. */
type Path = string[];

/**
 * Tries Codex with the user's settings. If that fails it is tried without them, and if they are the cause, with ever
 * fewer, until one is left to name.
 */
export async function diagnose(codex: Codex, scratch: string, config: Config): Promise<Outcome[]> {
  const paths = pathsIn(config.merged).filter(path => TRIED.test(path.join('.')) && !UNTRIED.test(path.join('.')));
  const tryWith = (chosen: Path[]): Promise<Outcome[]> => tryCodex(codex, scratch, pick(config.merged, chosen));

  const own = await tryWith(paths);
  const failure = failureIn(own);
  if (!failure)
    return [...own, { name: 'settings', found: 'yours were used for these checks, and none is in the way' }];
  const plain = await tryWith([]);
  if (failureIn(plain)) return [...plain, ...enforcedObstacles(config)];

  let [passes, fails] = [0, paths.length];
  while (fails - passes > 1) {
    const half = (passes + fails) >> 1;
    if (failureIn(await tryWith(paths.slice(0, half)))) fails = half;
    else passes = half;
  }
  const message = `${describe(config, paths[fails - 1]!)} gets in the way (${failure.name}: ${explain(failure.error)})`;
  return [...plain, { name: 'settings', error: new CodexrError('config', message) }];
}

/** An administrator's settings hold in the scratch home too, so no trial can leave them out. */
function enforcedObstacles(config: Config): Outcome[] {
  const managed = config.layers.at(-1)!.table;
  const overruling = [
    ['tui', 'terminal_title'],
    ['features', 'hooks'],
  ].filter(path => setting(managed, ...path) !== undefined && setting(managed, ...path) !== true);
  const names = [
    ...overruling.map(path => describe(config, path)),
    ...(config.requirements.allow_managed_hooks_only === true ? ['allow_managed_hooks_only in requirements.toml'] : []),
    ...(setting(config.requirements, 'features', 'hooks') === false ? ['features.hooks in requirements.toml'] : []),
  ];
  return names.map(name => ({ name: 'settings', error: new CodexrError('config', `${name} gets in the way`) }));
}

const failureIn = (outcomes: Outcome[]): Extract<Outcome, { error: unknown }> | undefined =>
  outcomes.find(outcome => 'error' in outcome);

function describe({ layers }: Config, path: Path): string {
  return `${path.join('.')} in ${layers.findLast(({ table }) => setting(table, ...path) !== undefined)!.source}`;
}

function pathsIn(table: Table): Path[] {
  return entriesOf(table).flatMap(([key, value]) =>
    isTable(value) ? pathsIn(value).map(path => [key, ...path]) : [[key]],
  );
}

function pick(table: Table, paths: Path[]): Table {
  const alone = (path: Path): Table =>
    path.reduceRight((inner, key) => ({ [key]: inner }), setting(table, ...path)) as Table;
  return paths.map(alone).reduce(merge, {});
}
