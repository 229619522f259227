import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { disk } from '../../src/base/disk.ts';

/** Calls `before` ahead of every write, and `after` behind each that succeeds. Gives a function that ends this. */
export function interceptWrites(before, after = () => {}) {
  const real = { ...disk };
  for (const [name, write] of Object.entries(real)) {
    const intercepted = (...args) => {
      before(name, args, real);
      const result = write(...args);
      after(name, args);
      return result;
    };
    disk[name] = name === 'sync' || name === 'syncVolume' ? async (...args) => intercepted(...args) : intercepted;
  }
  return () => Object.assign(disk, real);
}

export const errno = code => Object.assign(new Error(`${code}: injected`), { code });

/** A write that is cut off leaves half of its bytes. */
export function tear(name, [fd, bytes, position], real) {
  if (name === 'write') real.write(fd, bytes.subarray(0, bytes.length >> 1), position);
}

/** What would be on the disk after a power cut: each file and folder as it was when last synced. */
export class DurableImage {
  #nodes = new Map();
  #moves = [];

  constructor(root) {
    this.root = root;
    this.#walk(root, path => this.#persist(path));
    this.top = this.#nodeAt(root);
  }

  wrote(name, args) {
    // An inode number may be used again, by a file that shares nothing with the old one.
    if (name === 'create' || name === 'mkdir' || name === 'symlink') this.#nodes.delete(fs.lstatSync(args.at(-1)).ino);
    // A file system makes both ends of a move durable together. A staged file is not given that benefit.
    if (name === 'rename' && dirname(`${args[0]}`) !== dirname(`${args[1]}`) && !`${args[0]}`.includes('/.codexr-')) {
      const [from, to] = args.map(String).map(path => ({ folder: this.#nodeAt(dirname(path)), name: basename(path) }));
      this.#moves.push({ from, to, node: this.#nodeAt(`${args[1]}`) });
    }
    if (name === 'syncVolume') this.#walk(this.root, path => this.#persist(path));
    if (name !== 'sync' && name !== 'syncData') return;
    const { ino } = fs.fstatSync(args[0]);
    this.#walk(this.root, path => fs.lstatSync(path).ino === ino && this.#persist(path));
  }

  /** As if folders reached the disk at once, and only the contents of files lagged. */
  persistNames() {
    this.#walk(this.root, path => fs.lstatSync(path).isDirectory() && this.#persist(path));
  }

  cutPower() {
    const write = (path, node) => {
      if (node.target !== undefined) return fs.symlinkSync(node.target, path);
      if (node.entries) fs.mkdirSync(path);
      else fs.writeFileSync(path, node.bytes);
      for (const [name, child] of node.entries ?? []) write(join(path, name), child);
      fs.chmodSync(path, node.mode);
    };
    fs.rmSync(this.root, { recursive: true });
    write(this.root, this.top);
  }

  #nodeAt(path) {
    const stat = fs.lstatSync(path);
    const fresh = stat.isSymbolicLink()
      ? { target: fs.readlinkSync(path) }
      : stat.isDirectory()
        ? { entries: [], mode: 0o700 }
        : { bytes: '', mode: 0o600 };
    if (!this.#nodes.has(stat.ino)) this.#nodes.set(stat.ino, fresh);
    return this.#nodes.get(stat.ino);
  }

  #persist(path) {
    const node = this.#nodeAt(path);
    node.mode = fs.lstatSync(path).mode & 0o7777;
    const settled = this.#moves.filter(({ from, to }) => from.folder === node || to.folder === node);
    this.#moves = this.#moves.filter(move => !settled.includes(move));
    for (const { from, to, node: moved } of settled) {
      for (const { folder, name } of [from, to]) folder.entries = folder.entries.filter(([other]) => other !== name);
      to.folder.entries.push([to.name, moved]);
    }
    if (node.entries) node.entries = fs.readdirSync(path).map(name => [name, this.#nodeAt(join(path, name))]);
    else if (node.target === undefined) node.bytes = fs.readFileSync(path);
  }

  #walk(path, visit) {
    visit(path);
    if (fs.lstatSync(path).isDirectory()) for (const name of fs.readdirSync(path)) this.#walk(join(path, name), visit);
  }
}
