import { basename, dirname, resolve } from 'node:path';
import type { Engine } from '../../engine/engine.js';
import { toBytePath, toBytes, type BytePath } from '../../base/paths.js';
import { canonical, type Place } from '../../engine/api.js';
import type { Output } from './output.js';

export interface Context {
  engine: Engine;
  /** CODEX_HOME. */
  home: string;
  /** The working directory, as the engine takes it. */
  place: Place;
  out: Output;
  cwd: BytePath;
  /** What follows `--`. */
  paths: string[];
}

/** The last name is left as it is, so that a link means the link. */
export function selectedPaths({ paths }: Context): BytePath[] | undefined {
  if (paths.length === 0) return undefined;
  return paths
    .map(path => resolve(path))
    .map(path => `${canonical(toBytePath(dirname(path)))}/${toBytes(basename(path))}`.replace(/\/$/, ''));
}
