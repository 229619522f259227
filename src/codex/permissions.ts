import fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { isAbsolute, join, parse, relative, resolve, sep } from 'node:path';
import { MISSING, tolerate } from '../base/errors.js';
import { entriesOf, isTable, merge, setting, stringsOf, type Config, type Table } from './config.js';

/** The part of a rollout's `permission_profile` that says what may be read. */
export interface ReadRules {
  file_system?: {
    entries?: {
      access: string;
      path: { path?: string; pattern?: string; value?: { kind: string; subpath?: string | null } };
    }[];
  };
}

interface Rule {
  /** An absolute path or glob. */
  target: string;
  access: unknown;
}

const DENIALS: unknown[] = ['deny', 'none'];
const GLOB = /[*?[\]{}]/;

/** The absolute paths and globs that a thread's permissions forbid the agent to read. */
export function deniedBy(profile: ReadRules | undefined, roots: string[]): string[] {
  const rules = (profile?.file_system?.entries ?? []).flatMap(({ access, path: { path, pattern, value } }) => {
    const targets = value ? targetsOf(`:${value.kind}`, value.subpath ?? '.', roots) : [];
    const written = path ?? pattern;
    if (written !== undefined) targets.push(...targetsOf(written, '.', roots));
    return targets.map(target => ({ target, access }));
  });
  return denials(rules, roots);
}

/**
 * The same for the configured profile and the administrator's `deny_read`. They count even where a flag lifts the
 * sandbox for one run, since the store outlasts that run.
 */
export function deniedByConfig({ merged, requirements }: Config, launchRoots: string[]): string[] {
  const settings = merge(merged, requirements);
  const profile = resolveProfile(settings, settings.default_permissions);
  const added = entriesOf(profile.workspace_roots).filter(([, enabled]) => enabled === true);
  const roots = [...launchRoots, ...added.flatMap(([root]) => targetsOf(root, '.', launchRoots.slice(0, 1)))];
  const rules = entriesOf(profile.filesystem).flatMap(([base, rule]) =>
    entriesOf(typeof rule === 'string' ? { '.': rule } : rule).flatMap(([subpath, access]) =>
      targetsOf(base, subpath, roots).map(target => ({ target, access })),
    ),
  );
  const managed = stringsOf(setting(requirements, 'permissions', 'filesystem', 'deny_read')) ?? [];
  return [...new Set([...denials(rules, roots), ...managed.flatMap(path => targetsOf(path, '.', roots))])];
}

/** Built-in profiles deny nothing. Codex itself reports an unknown name, or a cycle. */
function resolveProfile(settings: Table, name: unknown, seen: string[] = []): Table {
  if (typeof name !== 'string' || seen.includes(name)) return {};
  const profile = setting(settings, 'permissions', name);
  return isTable(profile) ? merge(resolveProfile(settings, profile.extends, [...seen, name]), profile) : {};
}

function targetsOf(base: string, subpath: string, roots: string[]): string[] {
  if (base.startsWith(':')) return foldersOf(base, roots).map(folder => under(folder, subpath));
  const path = join(base, subpath);
  if (/^~([\\/]|$)/.test(base)) return [under(homedir(), `.${path.slice(1)}`)];
  return isAbsolute(path) ? [resolve(path)] : roots.map(root => under(root, path));
}

function foldersOf(token: string, roots: string[]): string[] {
  if (token === ':workspace_roots' || token === ':project_roots') return roots;
  if (token === ':root') return [parse(roots[0] ?? resolve()).root];
  if (token === ':tmpdir') return [tmpdir()];
  return token === ':slash_tmp' && process.platform !== 'win32' ? ['/tmp'] : [];
}

/** Before a glob, a folder's own name must not be taken for one. */
function under(folder: string, subpath: string): string {
  return resolve(GLOB.test(subpath) ? folder.replace(/[*?[{}()]/g, '[$&]') : folder, subpath);
}

/** A narrower rule can open a root inside a denied folder. Then all that lies beside the way to it is denied. */
function denials(rules: Rule[], roots: string[]): string[] {
  const readable = rules.filter(({ access }) => !DENIALS.includes(access)).map(({ target }) => target);
  const denied = rules.filter(({ access }) => DENIALS.includes(access)).map(({ target }) => target);
  const targets = denied.flatMap(target => {
    const opened = readable.filter(path => path !== target && contains(target, path));
    return opened.some(path => roots.some(root => contains(path, root))) ? allBut(target, opened) : [target];
  });
  return [...new Set(targets)];
}

function allBut(path: string, opened: string[]): string[] {
  if (opened.includes(path)) return [];
  if (!opened.some(open => contains(path, open))) return [path];
  const names = tolerate([...MISSING, 'EACCES', 'EPERM'], () => fs.readdirSync(path)) ?? [];
  return names.flatMap(name => allBut(join(path, name), opened));
}

function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}
