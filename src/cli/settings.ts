import { homedir } from 'node:os';
import { rootsOf, type Argument } from '../codex/arguments.js';
import { featureSetting, isTable, override, parseOverride, setting, type Config } from '../codex/config.js';
import { deniedByConfig } from '../codex/permissions.js';
import { CodexrError } from '../base/errors.js';
import type { EngineOptions } from '../engine/api.js';

const FEATURE = 'file_snapshots';
const MAX_UNTRACKED_MB = 2048;

export interface Settings {
  enabled: boolean;
  engine: EngineOptions;
}

export function readSettings(codexHome: string, config: Config, args: Argument[]): Settings {
  const table = setting(config.merged, FEATURE);
  if (table !== undefined && !isTable(table)) {
    throw new CodexrError('config', `${FEATURE} must be a table`, { hint: `The switch is features.${FEATURE}.` });
  }
  const trackHidden =
    asBoolean(`${FEATURE}.track_hidden_files`, setting(config.merged, FEATURE, 'track_hidden_files')) ?? true;
  const megabytes = asPositive(`${FEATURE}.max_untracked_mb`, table?.max_untracked_mb) ?? MAX_UNTRACKED_MB;
  return {
    enabled: asBoolean(`features.${FEATURE}`, featureSetting(config, args, FEATURE)) ?? true,
    engine: {
      codexHome,
      home: homedir(),
      trackHidden,
      limits: { bytes: Math.ceil(megabytes * 2 ** 20) },
      denied: deniedByConfig(config, rootsOf(args)),
      env: { ...process.env },
    },
  };
}

/** Codex takes an unknown feature on its command line for an error. */
export function withoutOwnFlags(args: Argument[]): Argument[] {
  return args.flatMap((argument): Argument[] => {
    const { flag, value = '' } = argument;
    if (flag === '--enable' || flag === '--disable') return value === FEATURE ? [] : [argument];
    if (flag !== '--config' || !value.includes(FEATURE)) return [argument];
    const { features, [FEATURE]: own } = parseOverride(value);
    if (own !== undefined) return [];
    if (!isTable(features) || !(FEATURE in features)) return [argument];
    const others = Object.entries(features).filter(([name]) => name !== FEATURE);
    const raw = override('features', Object.fromEntries(others));
    return others.length > 0 ? [{ flag, value: raw[1], raw }] : [];
  });
}

function asBoolean(key: string, value: unknown): boolean | undefined {
  if (value === undefined || value === '') return undefined;
  if (typeof value === 'boolean') return value;
  throw badValue(key, 'true or false', value);
}

function asPositive(key: string, value: unknown): number | undefined {
  if (value === undefined || value === '') return undefined;
  if ((typeof value === 'number' || typeof value === 'bigint') && value > 0 && value < Infinity) return Number(value);
  throw badValue(key, 'a positive number', value);
}

function badValue(key: string, expected: string, value: unknown): CodexrError {
  const scalar = typeof value === 'string' ? JSON.stringify(value) : String(value);
  const shown = typeof value === 'object' ? 'a table, list or date' : scalar;
  return new CodexrError('config', `${key} must be ${expected}, not ${shown}`, {
    hint: "Check config.toml, the project's .codex/config.toml and any -c flag.",
  });
}
