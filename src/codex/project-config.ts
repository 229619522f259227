import fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { tolerate } from '../base/errors.js';

export interface ProjectRules {
  /** Names that make a folder a project's root. */
  markers: string[];
  /** `trust_level` by folder. */
  trust: [folder: string, level: unknown][];
}

/**
 * The `.codex/config.toml` files that Codex reads in `cwd`, from the project's root down. A folder is trusted by its
 * own entry, else by its project's, else by that of its repository's main work tree.
 */
export function projectConfigFiles(cwd: string, home: string, { markers, trust }: ProjectRules): string[] {
  if (trust.length === 0) return [];
  const folders = foldersUpFrom(cwd);
  const rootAt = folders.findIndex(folder => markers.some(marker => fs.existsSync(join(folder, marker))));
  const inProject = folders.slice(0, Math.max(0, rootAt) + 1).reverse();
  const levelOf = (folder: string | undefined): unknown => {
    const keys = folder === undefined ? [] : [realPath(folder), folder].map(foldCase);
    return keys.map(key => trust.find(([path]) => foldCase(path) === key)?.[1]).find(Boolean);
  };
  return inProject
    .filter(folder => fs.existsSync(configIn(folder)) && realPath(join(folder, '.codex')) !== realPath(home))
    .filter(folder => (levelOf(folder) ?? levelOf(inProject[0]) ?? levelOf(mainWorkTree(folders))) === 'trusted')
    .map(configIn);
}

const configIn = (folder: string): string => join(folder, '.codex', 'config.toml');
const realPath = (path: string): string => tolerate(['ENOENT'], () => fs.realpathSync.native(path)) ?? path;
const foldCase = (path: string): string => (process.platform === 'win32' ? path.toLowerCase() : path);

function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

function mainWorkTree(folders: string[]): string | undefined {
  const top = folders.find(folder => fs.existsSync(join(folder, '.git')));
  if (top === undefined || fs.statSync(join(top, '.git')).isDirectory()) return top;
  const common = /^gitdir:\s*(.*)[\\/]worktrees[\\/][^\\/]+$/.exec(fs.readFileSync(join(top, '.git'), 'utf8').trim());
  return common ? dirname(resolve(top, common[1]!)) : undefined;
}
