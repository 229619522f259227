import fs from 'node:fs';
import { createRequire } from 'node:module';
import ignore from 'ignore';
import type Picomatch from 'picomatch';
import { CodexrError, MISSING, toCodexrError, tolerate } from '../base/errors.js';
import { isWithin, onDisk, parentOf, toBytePath, toNative, toText, type BytePath } from '../base/paths.js';
import { canonical } from './expand.js';
import { IGNORE_FILE, type Scope } from './scope.js';
import { fold, ignoresCase } from './spelling.js';
import { statOf } from './stat.js';

interface Layer {
  folder: BytePath;
  rules: ignore.Ignore;
}

/**
 * Files in gitignore syntax, each governing its own folder, deepest first. It reads each once: make a new one to see
 * edits.
 */
export class IgnoreRules {
  private readonly layers = new Map<BytePath, Layer[]>();

  constructor(
    private readonly names: string[],
    private readonly read: (path: BytePath) => string | undefined,
    private readonly isTop: (folder: BytePath) => boolean,
  ) {}

  ignores(path: BytePath, isFolder: boolean, parent = parentOf(path)): boolean {
    for (const { folder, rules } of this.layersOf(parent)) {
      const { ignored, unignored } = rules.test(
        toText(path.slice(folder.length + 1)).normalize() + (isFolder ? '/' : ''),
      );
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  private layersOf(folder: BytePath): Layer[] {
    let layers = this.layers.get(folder);
    if (!layers) {
      const inherited = folder === '' || this.isTop(folder) ? [] : this.layersOf(parentOf(folder));
      const files = this.names.map(name => `${folder}/${name}`);
      const texts = files.flatMap(file => this.read(file) ?? []);
      layers =
        texts.length === 0 ? inherited : [{ folder, rules: compile(texts, files.some(ignoresCase)) }, ...inherited];
      this.layers.set(folder, layers);
    }
    return layers;
  }
}

/** A root answers to no file above it, and neither does the repository around one. */
export function snapshotIgnoreRules({ roots, enclosing }: Pick<Scope, 'roots' | 'enclosing'>): IgnoreRules {
  const isTop = (folder: BytePath): boolean =>
    (roots.includes(folder) || enclosing.includes(folder)) && !roots.some(root => isWithin(parentOf(folder), root));
  return new IgnoreRules([IGNORE_FILE], readOrFail, isTop);
}

/** An unreadable `.gitignore` ignores nothing, which errs towards saving more. */
export function gitIgnoreRules(): IgnoreRules {
  const read = (path: BytePath): string | undefined => tolerate(['EACCES', 'EPERM', 'ELOOP'], () => readRules(path));
  return new IgnoreRules(['.git/info/exclude', '.gitignore'], read, folder => statOf(`${folder}/.git`) !== undefined);
}

/** Going on without the rules would save what the user asked never to save. */
function readOrFail(path: BytePath): string | undefined {
  try {
    return readRules(path);
  } catch (cause) {
    throw new CodexrError('config', `Cannot read ${toNative(path)}: ${toCodexrError(cause).message}`, {
      path: toNative(path),
      cause,
    });
  }
}

function readRules(path: BytePath): string | undefined {
  if (!statOf(path)) return undefined;
  return tolerate(MISSING, () =>
    fs.statSync(onDisk(path)).isFile() ? new TextDecoder().decode(fs.readFileSync(onDisk(path))) : undefined,
  );
}

/** An editor writes a rule in one Unicode form, and macOS may write the name in the other. */
function compile(texts: string[], ignorecase: boolean): ignore.Ignore {
  return ignore({ ignorecase, allowRelativePaths: true }).add(texts.join('\n').normalize());
}

/** Matches what Codex's permissions deny the agent: native paths and globs, each with all that lies below it. */
export function deniedMatcher(patterns: string[]): (path: BytePath) => boolean {
  if (patterns.length === 0) return () => false;
  const picomatch = createRequire(import.meta.url)('picomatch') as typeof Picomatch;
  const literals = patterns.flatMap(pattern => [toBytePath(pattern), canonical(toBytePath(pattern))]);
  const matcher = (spell: (path: BytePath) => BytePath): ((path: BytePath) => boolean) => {
    const denied = literals.map(spell);
    const globs = denied.filter(path => /[*?[{]/.test(path)).map(toText);
    const matches = picomatch([...globs, ...globs.map(glob => `${glob}/**`)], { dot: true, noextglob: true });
    return path => denied.some(folder => isWithin(spell(path), folder)) || matches(toText(spell(path)));
  };
  const [exactly, loosely] = [matcher(path => path), matcher(fold)];
  return path => exactly(path) || (loosely(path) && ignoresCase(path));
}
