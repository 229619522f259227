import { CodexrError } from '../../base/errors.js';
import { toBytePath, toText } from '../../base/paths.js';
import type { Blame } from '../../engine/blame.js';
import { clip, widthOf } from '../../terminal/layout.js';
import { labelOf, type Line } from '../../terminal/text.js';
import type { Context } from './context.js';

const ID_COLUMNS = 12;
const PROMPT_COLUMNS = { least: 12, most: 40 };
// What a terminal keeps for the file's own text, before the prompts get more than their least.
const TEXT_COLUMNS = 80;

type Author = Blame['authors'][number];

export async function blame({ engine, out, place, paths }: Context, given?: string): Promise<void> {
  const [path, ...more] = given === undefined ? paths : [given, ...paths];
  if (path === undefined || more.length > 0) throw new CodexrError('usage', 'blame takes one file');
  const { lines, authors } = await engine.blame(place, toBytePath(path));
  const margins = marginsOf([...new Set(authors)], out.columns);
  const digits = String(lines.length).length;
  for (const [index, bytes] of lines.entries()) {
    const [author, text] = [authors[index], toText(bytes)];
    if (out.json)
      out.emit({
        line: index + 1,
        by: author ? 'prompt' : 'you',
        id: author?.id,
        prompt: author?.label,
        thread: author?.thread,
        text,
      });
    else out.emitText([...margins.get(author)!, [` ${String(index + 1).padStart(digits)}  `, 'dim']], bytes);
    if (out.isBehind) await out.drained();
  }
}

function marginsOf(authors: Author[], columns: number): Map<Author, Line> {
  const room = Math.min(
    PROMPT_COLUMNS.most,
    Math.max(PROMPT_COLUMNS.least, columns / 4, columns - TEXT_COLUMNS - ID_COLUMNS),
  );
  const prompts = authors.map(author => clip([labelOf(author?.label ?? '')], Math.floor(room)));
  const width = prompts.reduce((most, prompt) => Math.max(most, widthOf(prompt)), 0);
  return new Map(
    authors.map((author, i) => [
      author,
      [
        [(author?.id ?? 'you').padEnd(ID_COLUMNS), author ? 'accent' : 'dim'],
        ' ',
        ...prompts[i]!,
        ' '.repeat(width - widthOf(prompts[i]!)),
      ],
    ]),
  );
}
