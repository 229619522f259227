import fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { CodexrError, toCodexrError } from '../base/errors.js';
import { hasFlag, rootsOf, valuesOf, type Argument } from './arguments.js';
import { projectConfigFiles } from './project-config.js';

export type Table = Record<string, unknown>;

export interface Config {
  /** The profile's file alone, which `codex app-server` cannot be told to read. */
  profile: Table;
  /** The `-c` overrides alone. */
  overrides: Table;
  /** In Codex's order, each over the one before. `source` is a file's path, or `-c`. */
  layers: { source: string; table: Table }[];
  merged: Table;
  /** What an administrator enforces. */
  requirements: Table;
}

export const codexHome = (): string => resolve(process.env.CODEX_HOME || join(homedir(), '.codex'));

const SYSTEM_FOLDER =
  process.platform === 'win32' ? join(process.env.ProgramData ?? 'C:\\ProgramData', 'OpenAI', 'Codex') : '/etc/codex';

/** Codex's layers, read as Codex reads them: asking it would put the start of an app-server before every launch. */
export function loadConfig(home: string, args: Argument[], systemFolder = SYSTEM_FOLDER): Config {
  const layerOf = (source: string): Config['layers'][number] => ({ source, table: readTable(source) });
  const mergeAll = (layers: Config['layers']): Table => layers.map(layer => layer.table).reduce(merge, {});
  const name = valuesOf(args, '--profile').at(-1);
  const profile = name ? [layerOf(join(home, `${name}.config.toml`))] : [];
  const user = hasFlag(args, '--ignore-user-config') ? [] : [layerOf(join(home, 'config.toml'))];
  const overrides = valuesOf(args, '--config').map(parseOverride).reduce(merge, {});
  const below = [layerOf(join(systemFolder, 'config.toml')), ...user, ...profile];
  const above = [
    { source: '-c', table: overrides },
    layerOf(join(process.platform === 'win32' ? home : systemFolder, 'managed_config.toml')),
  ];

  // A project has no say in whether it is trusted.
  const outside = mergeAll([...below, ...above]);
  const project = projectConfigFiles(rootsOf(args)[0]!, home, {
    markers: stringsOf(outside.project_root_markers) ?? ['.git'],
    trust: entriesOf(outside.projects).map(([folder]) => [folder, setting(outside, 'projects', folder, 'trust_level')]),
  });
  const layers = [...below, ...project.map(layerOf), ...above];
  const requirements = readTable(join(systemFolder, 'requirements.toml'));
  return { profile: mergeAll(profile), overrides, layers, merged: mergeAll(layers), requirements };
}

export function setting(table: Table, ...keys: string[]): unknown {
  return keys.reduce<unknown>((value, key) => (isTable(value) ? value[key] : undefined), table);
}

/** The last `--enable` or `--disable` of a feature, or else its setting. */
export function featureSetting(config: Config, args: Argument[], name: string): unknown {
  const flag = args.findLast(
    ({ flag, value }) => value === name && (flag === '--enable' || flag === '--disable'),
  )?.flag;
  return flag ? flag === '--enable' : setting(config.merged, 'features', name);
}

/** As Codex reads `-c a.b=value`: the value is TOML, or else a string. */
export function parseOverride(override: string): Table {
  const [key = '', ...rest] = override.split('=');
  const text = rest.join('=').trim();
  let value: unknown = text.replace(/^["']+|["']+$/g, '');
  try {
    value = parseToml(`value = ${text}`).value;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
  }
  return key
    .trim()
    .split('.')
    .reduceRight((inner, name) => ({ [name]: inner }), value) as Table;
}

/** The one way by which codexr's settings reach Codex. */
export const override = (key: string, value: unknown): string[] => ['-c', `${key}=${inlineToml(value)}`];

function inlineToml(value: unknown): string {
  // JSON's escapes are TOML's, but for DEL.
  if (typeof value === 'string') return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(',')}]`;
  if (!isTable(value)) return String(value);
  return `{${Object.entries(value)
    .map(([key, inner]) => `${inlineToml(key)}=${inlineToml(inner)}`)
    .join(',')}}`;
}

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

export const entriesOf = (value: unknown): [string, unknown][] => (isTable(value) ? Object.entries(value) : []);
export const stringsOf = (value: unknown): string[] | undefined =>
  Array.isArray(value) ? value.map(String) : undefined;

export function merge(under: Table, over: Table): Table {
  const merged = Object.entries(over).map(
    ([key, value]) => [key, isTable(value) && isTable(under[key]) ? merge(under[key], value) : value] as const,
  );
  return { ...under, ...Object.fromEntries(merged) };
}

const parseToml = (text: string): Table => parse(text, { integersAsBigInt: 'asNeeded' });

function readTable(path: string): Table {
  try {
    const bytes = fs.statSync(path, { throwIfNoEntry: false }) && fs.readFileSync(path);
    return bytes ? parseToml(new TextDecoder('utf-8', { fatal: true }).decode(bytes)) : {};
  } catch (cause) {
    const problem = toCodexrError(cause).message.split('\n')[0]!;
    const where = cause instanceof TomlError ? `${path}, line ${cause.line}` : path;
    throw new CodexrError('config', `Cannot read ${where}: ${problem}`, {
      path,
      cause,
      hint: 'Fix the file and try again.',
    });
  }
}
