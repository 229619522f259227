import fs from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { setting, type Config } from './config.js';

const MAC_PROFILE = 'com.openai.codex.plist';

/** An administrator's settings silence codexr's hooks, or come from where only Codex can read them. */
export function hooksMayBeSilenced(home: string, { merged, requirements }: Config): boolean {
  const silences = [merged, requirements].some(
    table =>
      table.allow_managed_hooks_only === true ||
      ['hooks', 'codex_hooks'].some(name => setting(table, 'features', name) === false),
  );
  const profiles = process.platform === 'darwin' ? [MAC_PROFILE, join(userInfo().username, MAC_PROFILE)] : [];
  const unreadable = [
    join(home, 'cloud-config-bundle-cache.json'),
    ...profiles.map(name => join('/Library/Managed Preferences', name)),
  ];
  return silences || unreadable.some(path => fs.existsSync(path));
}
