import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';

const IDENTITY = ['-c', 'user.name=bench', '-c', 'user.email=bench@example.com', '-c', 'gc.auto=0'];

export const git = (cwd: string, args: string[], env: NodeJS.ProcessEnv = {}): string =>
  execFileSync('git', [...IDENTITY, ...args], {
    cwd,
    env: { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null', ...env },
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  }).trim();

/** Node's recursive listing follows links to folders. */
export function filesUnder(root: string): string[] {
  const listing = execFileSync('find', [root, '-type', 'f', '-print0'], { encoding: 'utf8', maxBuffer: 1 << 28 });
  return listing.split('\0').slice(0, -1).sort();
}

/** Seeded, so that every run edits the same files. */
export function random(seed: number): () => number {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

export function generateTree(root: string, files: number): void {
  const next = random(1);
  const words = Array.from({ length: 3000 }, () =>
    next()
      .toString(36)
      .slice(2, 4 + next() * 8),
  );
  const line = (): string =>
    Array.from({ length: 2 + next() * 8 }, () => words[Math.floor(next() ** 3 * words.length)]).join(' ');
  for (let i = 0; i < files; i++) {
    const path = join(root, `area${i % 12}`, `part${i % 480}`, `file${i}.txt`);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, `${Array.from({ length: 10 + next() ** 3 * 1000 }, line).join('\n')}\n`);
  }
}

/** A working copy that the benchmark may edit. */
export class Tree {
  readonly files: string[];
  readonly bytes: number;
  /** Those that every contender saves. */
  private readonly editable: string[];
  private readonly next = random(2);

  constructor(
    readonly root: string,
    readonly withGit: boolean,
  ) {
    fs.rmSync(join(root, '.git'), { recursive: true, force: true });
    this.files = filesUnder(root);
    this.bytes = this.files.reduce((sum, path) => sum + fs.statSync(path).size, 0);
    git(root, ['init', '-q']);
    const seenByGit = git(root, ['ls-files', '-z', '--others', '--exclude-standard']).split('\0');
    const isPlain = (name: string): boolean =>
      !/(^|\/)(\.|node_modules\/|__pycache__\/)/.test(name) &&
      fs.lstatSync(join(root, name)).isFile() &&
      fs.statSync(join(root, name)).size < 1 << 20;
    this.editable = seenByGit.filter(name => name && isPlain(name)).map(name => join(root, name));
    if (this.editable.length < 1000)
      throw new Error(
        `${root} has ${this.editable.length} files that git does not ignore, and the benchmark edits 1,000.`,
      );
    if (withGit)
      for (const args of [
        ['add', '-A'],
        ['commit', '-qm', 'base'],
        ['repack', '-adq', '--window=0'],
      ])
        git(root, args);
    else fs.rmSync(join(root, '.git'), { recursive: true });
  }

  /** Codex runs `git status` at each prompt. After other parts' restores, that would read thousands of files. */
  refreshIndex(): void {
    if (this.withGit) git(this.root, ['commit', '-aqm', 'so far', '--allow-empty']);
  }

  /** Writes the names of all files to a file in `folder`, and gives its path. */
  listIn(folder: string): string {
    fs.writeFileSync(join(folder, 'paths'), this.files.join('\0'));
    return join(folder, 'paths');
  }

  pick(count: number): string[] {
    const picked = new Set<string>();
    while (picked.size < count) picked.add(this.editable[Math.floor(this.next() * this.editable.length)]!);
    return [...picked];
  }

  edit(paths: string[]): void {
    for (const path of paths) fs.appendFileSync(path, `edited ${this.next()}\n`);
  }

  /** Every byte of the given files, and the name and size of all. */
  fingerprint(read: string[]): string {
    const hash = createHash('sha1');
    for (const path of read) hash.update(fs.readFileSync(path));
    return hash
      .update(
        execFileSync('find', ['.', '-name', '.git', '-prune', '-o', '-type', 'f', '-printf', '%p %s\n'], {
          cwd: this.root,
          maxBuffer: 1 << 28,
        })
          .toString()
          .split('\n')
          .sort()
          .join(),
      )
      .digest('hex');
  }
}
