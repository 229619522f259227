/** Puts `folder` before each absolute path in a text that begins with one of `tops`. */
export function intoScratch(text: string, tops: string[], folder: string): string {
  const escaped = tops.map(top => RegExp.escape(top));
  const paths = new RegExp(`(?<![\\w.~/-])(?:${escaped.join('|')})(?![\\w.~-])`, 'g');
  return text.replace(paths, top => folder + top);
}

/** Where a scratch copy has a path. A drive becomes a folder, whose name cannot have the colon. */
export const pathInScratch = (path: string, folder: string): string => folder + path.replace(/^(\/[A-Z]):/, '$1');
