import { formatSize } from '../../session/wording.js';
import type { Line } from '../../terminal/text.js';

export const sizeRow = (bytes: number, text: Line): Line => [`${formatSize(bytes).padStart(10)}  `, ...text];

/** Its folder in the store, which begins with the name of the project's own. */
export function projectName(key: string): Line {
  const end = key.lastIndexOf('-');
  return [key.slice(0, end), [key.slice(end), 'dim']];
}
