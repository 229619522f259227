/** Puts `folder` before each absolute path in a text that begins with one of `tops`. */
export function intoScratch(text: string, tops: string[], folder: string): string {
  const escaped = tops.map(top => top.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const paths = new RegExp(`(?<![\\w.~/-])(?:${escaped.join('|')})(?![\\w.~-])`, 'g');
  return text.replace(paths, top => folder + top);
}
