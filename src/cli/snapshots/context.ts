import { basename, dirname, resolve } from 'node:path';
import type { Service } from '../../session/service.js';
import { isWithin, toBytePath, toBytes, type BytePath } from '../../base/paths.js';
import { canonical } from '../../scan/expand.js';
import type { Output } from './output.js';

export interface Context {
  engine: Service;
  out: Output;
  cwd: BytePath;
  /** What follows `--`. */
  paths: string[];
}

/** Those taken for this folder or, if there are none, for the nearest folder above it that has any. */
export function takenHere<T extends { roots: BytePath[] }>(
  records: T[],
  cwd: BytePath,
  among: { roots: BytePath[] }[] = records,
): T[] {
  const enclosing = among.flatMap(record => record.roots).filter(root => isWithin(cwd, root));
  const nearest = enclosing.reduce((a, b) => (b.length > a.length ? b : a), '');
  return records.filter(record => record.roots.includes(nearest));
}

/** The last name is left as it is, so that a link means the link. */
export function selectedPaths({ paths }: Context): BytePath[] | undefined {
  if (paths.length === 0) return undefined;
  return paths
    .map(path => resolve(path))
    .map(path => `${canonical(toBytePath(dirname(path)))}/${toBytes(basename(path))}`.replace(/\/$/, ''));
}
