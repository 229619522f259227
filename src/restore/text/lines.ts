/** Past this a file is neither compared nor merged by line. */
export const LARGEST_TEXT_BYTES = 8 * 1024 * 1024;

export const NEWLINE = 0x0a;

/** Any encoding will do, since lines are compared as bytes. As in git, a zero byte means binary. */
export const isText = (bytes: Buffer): boolean => bytes.length <= LARGEST_TEXT_BYTES && !bytes.includes(0);

/** Lines as offsets, since a string for each of millions would take many times the size of the file. */
export interface Lines {
  bytes: Buffer;
  count: number;
  /** Where each line starts, and then where the last one ends. A line includes its line end. */
  starts: Uint32Array;
}

export function indexLines(bytes: Buffer): Lines {
  let count = 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === NEWLINE || at === bytes.length - 1) count++;
  const starts = new Uint32Array(count + 1);
  for (let at = 0, line = 1; at < bytes.length; at++) if (bytes[at] === NEWLINE) starts[line++] = at + 1;
  starts[count] = bytes.length;
  return { bytes, count, starts };
}

export const sliceLines = ({ bytes, starts }: Lines, from: number, to: number): Buffer =>
  bytes.subarray(starts[from], starts[to]);

/** One character a byte, with its line end. */
export const lineAt = ({ bytes, starts }: Lines, line: number): string =>
  bytes.toString('latin1', starts[line], starts[line + 1]);

export function isSameLine(a: Lines, aLine: number, b: Lines, bLine: number): boolean {
  const aStart = a.starts[aLine]!;
  const bStart = b.starts[bLine]!;
  const length = a.starts[aLine + 1]! - aStart;
  if (length !== b.starts[bLine + 1]! - bStart) return false;
  for (let i = 0; i < length; i++) if (a.bytes[aStart + i] !== b.bytes[bStart + i]) return false;
  return true;
}

export const lacksFinalNewline = (bytes: Buffer): boolean => bytes.length > 0 && bytes.at(-1) !== NEWLINE;
