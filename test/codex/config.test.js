import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, onTestFinished, test, vi } from 'vitest';
import { codexBin } from '../../scripts/offline/codex-home.ts';
import { readSettings } from '../../src/cli/settings.ts';
import { AppServer } from '../../src/codex/app-server.ts';
import { parseArguments } from '../../src/codex/arguments.ts';
import { loadConfig } from '../../src/codex/config.ts';
import { deniedBy } from '../../src/codex/permissions.ts';
import { filesIn, scratchFolder } from '../support/files.js';
import { createWorld, payloadsOf } from '../support/world.js';

function settingsIn(cwd, home, { flags = [], system = scratchFolder() } = {}) {
  const args = parseArguments([`--cd=${cwd}`, ...flags]);
  return readSettings(home, loadConfig(home, args, system), args);
}

test.each([
  ['the root of a trusted repository', 'repo', { repo: 'trusted' }, 'low'],
  ['a folder below it, which has the last word', 'repo/web/src', { repo: 'trusted' }, 'high'],
  ['an untrusted folder in it', 'repo/web', { repo: 'trusted', 'repo/web': 'untrusted' }, 'low'],
  ['a repository that only lies in a trusted folder', 'repo', { '': 'trusted' }, undefined],
  ['a linked work tree of a trusted repository', 'linked', { repo: 'trusted' }, 'medium'],
  ['a folder below a trusted one, with no repository', 'plain/below', { plain: 'trusted' }, undefined],
])("a project's config counts as it does for Codex, in %s", async (_, folder, trust, effort) => {
  const { world, files } = await createWorld();
  files.sh(
    'git init -q repo; cd repo; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; ' +
      'git worktree add -q ../linked; mkdir -p web/src ../plain/below',
  );
  for (const [project, level] of Object.entries({ repo: 'low', 'repo/web': 'high', linked: 'medium', plain: 'low' }))
    files.write({ [`${project}/.codex/config.toml`]: `model_reasoning_effort = "${level}"` });
  const levels = Object.entries(trust).map(([path, level]) => [join(world.workspace, path), { trust_level: level }]);
  world.configure({ projects: Object.fromEntries(levels) });
  const cwd = join(world.workspace, folder);
  const server = new AppServer({ program: codexBin, args: [], env: world.env }, []);
  const { config } = await server.call('config/read', { cwd }).finally(() => server.close());
  const { merged } = loadConfig(world.home, parseArguments([`--cd=${cwd}`]));
  expect([merged.model_reasoning_effort, config.model_reasoning_effort ?? undefined]).toEqual([effort, effort]);
});

test('each layer lies over the one before', () => {
  const [home, system, project] = [scratchFolder(), scratchFolder(), scratchFolder()];
  const flags = [];
  const megabytes = () => settingsIn(project, home, { flags, system }).engine.limits.bytes / 2 ** 20;
  const trusted = stringify({ projects: { [project]: { trust_level: 'trusted' } } });
  const write = (folder, name, value, rest = '') =>
    filesIn(folder).write({ [name]: `file_snapshots.max_untracked_mb = ${value}\n${rest}` });
  expect([megabytes(), settingsIn(project, home).engine.trackHidden]).toEqual([2048, true]);
  const steps = [
    () => write(system, 'config.toml', 1),
    () => write(home, 'config.toml', 2, trusted),
    () => (write(home, 'work.config.toml', 3), flags.push('-pwork')),
    () => write(project, '.codex/config.toml', 4),
    () => flags.push('-cfile_snapshots.max_untracked_mb=5'),
    () => write(system, 'managed_config.toml', 6),
  ];
  expect(steps.map(step => (step(), megabytes()))).toEqual([1, 2, 3, 4, 5, 6]);
});

test.each(['0', '-1', 'nan', 'inf', '"2 GB"', '[1]', 'true'])('max_untracked_mb = %s is refused', value => {
  const flags = [`-cfile_snapshots.max_untracked_mb=${value}`];
  expect(() => settingsIn(scratchFolder(), scratchFolder(), { flags })).toThrow(
    /max_untracked_mb must be a positive number/,
  );
});

test('a profile denies what Codex makes of it, through extends, tokens, globs and added roots', async () => {
  const { world, files } = await createWorld();
  const { HOME } = world.env;
  vi.stubEnv('HOME', HOME);
  onTestFinished(() => vi.unstubAllEnvs());
  filesIn(HOME).write({ secret: '', 'keys/a': '', 'extra/key.txt': '' });
  files.write({ 'key.txt': '', open: '' });
  const inRoots = { 'key.txt': 'deny', '*.env': 'deny', open: 'deny' };
  const permissions = {
    base: {
      extends: ':workspace',
      filesystem: { '~/secret': 'deny', [join(HOME, 'keys')]: { a: 'none' }, ':workspace_roots': inRoots },
    },
    own: {
      extends: 'base',
      workspace_roots: { [join(HOME, 'extra')]: true },
      filesystem: { ':workspace_roots': { open: 'read' } },
    },
  };
  world.configure({ sandbox_mode: undefined, default_permissions: 'own', permissions });
  await world.run(['exec', '--skip-git-repo-check', 'hello'], { program: codexBin });
  const profile = payloadsOf(world.rollouts()[0]).findLast(payload => payload.permission_profile).permission_profile;
  const expected = [
    ...['secret', 'keys/a', 'extra/key.txt', 'extra/*.env'].map(name => join(HOME, name)),
    ...['key.txt', '*.env'].map(name => join(world.workspace, name)),
  ].sort();
  expect(deniedBy(profile, [world.workspace]).sort()).toEqual(expected);
  expect(settingsIn(world.workspace, world.home).engine.denied.sort()).toEqual(expected);
});

test("an administrator's deny_read counts under any profile, and a root's name is no glob", () => {
  const [system, project] = [scratchFolder(), join(scratchFolder(), '[id]')];
  fs.writeFileSync(join(system, 'requirements.toml'), 'permissions.filesystem.deny_read = ["/vault", "**/*.pem"]');
  expect(settingsIn(project, scratchFolder(), { system }).engine.denied).toEqual([
    '/vault',
    join(dirname(project), '[[]id]/**/*.pem'),
  ]);
});

test('a root that is opened inside a denied folder is not denied with it', () => {
  const top = scratchFolder();
  filesIn(top).write({ private: '', 'code/other/a': '', 'code/project/a': '' });
  const entries = [
    { access: 'deny', path: { path: top } },
    { access: 'write', path: { value: { kind: 'project_roots' } } },
  ];
  expect(deniedBy({ file_system: { entries } }, [join(top, 'code/project')]).sort()).toEqual([
    join(top, 'code/other'),
    join(top, 'private'),
  ]);
});
