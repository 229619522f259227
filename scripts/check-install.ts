// Installs codexr in each way that users do, with no compiler and no codex on PATH, and runs a real rewind from each.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { threadOfPath } from '../src/codex/rollout-files.js';
import { codexBin, projectRoot } from './offline/codex-home.js';
import { World } from './offline/world.js';

const HIDDEN_PROGRAMS = /^(codex.*|cc|c\+\+|.*gcc.*|.*g\+\+.*|clang.*|g?make|node-gyp|python.*)$/;
const SHIPPED =
  /^((bin|dist)\/[\w-]+\.c?js|dist\/bundle\.js\.[a-z]+\.v[\d.]+-\w+|(bin\/)?package\.json|README\.md|LICENSE|NOTICE|node_modules\/ignore\/.*)$/;
const NOBODY = 65534;
const uid = process.getuid?.() === 0 ? NOBODY : undefined;

// Other users can reach it, and unlike /tmp Codex accepts it for its home.
const scratch = fs.realpathSync(fs.mkdtempSync('/var/tmp/install-'));
fs.chmodSync(scratch, 0o755);
const PATH = barePath(join(scratch, 'path'));

function barePath(folder: string): string {
  fs.mkdirSync(folder);
  const sources = [
    dirname(process.execPath),
    ...process.env
      .PATH!.split(delimiter)
      .filter(source => /^\/(usr\/(local\/)?)?bin$/.test(source) && fs.existsSync(source)),
  ];
  for (const source of sources) {
    for (const name of fs.readdirSync(source)) {
      if (!HIDDEN_PROGRAMS.test(name) && !fs.lstatSync(join(folder, name), { throwIfNoEntry: false }))
        fs.symlinkSync(join(source, name), join(folder, name));
    }
  }
  return folder;
}

function npm(args: string[], cwd = scratch): string {
  const outside = Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_|global_)?prefix)/.test(name),
  );
  return execFileSync('npm', args, {
    cwd,
    env: { ...Object.fromEntries(outside), PATH },
    encoding: 'utf8',
    stdio: 'pipe',
  });
}

function pack(): string {
  const [{ filename, files }] = JSON.parse(npm(['pack', '--json', '--pack-destination', scratch], projectRoot)) as [
    { filename: string; files: { path: string }[] },
  ];
  const strays = files.map(file => file.path).filter(path => !SHIPPED.test(path));
  assert.deepEqual(strays, [], 'The tarball holds only what runs.');
  return join(scratch, filename);
}

async function check(name: string, source: string[]): Promise<void> {
  const prefix = join(scratch, `${name} it's "odd" 漢字 ${'long'.repeat(30)}`);
  npm(['install', '--global', '--prefix', prefix, ...source]);
  const world = await World.create({ home: fs.mkdtempSync(join(scratch, 'home-')) });
  try {
    const file = join(world.workspace, '.env');
    fs.writeFileSync(file, 'precious');
    if (uid) execFileSync('chown', ['-R', `${uid}:${uid}`, world.home, dirname(world.workspace)]);
    const tui = await world.launch([], {
      program: join(prefix, 'bin/codexr'),
      uid,
      env: { PATH, CODEXR_CODEX_BIN: '', SHELL: '/bin/sh' },
    });
    await world.turn(tui, 'an earlier prompt');
    await world.turn(tui, 'run rm .env');
    assert(!fs.existsSync(file));
    await tui.enter('/rewind 1');
    await tui.see('Rewound 1 prompt: 1 file restored');
    assert.deepEqual([fs.readFileSync(file, 'utf8'), tui.draft], ['precious', 'run rm .env']);
    await tui.close();
    await checkUninstall(world, prefix);
    console.log(`ok: ${name}${uid ? ', run as a user who is not root' : ''}`);
  } finally {
    await world.close();
  }
}

async function checkUninstall(world: World, prefix: string): Promise<void> {
  npm(['uninstall', '--global', '--prefix', prefix, 'codexr']);
  fs.rmSync(join(world.home, 'file_snapshots'), { recursive: true });
  const left = execFileSync(
    'find',
    [
      prefix,
      world.home,
      dirname(world.workspace),
      '-mindepth',
      '1',
      '(',
      '-iname',
      '*codexr*',
      '-o',
      '-name',
      'file_snapshots',
      ')',
    ],
    { encoding: 'utf8' },
  );
  assert.equal(left, '', 'Nothing of codexr is left.');
  for (const rollout of [...world.rollouts(), ...world.rollouts('archived_sessions')]) {
    const thread = threadOfPath(rollout)!;
    if (rollout.includes('archived_sessions')) await world.run(['unarchive', thread], { program: codexBin });
    const { code, stderr } = await world.run(['exec', '--skip-git-repo-check', 'resume', thread, 'still there?'], {
      program: codexBin,
    });
    assert.equal(code, 0, stderr);
    assert.match(JSON.stringify(world.model.requests.at(-1)), /an earlier prompt.*still there\?/);
  }
}

try {
  const tarball = pack();
  await check('tarball', [tarball]);
  await check('tarball without scripts', ['--ignore-scripts', tarball]);
  await check('git URL', [`git+${pathToFileURL(projectRoot).href.replace(/\/$/, '')}`]);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
