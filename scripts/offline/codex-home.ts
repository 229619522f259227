import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'smol-toml';

export const projectRoot: string = fileURLToPath(new URL('../..', import.meta.url));
export const codexrBin: string = join(projectRoot, 'bin/codexr.js');
export const codexBin: string =
  process.env.CODEXR_CODEX_BIN ?? join(projectRoot, 'node_modules/@openai/codex/bin/codex.js');

/** Codex cannot create its helper binaries under the system temp folder, so scratch homes live in the checkout. */
export function makeScratch(label: string): string {
  const parent = join(projectRoot, '.scratch');
  mkdirSync(parent, { recursive: true });
  return realpathSync(mkdtempSync(join(parent, `${label}-`)));
}

let models: string[] | undefined;

/** Newest first. Any but the first opens an upgrade dialog at launch. */
export function modelSlugs(home: string): string[] {
  if (!models) {
    const env = { ...process.env, CODEX_HOME: home };
    const listing = execFileSync(codexBin, ['debug', 'models'], { env, maxBuffer: 1 << 26, stdio: 'pipe' });
    models = (JSON.parse(listing.toString()) as { models: { slug: string }[] }).models.map(model => model.slug);
  }
  return models;
}

/** Writes a config.toml under which Codex needs no account and no network. */
export function writeOfflineHome(
  home: string,
  modelUrl: string,
  trusted: string[],
  extra: { features?: object } & Record<string, unknown> = {},
): void {
  mkdirSync(home, { recursive: true });
  const config = {
    model: modelSlugs(home)[0],
    model_provider: 'scripted',
    approval_policy: 'never',
    sandbox_mode: 'danger-full-access',
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    model_providers: { scripted: { name: 'scripted', base_url: modelUrl, wire_api: 'responses' } },
    projects: Object.fromEntries(trusted.map(path => [path, { trust_level: 'trusted' }])),
    ...extra,
    features: { plugins: false, apps: false, daemon_auto_start: false, ...extra.features },
  };
  writeFileSync(join(home, 'config.toml'), stringify(config));
}
