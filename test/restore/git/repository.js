import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parentOf, toBytePath, toBytes, toNative } from '../../../src/base/paths.js';
import { gitFoldersOf, planRepository } from '../../../src/restore/git/index.js';

const PRELUDE = 'set -e; commit() { echo "$2" > "$1"; git add "$1"; git commit -qm "$1 $2"; }\n';
const STATE = `
  git symbolic-ref -q HEAD || git rev-parse HEAD
  git for-each-ref refs/heads refs/tags refs/notes refs/stash
  git stash list --format='%H %gs'
  git ls-files --stage -t -v
  git config --local --list | sort
  git status | grep -Ei 'in progress|unmerged|you are currently|merging' || true`;
const hashOf = data => createHash('sha1').update(data).digest('hex');

export const HAS_REFTABLE = spawnSync('git', ['init', '-h'], { encoding: 'utf8' }).stdout.includes('--ref-format');

/** A real repository with two commits on main, and snapshots of the folder around it held in memory. */
export function makeRepository({ init = '', start = 'commit a 1; commit b 1' } = {}) {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'codexr-git-')));
  onTestFinished(() => fs.rmSync(top, { recursive: true, force: true }));
  const contents = new Map();
  const env = { PATH: process.env.PATH, HOME: top, GIT_CONFIG_NOSYSTEM: '1', GIT_EDITOR: 'true', LC_ALL: 'C' };
  fs.writeFileSync(
    join(top, '.gitconfig'),
    '[user]\nname=Test\nemail=test@example.com\n[init]\ndefaultBranch=main\n[protocol "file"]\nallow=always\n[core]\nfsync=none\n[maintenance]\nauto=false\n',
  );
  fs.mkdirSync(join(top, 'work'));
  const sh = (script, folder = 'work') =>
    execFileSync('sh', ['-c', PRELUDE + script], {
      cwd: join(top, folder),
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trimEnd();

  /** `unsaved` picks the paths that are recorded as unknown. A folder that it picks is not listed. */
  function snapshot(unsaved) {
    const entries = new Map();
    const names = new Map();
    function visit(native) {
      const path = toBytePath(native);
      const stat = fs.lstatSync(native);
      const mode = stat.mode & 0o777;
      if (unsaved?.test(path)) entries.set(path, { kind: 'unknown', reason: 'over-budget', stamp: `${stat.mtimeMs}` });
      else if (stat.isSymbolicLink()) entries.set(path, { kind: 'link', target: fs.readlinkSync(native) });
      else if (stat.isDirectory()) {
        const inside = fs.readdirSync(native).sort();
        names.set(path, inside.map(toBytes));
        entries.set(path, {
          kind: 'folder',
          mode,
          hash: hashOf(JSON.stringify(inside.map(name => [name, visit(join(native, name))]))),
        });
      } else {
        const bytes = fs.readFileSync(native);
        contents.set(hashOf(bytes), bytes);
        entries.set(path, { kind: 'file', mode, size: bytes.length, hash: hashOf(bytes) });
      }
      return entries.get(path);
    }
    visit(top);
    const entry = path =>
      entries.get(path) ??
      (path && entry(parentOf(path)).kind === 'unknown' ? entry(parentOf(path)) : { kind: 'absent' });
    return { entry, names: path => names.get(path) ?? [], read: path => contents.get(entry(path).hash) };
  }

  function apply({ edits }) {
    for (const { path, entry, bytes } of edits) {
      const native = toNative(path);
      if (entry?.kind === 'absent') {
        if (fs.statSync(native).isDirectory()) fs.rmdirSync(native);
        else fs.unlinkSync(native);
        continue;
      }
      fs.mkdirSync(dirname(native), { recursive: true });
      fs.rmSync(native, { force: true });
      fs.writeFileSync(native, bytes ?? contents.get(entry.hash), { mode: entry?.mode });
    }
  }

  function turn(script, { unsaved, folder } = {}) {
    const before = snapshot(unsaved);
    sh(script, folder);
    return { before, after: snapshot(unsaved) };
  }

  function plan(spans, { unsaved, folder = 'work', now = snapshot(unsaved) } = {}) {
    return planRepository(gitFoldersOf(toBytePath(join(top, folder)), now.read), spans, now);
  }

  /** Plans, applies, and gives the span that a redo takes back. */
  function restore(spans, options) {
    const before = snapshot();
    const planned = plan(spans, options);
    apply(planned);
    return { ...planned, span: { before, after: snapshot() } };
  }

  sh(`git init -q --template= ${init}; ${start}`);
  const state = folder => sh(STATE, folder);
  const fsck = folder => sh('git fsck --full --strict --no-dangling 2>&1 | grep -Ev "^(notice|hint)" || true', folder);
  return { top, sh, snapshot, turn, plan, restore, state, fsck };
}
