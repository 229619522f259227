/** Names that must not collide, and need not be secret. Loading `node:crypto` would add to every command's start. */
export function randomHex(bytes: number): string {
  return Buffer.from(Array.from({ length: bytes }, () => Math.floor(Math.random() * 256))).toString('hex');
}

export const newId = (): string => randomHex(6);
