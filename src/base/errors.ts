export type ErrorCode =
  | 'usage'
  | 'config'
  | 'codex-missing'
  | 'codex-unsupported'
  | 'codex-failed'
  | 'not-found'
  | 'store-newer'
  | 'store-damaged'
  | 'io';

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
  const hint = hasErrno(error, 'ENOSPC', 'EDQUOT') ? 'Free some disk space and try again.' : undefined;
  return new CodexrError('io', error instanceof Error ? error.message : String(error), { cause: error, hint });
}

export function explain(error: unknown): string {
  const { message, hint } = toCodexrError(error);
  return `${message.replace(/\.$/, '')}.${hint ? ` ${hint}` : ''}`;
}

export function hasErrno(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? '');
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
