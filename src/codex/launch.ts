import { hasFlag, rawOf, rootsOf, valuesOf, type Argument } from './arguments.js';
import { entriesOf, isTable, override, parseOverride, setting, type Config } from './config.js';
import { compareVersions, type Codex } from './locate.js';
import { UNLOAD_AT_ONCE } from './threads.js';
import { titleItems } from './title.js';
import type { Settings } from './transcript.js';

/** One run of Codex, as the user asked for it, less codexr's own flags. */
export interface Launch {
  codex: Codex;
  home: string;
  args: Argument[];
  config: Config;
}

const MODEL_KEYS = ['model', 'model_reasoning_effort'];
// What a restart keeps. Any other flag chose the first thread, or its settings, which may have changed since.
const LASTING_FLAGS = [
  '--config',
  '--enable',
  '--disable',
  '--profile',
  '--oss',
  '--local-provider',
  '--search',
  '--no-alt-screen',
  '--strict-config',
  '--dangerously-bypass-hook-trust',
];

export const isRemote = ({ args }: Launch): boolean => hasFlag(args, '--remote', '--cloud');

/** The roots before a rollout says otherwise. */
export const launchRoots = ({ args }: Launch): string[] => rootsOf(args);

/** All `-c` go first: given on both sides of a subcommand, those after it would replace those before. */
export function commandLine(args: Argument[], ours: string[]): string[] {
  return [...rawOf(args.filter(isOverride)), ...ours, ...rawOf(args.filter(argument => !isOverride(argument)))];
}

export function tuiFlags(launch: Launch, args = launch.args): string[] {
  const title = override('tui.terminal_title', titleItems(launch.config).items);
  if (isRemote(launch)) return title;
  // The shared server would run the turns without our hooks. Any -c avoids it, and this flag avoids
  // the warning about that.
  return [...(hasFlag(args, '--no-daemon') ? [] : ['--no-daemon']), ...UNLOAD_AT_ONCE, ...title];
}

export function appServerFlags({ args }: Launch): string[] {
  return rawOf(args.filter(({ flag }) => flag === '--config' || flag === '--enable' || flag === '--disable'));
}

/** A model given at launch wins over a thread's own at every `/resume`, and takes the configured effort with it. */
export function wouldChangeModel(args: Argument[], config: Config, settings: Settings): boolean {
  const overrides = Object.assign({}, ...valuesOf(args, '--config').map(parseOverride)) as Record<string, unknown>;
  if (!hasFlag(args, '--model') && !MODEL_KEYS.some(key => key in overrides || key in config.profile)) return false;
  const model = valuesOf(args, '--model').at(-1) ?? overrides.model ?? setting(config.merged, 'model');
  const effort = overrides.model_reasoning_effort ?? setting(config.merged, 'model_reasoning_effort');
  return model !== settings.model || effort !== settings.reasoning_effort;
}

export function runsLocalServers({ merged }: Config): boolean {
  return entriesOf(merged.mcp_servers).some(
    ([, server]) => isTable(server) && server.command && server.enabled !== false,
  );
}

/** The arguments that start Codex anew on `thread`, with the model and the folders that it has now. */
export function restartArguments(
  { args, config, codex }: Launch,
  thread: string,
  settings: Settings,
  [cwd = '', ...others]: string[],
): string[] {
  const setsModel = (argument: Argument): boolean =>
    isOverride(argument) && MODEL_KEYS.some(key => key in parseOverride(argument.value ?? ''));
  const { model, reasoning_effort: effort } = settings;
  const profileSetsModel = MODEL_KEYS.some(key => key in config.profile);
  // A Codex that remembers a thread's added folders may refuse to be given them again.
  const keepsRoots = !codex.version || compareVersions(codex.version, '0.178.0') >= 0;
  return [
    ...rawOf(args.filter(argument => LASTING_FLAGS.includes(argument.flag ?? '') && !setsModel(argument))),
    ...(profileSetsModel && model ? override('model', model) : []),
    ...(profileSetsModel && effort ? override('model_reasoning_effort', effort) : []),
    `--cd=${cwd}`,
    ...(keepsRoots ? [] : others.map(root => `--add-dir=${root}`)),
    'resume',
    thread,
  ];
}

const isOverride = ({ flag, value }: Argument): boolean => flag === '--config' && value !== undefined;
