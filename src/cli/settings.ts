import { homedir } from 'node:os';
import type { Argument } from '../codex/arguments.js';
import { featureSetting, isTable, override, parseOverride, setting, type Config } from '../codex/config.js';
import { CodexrError } from '../base/errors.js';
import type { EngineOptions } from '../engine/engine.js';

const FEATURE = 'file_snapshots';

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
    asBoolean(`${FEATURE}.track_hidden_files`, setting(config.merged, FEATURE, 'track_hidden_files')) ?? false;
  return {
    enabled: asBoolean(`features.${FEATURE}`, featureSetting(config, args, FEATURE)) ?? true,
    engine: { codexHome, home: homedir(), trackHidden, env: { ...process.env } },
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
  const shown =
    typeof value === 'string' ? JSON.stringify(value) : `a ${typeof value === 'object' ? 'table or list' : 'number'}`;
  throw new CodexrError('config', `${key} must be true or false, not ${shown}`, {
    hint: 'Check config.toml and any -c flag.',
  });
}
