export type ErrorCode =
  | 'usage'
  | 'config'
  | 'codex-missing'
  | 'codex-unsupported'
  | 'codex-failed'
  | 'not-found'
  | 'store-newer'
  | 'store-damaged'
  | 'busy'
  | 'cancelled'
  | 'io'
  /** A fault in codexr itself. */
  | 'internal';

export class CodexrError extends Error {
  readonly code: ErrorCode;
  readonly path: string | undefined;
  /** What the user can do next. */
  readonly hint: string | undefined;

  constructor(code: ErrorCode, message: string, details: { path?: string; hint?: string; cause?: unknown } = {}) {
    super(message, { cause: details.cause });
    this.name = 'CodexrError';
    this.code = code;
    this.path = details.path;
    this.hint = details.hint;
  }
}

export function toCodexrError(error: unknown): CodexrError {
  if (error instanceof CodexrError) return error;
  const message = error instanceof Error ? error.message : String(error);
  if ((error as NodeJS.ErrnoException | undefined)?.code === undefined)
    return new CodexrError('internal', message, { cause: error, hint: 'This is a fault in codexr; please report it.' });
  const hint = hasErrno(error, 'ENOSPC', 'EDQUOT') ? 'Free some disk space and try again.' : undefined;
  return new CodexrError('io', message, { cause: error, hint });
}

export function explain(error: unknown): string {
  const { message, hint } = toCodexrError(error);
  return `${message.replace(/\.$/, '')}.${hint ? ` ${hint}` : ''}`;
}

export function hasErrno(error: unknown, ...codes: string[]): boolean {
  if (codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? '')) return true;
  return error instanceof CodexrError && error.code === 'io' && hasErrno(error.cause, ...codes);
}

/** Gives undefined where `action` fails with one of the named errnos, and rethrows the rest. */
export function tolerate<T>(codes: string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (hasErrno(error, ...codes)) return undefined;
    throw error;
  }
}

export const MISSING: string[] = ['ENOENT', 'ENOTDIR'];
export const FULL: string[] = ['ENOSPC', 'EDQUOT', 'EFBIG'];
export const UNWRITABLE: string[] = [...FULL, 'EROFS', 'EACCES', 'EPERM'];

export const isCancelled = (error: unknown): boolean => error instanceof CodexrError && error.code === 'cancelled';
