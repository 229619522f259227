import fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { CodexrError, toCodexrError, tolerate } from '../base/errors.js';
import { hasFlag, valuesOf, type Argument } from './arguments.js';

export type Table = Record<string, unknown>;

export interface Config {
  /** The profile's file alone, which `codex app-server` cannot be told to read. */
  profile: Table;
  /** The `-c` overrides alone. */
  overrides: Table;
  /** config.toml, the profile and the overrides, each over the one before. */
  merged: Table;
}

export const codexHome = (): string => resolve(process.env.CODEX_HOME || join(homedir(), '.codex'));

export function loadConfig(home: string, args: Argument[]): Config {
  const base = hasFlag(args, '--ignore-user-config') ? {} : readTable(join(home, 'config.toml'));
  const name = valuesOf(args, '--profile').at(-1);
  const profile = name ? readTable(join(home, `${name}.config.toml`)) : {};
  const overrides = valuesOf(args, '--config').map(parseOverride).reduce(merge, {});
  return { profile, overrides, merged: [base, profile, overrides].reduce(merge) };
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

function merge(under: Table, over: Table): Table {
  const merged = Object.entries(over).map(
    ([key, value]) => [key, isTable(value) && isTable(under[key]) ? merge(under[key], value) : value] as const,
  );
  return { ...under, ...Object.fromEntries(merged) };
}

const parseToml = (text: string): Table => parse(text, { integersAsBigInt: 'asNeeded' });

function readTable(path: string): Table {
  try {
    const bytes = tolerate(['ENOENT'], () => fs.readFileSync(path));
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
