import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/codex/config.ts';
import { hooksMayBeSilenced } from '../../src/codex/managed-hooks.ts';

test.each([
  ['requirements.toml', 'allow_managed_hooks_only = true', true],
  ['requirements.toml', 'allow_managed_hooks_only = false', false],
  ['requirements.toml', '[features]\nhooks = false', true],
  ['managed_config.toml', '[features]\nhooks = false', true],
  ['cloud-config-bundle-cache.json', '{}', true],
  ['config.toml', 'model = "any"', false],
])('%s with %j', (name, text, expected) => {
  const folder = fs.mkdtempSync(join(tmpdir(), 'managed-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(join(folder, name), text);
  expect(hooksMayBeSilenced(folder, loadConfig(folder, [], folder))).toBe(expected);
});
