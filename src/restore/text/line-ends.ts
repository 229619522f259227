import { NEWLINE } from './lines.js';

const RETURN = 0x0d;

export type LineEnd = '\n' | '\r\n';

/** The one that most lines have. */
export function usualLineEnd(bytes: Buffer): LineEnd {
  let lead = 0;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === NEWLINE) lead += bytes[at - 1] === RETURN ? 1 : -1;
  return lead > 0 ? '\r\n' : '\n';
}

export function withLineEnds(bytes: Buffer, lineEnd: LineEnd): Buffer {
  const converted = Buffer.alloc(bytes.length * lineEnd.length);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] === RETURN && bytes[at + 1] === NEWLINE) continue;
    if (bytes[at] === NEWLINE && lineEnd === '\r\n') converted[length++] = RETURN;
    converted[length++] = bytes[at]!;
  }
  return converted.subarray(0, length);
}
