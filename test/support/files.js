import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

export function scratchFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'codexr-test-')));
  // Node's own rm gives up on trees deeper than a path can be.
  onTestFinished(() => execFileSync('sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', folder]));
  return folder;
}

/** Helpers for the files under one folder. */
export function filesIn(root) {
  const path = (...names) => join(root, ...names);
  return {
    root,
    path,
    write(files) {
      for (const [name, content] of Object.entries(files)) {
        fs.mkdirSync(dirname(path(name)), { recursive: true });
        fs.writeFileSync(path(name), content);
      }
    },
    read: name => (fs.existsSync(path(name)) ? fs.readFileSync(path(name), 'utf8') : undefined),
    sh: script =>
      execFileSync('sh', ['-ec', script], {
        cwd: root,
        env: { ...process.env, ...GIT_ENV },
        stdio: 'pipe',
        encoding: 'utf8',
      }),
    state: (name = '') => stateOf(path(name)),
  };
}

export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_AUTHOR_NAME: 'test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

/** Every name (as bytes), kind, mode and content below a folder. It shares no code with the scanner. */
export function stateOf(root) {
  const state = {};
  const visit = (folder, prefix) => {
    for (const name of fs.readdirSync(folder, 'buffer')) {
      const path = Buffer.concat([folder, Buffer.from('/'), name]);
      const key = prefix + name.toString('latin1');
      const stat = fs.lstatSync(path);
      const mode = (stat.mode & 0o7777).toString(8);
      if (stat.isSymbolicLink()) state[key] = `link ${fs.readlinkSync(path, 'latin1')}`;
      else if (stat.isFile())
        state[key] = `file ${mode} ${createHash('sha1').update(fs.readFileSync(path)).digest('hex')}`;
      else state[key] = `${stat.isDirectory() ? 'folder' : 'special'} ${mode}`;
      if (stat.isDirectory()) visit(path, `${key}/`);
    }
  };
  visit(Buffer.from(root), '');
  return state;
}

const NOBODY = 65534;

/** Permissions do not bind root, so as root this hands `folder` to another user and acts as that one. */
export async function asPlainUser(folder, task) {
  if (process.geteuid() !== 0) return task();
  execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, folder]);
  process.setegid(NOBODY);
  process.seteuid(NOBODY);
  try {
    return await task();
  } finally {
    process.seteuid(0);
    process.setegid(0);
  }
}
