// Where a file is cut decides its address, so all of this is part of the format.
export const SHORTEST_CHUNK = 32 * 1024;
export const LONGEST_CHUNK = 128 * 1024;
// One position in 16,384 qualifies. The high bits are the ones that depend on all of the last 32 bytes.
const CUT_SHIFT = 18;
const WINDOW = 32;

const GEAR = new Int32Array(256);
for (let byte = 0, state = 1; byte < GEAR.length; byte++) {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  GEAR[byte] = state;
}

/** The length of the first chunk. `bytes` holds a longest chunk, or all that is left of the file. */
export function chunkLength(bytes: Uint8Array): number {
  const end = Math.min(bytes.length, LONGEST_CHUNK);
  if (end <= SHORTEST_CHUNK) return end;
  let hash = 0;
  for (let at = SHORTEST_CHUNK - WINDOW; at < SHORTEST_CHUNK; at++) hash = ((hash << 1) + GEAR[bytes[at]!]!) | 0;
  for (let at = SHORTEST_CHUNK; at < end; at++) {
    if (hash >>> CUT_SHIFT === 0) return at;
    hash = ((hash << 1) + GEAR[bytes[at]!]!) | 0;
  }
  return end;
}
